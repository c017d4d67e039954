package names

import (
	"bytes"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/capsplit/capsplit/internal/testcap"
)

func zeroName(name []byte) { clear(name) }

// Wherever a segment ends, the name is gone or the first segment says that it is not.
func TestNoSplitLeavesANameUnreported(t *testing.T) {
	long := strings.Repeat("QQQQQQQQQ.", 25) + "QQQ"
	for what, c := range map[string]struct {
		ports  Ports
		stream []byte
	}{
		"TLS":          {webPorts, testcap.Hello{Name: "QQQQQQ.QQQ"}.Record()},
		"a long name":  {webPorts, testcap.Hello{Name: long}.Record()},
		"HTTP":         {webPorts, []byte("GET /index HTTP/1.1\r\nAccept: */*\r\nhOST: QQQQQQ.QQQ\r\n\r\n")},
		"DNS over TCP": {dnsPorts, testcap.DNSOverTCP(testcap.DNSQuery("QQQQQQ.QQQ"))},
	} {
		reported := 0
		for at := 2; at <= len(c.stream); at++ {
			stream := slices.Clone(c.stream)
			runsOn := Locate(true, c.ports, stream[:at], zeroName)
			Locate(true, c.ports, stream[at:], zeroName)
			if runsOn {
				reported++
			}
			if bytes.Contains(stream[:at], []byte("Q")) || !runsOn && bytes.Contains(stream, []byte("Q")) || runsOn && at == len(stream) {
				t.Errorf("%s, split at %d: runs on is %t, and this is left: %q", what, at, runsOn, stream)
			}
		}
		if c.ports == webPorts && reported > bytes.Count(c.stream, []byte("Q"))*11/10+8 {
			t.Errorf("%s: %d of %d splits are reported", what, reported, len(c.stream))
		}
	}
}

func TestRandomBytesHaveNoNames(t *testing.T) {
	random, payload := rand.NewChaCha8([32]byte{}), make([]byte, 64)
	for i := range 200_000 {
		_, _ = random.Read(payload)
		if Locate(i&1 == 0, webPorts, payload, func([]byte) { t.Fatalf("a name in %x", payload) }) {
			t.Fatalf("a name runs on from %x", payload)
		}
	}
}
