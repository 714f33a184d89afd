package testrelay

import "time"

// Stage is a point in the conversation where the relay can misbehave.
type Stage string

// The stages, in order.
const (
	AtGreeting Stage = "greeting"
	AtHello    Stage = "EHLO"
	AtStartTLS Stage = "STARTTLS"
	AtAuth     Stage = "AUTH"
	AtMail     Stage = "MAIL"
	AtRcpt     Stage = "RCPT"
	AtData     Stage = "DATA"
	// BeforeBody is after the 354, with nothing of the body read. It has no reply.
	BeforeBody Stage = "body"
	// AtDot is after the final dot, before the mail is accepted.
	AtDot Stage = "dot"
	// AfterAccept is when the mail is recorded and its 250 not yet sent.
	AfterAccept Stage = "accepted"
	// AfterReply is after that 250, with the next command unread. It has no reply.
	AfterReply Stage = "replied"
)

// Event tells a Hook where a connection stands.
type Event struct {
	Stage Stage
	// From and To are empty until they are known.
	From, To string
	// Accepted counts the mails that this connection has delivered.
	Accepted int
}

// Action replaces what the relay would do. The zero value changes nothing.
type Action struct {
	// Stall is waited first. Stop cuts it short.
	Stall time.Duration
	// Reply is sent, with CR LF added, in place of the stage's work and reply. It may be nonsense.
	Reply string
	// HangUp closes the connection: after Reply if there is one, otherwise in place of the stage.
	HangUp bool
}

// Forever is a Stall that lasts until Stop.
const Forever = 24 * time.Hour

// Hook is asked at every stage. Connections call it concurrently.
type Hook func(Event) Action

// Always is a hook that takes the same action every time a stage is reached.
func Always(stage Stage, action Action) Hook {
	return func(e Event) Action {
		if e.Stage == stage {
			return action
		}
		return Action{}
	}
}

// intercepted runs the hook and says whether it took the stage over.
func (s *session) intercepted(stage Stage) bool {
	hook := *s.relay.hook.Load()
	if hook == nil {
		return false
	}
	action := hook(Event{Stage: stage, From: s.mail.From, To: s.mail.To, Accepted: s.accepted})
	if action.Stall > 0 {
		s.flush()
		select {
		case <-time.After(action.Stall):
		case <-s.stopped:
			s.over = true
		}
	}
	if action.Reply != "" {
		s.reply(action.Reply)
	}
	s.over = s.over || action.HangUp
	return s.over || action.Reply != ""
}
