package localservers

import (
	"fmt"
	"math/rand/v2"
	"net"
	"strconv"
	"time"
)

// reservedFor covers the time until a port's server starts, and the restarts of a test.
const reservedFor = 10 * time.Minute

// FreePort finds an unused loopback port. It looks below the range that the kernel gives to
// outgoing connections, one of which could otherwise take the port while its server restarts.
func FreePort() (int, error) {
	const first, count = 15000, 17000
	for range 100 {
		if port := first + rand.IntN(count); reserve(port) && isFree(port) {
			return port, nil
		}
	}
	return 0, fmt.Errorf("found no free port on 127.0.0.1 from %d to %d", first, first+count-1)
}

// reserve holds the UDP port of the same number, which keeps out FreePort in every process but not the server.
func reserve(port int) bool {
	marker, err := net.ListenPacket("udp", loopback(port))
	if err == nil {
		time.AfterFunc(reservedFor, func() { _ = marker.Close() })
	}
	return err == nil
}

func isFree(port int) bool {
	l, err := net.Listen("tcp", loopback(port))
	return err == nil && l.Close() == nil
}

func loopback(port int) string { return "127.0.0.1:" + strconv.Itoa(port) }
