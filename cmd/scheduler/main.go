// Scheduler fires haru's periodic entries, and serves the HTTP API and the dashboard.
package main

import "github.com/haru/haru/cmd/internal/app"

func main() {
	app.Main("scheduler", "Fires haru's schedules and serves its API and dashboard; replicas are equal.", (*app.App).RunScheduler)
}
