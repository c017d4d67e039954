package testcap

import (
	"fmt"
	"slices"
	"time"
)

// A CutName is a session whose name can be read only from the frames on both
// sides of a pause. A rotation in the pause leaves it in neither archive's index.
type CutName struct {
	Kind          string
	Before, After [][]byte
	Pause         time.Duration
}

// CutNames returns each way to cut a name that a client sends to a server.
func CutNames(client, server, name string) []CutName {
	const shortPause, longPause = 2 * time.Second, 5 * time.Minute
	handshake := Handshake(client, server)
	// inTwo cuts a stream in two segments. The first is the longer one.
	inTwo := func(stream []byte, firstSize int) (first, second []byte) {
		segments := Segments(client, server, stream, firstSize)
		return segments[0], segments[1]
	}
	cut := func(kind string, pause time.Duration, before, after []byte) CutName {
		return CutName{kind, append(slices.Clone(handshake), before), [][]byte{after}, pause}
	}

	hello := Hello{Name: name, Padding: 600}.Record()
	helloStart, helloEnd := inTwo(hello, 600)
	request := []byte("GET /a/path/that/is/longer/than/the/headers HTTP/1.1\r\nHost: " + name + "\r\n\r\n")
	requestStart, requestEnd := inTwo(request, len(request)-len(name))

	const bodySize = 200
	upload := slices.Concat(fmt.Appendf(nil, "POST / HTTP/1.1\r\nContent-Length: %d\r\n\r\n", bodySize), make([]byte, bodySize))
	bodyStart, bodyEndAndRequest := inTwo(slices.Concat(upload, HTTPRequest(name)), len(upload)-10)

	// The first fragment ends after the UDP header, the DNS header and four bytes of the name.
	fragments := Fragment(UDP(client, server, DNSQuery(name)), 1, 24)

	return []CutName{
		cut("swapped hello", shortPause, helloEnd, helloStart),
		cut("swapped request", shortPause, requestEnd, requestStart),
		cut("slow hello", longPause, helloStart, helloEnd),
		cut("slow request", longPause, requestStart, requestEnd),
		cut("request after a body", shortPause, bodyStart, bodyEndAndRequest),
		{"fragmented query", fragments[:1], fragments[1:], shortPause},
	}
}
