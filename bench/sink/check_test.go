package sink_test

import (
	"errors"
	"net/smtp"
	"testing"

	"github.com/haru/haru/bench/sink"
	"github.com/haru/haru/bench/workload"
)

func TestExactlyOnce(t *testing.T) {
	all := workload.Mails(0, 4)
	mails, a, b, c, stranger := all[:3], all[0].To, all[1].To, all[2].To, all[3].To
	for name, tc := range map[string]struct {
		sent, recorded []string
		want           string
	}{
		"any order passes":      {[]string{c, a, b}, []string{b, c, a}, ""},
		"a lost mail":           {[]string{a, b}, []string{a, b, c}, "at the sink: 1 missing, 0 repeated, 0 unexpected"},
		"a repeat hides a loss": {[]string{a, b, b}, []string{a, b, c}, "at the sink: 1 missing, 1 repeated, 0 unexpected"},
		"a stranger":            {[]string{a, b, c, stranger}, []string{a, b, c}, "at the sink: 0 missing, 0 repeated, 1 unexpected"},
		"an unrecorded mail":    {[]string{a, b, c}, []string{a, c}, "in the record: 1 missing, 0 repeated, 0 unexpected"},
		"a mail recorded twice": {[]string{a, b, c}, []string{a, b, c, c}, "in the record: 0 missing, 1 repeated, 0 unexpected"},
	} {
		t.Run(name, func(t *testing.T) {
			err := sink.ExactlyOnce(mails, deliver(t, tc.sent), tc.recorded)
			if tc.want == "" && err == nil {
				return
			}
			if !errors.Is(err, sink.ErrNotOnce) || err.Error() != "not exactly once "+tc.want {
				t.Fatalf("got %v, want %q", err, tc.want)
			}
		})
	}
}

func deliver(t *testing.T, addresses []string) []sink.Arrival {
	s, err := sink.Start(sink.Options{})
	if err != nil {
		t.Fatal(err)
	}
	defer s.Stop()
	for _, to := range addresses {
		if err := smtp.SendMail(s.Relay.Addr(), nil, workload.FromAddress, []string{to}, []byte("Subject: x\r\n\r\nx")); err != nil {
			t.Fatal(err)
		}
	}
	if err := s.Await(t.Context(), len(addresses)); err != nil {
		t.Fatal(err)
	}
	return s.Arrivals()
}
