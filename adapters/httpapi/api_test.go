package httpapi

import (
	"encoding/json"
	"maps"
	"net/http"
	"net/http/httptest"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/getkin/kin-openapi/openapi3"

	"github.com/haru/haru/adapters/auth"
	"github.com/haru/haru/tasks/email"
)

// The routes' behaviour is tested on a whole installation, in package app.

func TestTheDescriptionHasEveryRouteAndField(t *testing.T) {
	document, err := openapi3.NewLoader().LoadFromData([]byte(openAPI))
	if err == nil {
		err = document.Validate(t.Context())
	}
	if err != nil {
		t.Fatal(err)
	}
	var described, served, fields []string
	for path, item := range document.Paths.Map() {
		for method := range item.Operations() {
			described = append(described, method+" "+path)
		}
	}
	for _, r := range new(API).routes() {
		served = append(served, r.method+" "+r.path)
	}
	slices.Sort(described)
	if slices.Sort(served); !slices.Equal(described, served) {
		t.Errorf("described: %v\nserved: %v", described, served)
	}

	for _, field := range reflect.VisibleFields(reflect.TypeFor[email.Message]()) {
		if name, _, _ := strings.Cut(field.Tag.Get("json"), ","); name != "" && name != "-" {
			fields = append(fields, name)
		}
	}
	properties := slices.Sorted(maps.Keys(document.Components.Schemas["Message"].Value.Properties))
	if slices.Sort(fields); !slices.Equal(fields, properties) {
		t.Errorf("a message has %v, and its description %v", fields, properties)
	}
}

type endless struct{ read int }

func (e *endless) Read(p []byte) (int, error) {
	e.read += len(p)
	return len(p), nil
}

func TestAnOversizedBodyIsRefusedWithoutReadingItAll(t *testing.T) {
	api := New(Deps{Tokens: auth.Tokens{Send: "token"}})
	for length, mostRead := range map[int64]int{email.MaxPayloadBytes + 1: 0, -1: email.MaxPayloadBytes + 1} {
		body, response := &endless{}, httptest.NewRecorder()
		request := httptest.NewRequest(http.MethodPost, "/api/v1/emails", body)
		request.ContentLength = length
		request.Header.Set("Authorization", "Bearer token")
		api.ServeHTTP(response, request)
		if response.Code != http.StatusRequestEntityTooLarge || body.read > mostRead || !json.Valid(response.Body.Bytes()) {
			t.Errorf("length %d: answered %d %s after %d bytes", length, response.Code, response.Body, body.read)
		}
	}
}
