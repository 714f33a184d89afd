// Genjobs rewrites tasks/schedules/list.go. `go generate ./tasks/schedules` runs it in that folder.
package main

import (
	"log"

	"github.com/haru/haru/tasks/scaffold"
)

func main() {
	if err := scaffold.WriteList("../.."); err != nil {
		log.Fatal(err)
	}
}
