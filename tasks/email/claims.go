package email

import (
	"context"
	"errors"
	"time"

	"github.com/haru/haru/domain"
)

// LeaseTime is how long a worker may be silent before its claims count as unknown.
const LeaseTime = 10 * time.Second

// ErrLeaseLost means that an exchange did nothing, because the sweep had taken the worker for dead.
var ErrLeaseLost = errors.New("the lease has run out")

// Claims is the storage that sending needs.
type Claims interface {
	// Exchange renews the lease, records results and claims mail, in one commit.
	// After any error the commit may or may not have happened, and ReplaceLease must come next.
	Exchange(ctx context.Context, exchange Exchange) (Answer, error)
	// ReplaceLease starts a lease. It takes over the mail in change.Held and releases the old lease's other claims.
	ReplaceLease(ctx context.Context, change LeaseChange) error
	// EndLease ends a lease that has no claims.
	EndLease(ctx context.Context, lease Lease) error
	// Body returns large content by Claimed.BodyID, or "" if it has been cleared.
	Body(ctx context.Context, id int64) (string, error)
}

// Lease covers one worker's claims on one transport.
type Lease struct {
	Token     int64
	Transport string
	Worker    string
}

// LeaseChange is the input of Claims.ReplaceLease.
type LeaseChange struct {
	// OldToken is zero for a worker's first lease.
	OldToken int64
	New      Lease
	Now      time.Time
	Held     []int64
	// Lanes are those in which the old lease may hold claims that the worker never heard of.
	Lanes []int32
}

// Exchange is the input of Claims.Exchange.
type Exchange struct {
	Lease Lease
	Now   time.Time
	// Day is the one that the claims are charged to.
	Day      domain.Date
	Results  []Result
	Requests []ClaimRequest
}

// ClaimRequest asks for the next mail of a lane. A limit of zero means none.
type ClaimRequest struct {
	Lane  int32
	From  Cursor
	Mails int

	Sender                               string
	Rank                                 int
	SenderLimit, TransportLimit, Reserve int
}

// Answer is the outcome of an Exchange.
type Answer struct {
	Epoch int64
	// Claims has one entry for each request, in order.
	Claims []Claim
	// Wakes are for idle lanes that got mail back.
	Wakes []Wake
}

// Claim is the mail that one request got.
type Claim struct {
	Mails []Claimed
	// Next is where to go on, if Mails is not empty.
	Next Cursor
	Stop Stop
	// Waiting counts the lane's mail that is queued or being sent, this claim's too.
	Waiting int
}

// Stop says why a lane has no more to give for now. It is empty if the lane goes on.
type Stop string

// The reasons to stop.
const (
	StopEmpty          Stop = "empty"
	StopSenderLimit    Stop = "sender_limit"
	StopTransportLimit Stop = "transport_limit"
	// StopKept: what is left of a daily limit is needed by more urgent lanes.
	StopKept Stop = "kept"
)

// Claimed is a mail that this worker alone may send.
type Claimed struct {
	ID                      int64
	Attempts, Interruptions int
	Address, Name           string
	// Content is JSON. It is empty if BodyID is set, or if the content has been cleared.
	Content   string
	BodyID    int64
	BodyBytes int
	ExpiresAt time.Time
	Guard     Guard
	// Suppressed is why the address is on the suppression list, if it is. Unsubscribed comes last.
	Suppressed SuppressionCause
}

// Result is what the record is told about a claimed mail.
type Result struct {
	ID     int64
	Status Status
	// Reason, if empty, leaves the earlier one.
	Reason string
	// Due, if zero, leaves the mail its place in the lane.
	Due  time.Time
	Cost Cost
	// MailboxMissing puts the address on the suppression list.
	MailboxMissing bool
}

// Cost is what a try counts as.
type Cost int

// The costs. The record knows them by these numbers.
const (
	Free Cost = iota
	AnAttempt
	AnInterruption
)
