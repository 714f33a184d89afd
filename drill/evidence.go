package main

import "time"

// evidence is all that the judge sees.
type evidence struct {
	// What the drill did. began is when all schedules were in place, and ended when haru had gone quiet.
	began, ended             time.Time
	limits                   limits
	offers                   []message
	vanished                 []vanishedTask
	incidents                []incident
	stayingRows, expiredRows int
	secrets                  []string
	soak                     bool

	// What happened outside haru.
	arrivals                 []arrival
	deletions                []deletion
	stayingLeft, expiredLeft int
	logs                     map[string]string
	badExits                 []string
	gauges                   map[gauge][]float64

	// What haru's record says.
	mails    []recordedMail
	unknowns []unknownOutcome
	runs     []run
}

// incident is a fault as it happened, with all that it can excuse.
type incident struct {
	name         string
	began, ended time.Time
	// silenced are the processes that were killed or frozen.
	silenced []int
	// partitions means that any worker may have been cut off from the database for longer than its lease.
	partitions bool
	// cuts counts the SMTP connections that were broken where a dot may have been unanswered.
	cuts       int
	losesTasks bool
	// delaysWire means that a mail may have reached the relay well after it was started.
	delaysWire bool
	// cpu is the share of a core that the busiest process used, if this was an outage.
	cpu float64
}

type vanishedTask struct {
	enqueued time.Time
	mails    int
}

// arrival is a mail that the relay accepted. began is when its MAIL command came.
type arrival struct {
	sender, recipient, messageID string
	began                        time.Time
}

// deletion is a committed DELETE, as the table's trigger saw it.
type deletion struct {
	Table string
	At    time.Time
	Rows  int
}

type recordedMail struct {
	Key, Recipient, Sender, Class, Status, Reason string
	Attempts                                      int
	Created                                       time.Time
}

// unknownOutcome is each time that a mail became unknown, whatever became of it later.
type unknownOutcome struct {
	Recipient, Reason string
	At                time.Time
}

type run struct {
	Schedule, Status, Error     string
	Tick                        bool
	Due                         time.Time
	Started, Finished           *time.Time
	Claims, Overlapped, Deleted int
}

type gauge struct {
	of       string
	resource resource
}

type resource struct {
	name string
	// noise is how far the middle value may move without meaning anything.
	noise float64
}

var (
	goroutines  = resource{"goroutines", 15}
	descriptors = resource{"descriptors", 10}
	clients     = resource{"connections", 10}
	heap        = resource{"bytes of heap", 4 << 20}
	memory      = resource{"bytes resident", 8 << 20}
)
