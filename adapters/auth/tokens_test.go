package auth_test

import (
	"encoding/base64"
	"net/http"
	"testing"

	"github.com/haru/haru/adapters/auth"
)

func basic(user, password string) string {
	return "Basic " + base64.StdEncoding.EncodeToString([]byte(user+":"+password))
}

func TestWhatEachHeaderOpens(t *testing.T) {
	type opens struct{ admin, send, sendOrBasic bool }
	all, mail, nothing := opens{true, true, true}, opens{send: true, sendOrBasic: true}, opens{}
	both := auth.Tokens{Admin: "root", Send: "post"}

	for name, tc := range map[string]struct {
		tokens auth.Tokens
		header string
		want   opens
	}{
		"admin as bearer":            {both, "Bearer root", all},
		"admin bare":                 {both, "root", all},
		"scheme in any case":         {both, "bEARER  root", all},
		"send as bearer":             {both, "Bearer post", mail},
		"send bare":                  {both, "post", mail},
		"admin as password":          {both, basic("anyone", "root"), opens{sendOrBasic: true}},
		"send as password":           {both, basic("", "post"), opens{sendOrBasic: true}},
		"token as user name":         {both, basic("root", ""), nothing},
		"no header":                  {both, "", nothing},
		"a prefix":                   {both, "Bearer roo", nothing},
		"another case":               {both, "Bearer ROOT", nothing},
		"unset, no header":           {auth.Tokens{}, "", nothing},
		"unset, empty bearer":        {auth.Tokens{}, "Bearer ", nothing},
		"unset, empty password":      {auth.Tokens{}, basic("", ""), nothing},
		"blank counts as unset":      {auth.Tokens{Admin: "\n"}, "", nothing},
		"a secret file's newline":    {auth.Tokens{Admin: "root\n"}, "Bearer root", all},
		"only the send token is set": {auth.Tokens{Send: "post"}, "post", mail},
	} {
		r, k := &http.Request{Header: http.Header{"Authorization": {tc.header}}}, tc.tokens
		if got := (opens{k.AllowsAdmin(r), k.AllowsSend(r), k.AllowsSendOrBasic(r)}); got != tc.want {
			t.Errorf("%s: opens %+v, want %+v", name, got, tc.want)
		}
	}
}
