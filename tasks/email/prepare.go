package email

import (
	"bytes"
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"net/mail"
	"strconv"
	"time"
)

// derivedKeyLife is how long a key made from a task's ID blocks repeats. It outlasts
// any redelivery, and lets a caller use the same task ID again next week.
const derivedKeyLife = 3 * 24 * time.Hour

// Mail is a checked message for one recipient, as the record stores it.
type Mail struct {
	Lane LaneKey
	Key  string
	To   mail.Address
	// Content is the JSON of a Content. The recipients of one message share the string.
	Content           string
	Fingerprint       int64
	SendAt, ExpiresAt time.Time
	ResendUnknown     bool
	Guard             Guard

	index      int
	derivedKey bool
}

// prepare is the one validation. It returns a Mail for each good recipient of each good message.
func (a *Acceptor) prepare(s submission) ([]Mail, Refusals) {
	recipients := 0
	for i := range s.entries {
		recipients += len(s.entries[i].To)
	}
	if recipients > MaxBatch {
		return nil, tooLarge("one call reaches %d recipients at most; split it", MaxBatch)
	}
	mails := make([]Mail, 0, recipients)
	var refusals Refusals
	var scratch bytes.Buffer
	now := a.Now()
	for i := range s.entries {
		e := &s.entries[i]
		shared, problem := a.prepareShared(e, now, &scratch)
		if problem != nil && len(e.To) == 0 {
			refusals = append(refusals, s.place(*problem, i, ""))
		}
		shared.index = i
		if e.Key == "" && s.origin != "" {
			shared.Key = s.origin + ":" + strconv.Itoa(i) + ":" + strconv.FormatUint(uint64(shared.Fingerprint), 36)
			shared.derivedKey = true
		}
		for n, to := range e.To {
			if problem != nil {
				refusals = append(refusals, s.place(*problem, i, to))
				continue
			}
			var err error
			if shared.To, err = ParseAddress(to); err != nil {
				refusals = append(refusals, s.place(*invalid(recipientField(n, e.To), "%v", err), i, to))
				continue
			}
			mails = append(mails, shared)
		}
	}
	return mails, refusals
}

// prepareShared builds what all recipients of a message have in common.
func (a *Acceptor) prepareShared(e *entry, now time.Time, scratch *bytes.Buffer) (Mail, *Refusal) {
	if e.problem != nil {
		return Mail{}, e.problem
	}
	if len(e.To) == 0 {
		return Mail{}, invalid("to", "is required")
	}
	lane, problem := a.Settings.route(&e.Message, now)
	if problem != nil {
		return Mail{}, problem
	}
	if problem := checkContent(&e.Content, a.Templates); problem != nil {
		return Mail{}, problem
	}
	if e.ExpiresAt.Year() > now.Year()+100 {
		// Some platforms write "never" as the end of year 9999, which rounds up to a year that JSON cannot hold.
		e.ExpiresAt = time.Time{}
	}
	scratch.Reset()
	if err := writeContent(scratch, e); err != nil {
		return Mail{}, invalid("data", "%v", err)
	}
	content := scratch.Bytes()
	digest := sha256.Sum256(content)
	return Mail{
		Lane: lane, Key: e.Key, Content: string(content), SendAt: e.SendAt, ExpiresAt: e.ExpiresAt, Guard: e.Guard,
		Fingerprint:   int64(binary.BigEndian.Uint64(digest[:])),
		ResendUnknown: e.OnUnknown == ResendUnknown || e.OnUnknown == "" && lane.Class == Transactional,
	}, nil
}

func recipientField(n int, all Recipients) string {
	if len(all) == 1 {
		return "to"
	}
	return fmt.Sprintf("to[%d]", n)
}

// place ties a problem to the message and recipient that it is about.
func (s submission) place(r Refusal, index int, recipient string) Refusal {
	r.Index, r.Key, r.Recipient = index, storable(s.entries[index].Key, maxKeyBytes), storable(recipient, maxKeyBytes)
	if s.isBatch && r.Field == "" {
		r.Field = fmt.Sprintf("messages[%d]", index)
	} else if s.isBatch {
		r.Field = fmt.Sprintf("messages[%d].%s", index, r.Field)
	}
	return r
}
