// Package domain holds haru's rules: calendars, the send window, limits, cron and dormancy.
// Each takes values, the time among them, and returns a decision. None does I/O or reads a clock.
package domain

import (
	// Calendars name time zones, and a small container image has no zone files.
	_ "time/tzdata"
)
