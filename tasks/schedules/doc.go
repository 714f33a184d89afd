// Package schedules lists the jobs: one for each folder here that has a job.go,
// whose function Job returns a scheduling.Job named after the folder.
package schedules

//go:generate go run ../../internal/genjobs
