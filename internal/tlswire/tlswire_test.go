package tlswire_test

import (
	"bytes"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/capsplit/capsplit/internal/testcap"
	"github.com/capsplit/capsplit/internal/tlswire"
)

var hello = testcap.Hello{Name: "a.example"}

func TestStreamsFrameAMessageHoweverItIsDivided(t *testing.T) {
	want := hello.Message()[tlswire.MessageHeader:]
	testcap.CheckProperty(t, func(t *rapid.T) {
		stream := bytes.Repeat(hello.Records(rapid.IntRange(1, 400).Draw(t, "record size")), 2)
		var records tlswire.RecordStream
		var messages tlswire.MessageStream
		var bodies [][]byte
		for segment := range slices.Chunk(stream, rapid.IntRange(1, 400).Draw(t, "segment size")) {
			for len(segment) > 0 {
				content, rest, ok := records.Next(segment)
				if !ok || records.Type() != tlswire.Handshake {
					t.Fatalf("no handshake record at %x", segment)
				}
				segment = rest
				for len(content) > 0 {
					body, rest, begins := messages.Next(content)
					content = rest
					if begins {
						bodies = append(bodies, nil)
					}
					if len(body) > 0 {
						bodies[len(bodies)-1] = append(bodies[len(bodies)-1], body...)
					}
				}
			}
		}
		if !slices.EqualFunc(bodies, [][]byte{want, want}, bytes.Equal) {
			t.Fatalf("got %x", bodies)
		}
	})
}

func TestEveryStartOfAHelloMayBeOne(t *testing.T) {
	const headers = tlswire.RecordHeader + tlswire.MessageHeader
	record := hello.Record()
	for size := 1; size <= len(record); size++ {
		message, ok := tlswire.FirstMessage(record[:size])
		if !tlswire.MayBeClientHello(record[:size]) || ok != (size >= headers) {
			t.Fatalf("%d bytes were not recognised", size)
		}
		if ok && (!bytes.Equal(message.Body, record[headers:size]) || message.IsWhole() != (size == len(record))) {
			t.Fatalf("%d bytes gave %+v", size, message)
		}
	}
}

func TestDTLSFragmentsKnowTheirPlaces(t *testing.T) {
	var size int
	for _, datagram := range hello.DTLSRecords(50) {
		record, rest, _ := tlswire.CutDTLSRecord(datagram)
		fragment, _, ok := tlswire.CutFragment(record.Content)
		if !ok || len(rest) > 0 || fragment.Offset != size || !tlswire.IsDTLSClientHello(datagram) || tlswire.IsRecord(datagram) {
			t.Fatalf("%x gave %+v", datagram, fragment)
		}
		size += len(fragment.Data)
	}
}
