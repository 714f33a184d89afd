// Worker runs haru's tasks: it accepts and delivers mail, and runs the schedules' jobs.
package main

import "github.com/haru/haru/cmd/internal/app"

func main() {
	app.Main("worker", "Runs haru's tasks; start as many as you need.", (*app.App).RunWorker)
}
