package localservers_test

import (
	"testing"

	"github.com/haru/haru/adapters/localservers"
)

// Left to chance, 500 draws would repeat a port about seven times.
func TestAPortIsNotGivenOutTwiceBeforeItsServerStarts(t *testing.T) {
	seen := map[int]bool{}
	for range 500 {
		port, err := localservers.FreePort()
		if err != nil || seen[port] {
			t.Fatalf("port %d, error %v", port, err)
		}
		seen[port] = true
	}
}
