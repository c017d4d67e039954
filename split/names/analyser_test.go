package names_test

import (
	"context"
	"fmt"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/capsplit/capsplit/internal/testcap"
	"github.com/capsplit/capsplit/split"
	"github.com/capsplit/capsplit/split/names"
	"github.com/capsplit/capsplit/split/session"
	"github.com/capsplit/capsplit/split/splittest"
)

const client, server = "10.0.0.1:40000", "10.0.0.2:8443"

// expect checks the protocol, names and JA4 of each session.
func expect(t splittest.T, frames [][]byte, want ...string) {
	t.Helper()
	for _, threads := range []int{1, 3} {
		tracker := session.New(session.Options{Threads: threads})
		analysis := session.NewAnalysis(tracker)
		found := names.Attach(context.Background(), analysis, names.AnalyserOptions{Keep: names.Keep{All: true}})
		splittest.Job{Capture: testcap.Pcap(testcap.Packets(frames...)), BatchBytes: 4096, Steps: []split.Step{tracker, analysis}}.Run(t)
		var got []string
		for _, ref := range tracker.All() {
			n := found.Of(ref)
			got = append(got, fmt.Sprint(n.App, n.List, n.JA4))
		}
		if !slices.Equal(got, want) {
			t.Fatal(fmt.Sprintf("got %q, want %q", got, want))
		}
	}
}

func TestAHelloInAnyOrder(t *testing.T) {
	hello := testcap.Hello{Name: "a.example", Padding: 1500}.Record()
	testcap.CheckProperty(t, func(t *rapid.T) {
		frames := testcap.Segments(client, server, hello, rapid.IntRange(100, 1460).Draw(t, "size"))
		frames = append(frames, testcap.Segments(client, server, hello, 700)[1])
		frames = append(frames, testcap.Segments(server, client, []byte("\x16\x03\x03\x00\x04\x02\x00\x00\x00"), 100)...)
		frames = append(frames, testcap.Handshake(client, server)[:rapid.IntRange(0, 2).Draw(t, "handshake")]...)
		expect(t, rapid.Permutation(frames).Draw(t, "order"), "tls [a.example] "+testcap.ExampleJA4)
	})
}

func TestIPFragmentsInAnyOrder(t *testing.T) {
	hello := testcap.Hello{Name: "a.example", Padding: 900}
	initial := testcap.QUICInitial{Version: 1, Connection: []byte("original"), Frames: testcap.CryptoFrame(0, hello.Message())}
	testcap.CheckProperty(t, func(t *rapid.T) {
		size := 8 * rapid.IntRange(10, 100).Draw(t, "size")
		expect(t, rapid.Permutation(testcap.Fragment(testcap.UDP(client, server, initial.Packet()), 1, size)).Draw(t, "UDP"),
			"quic [a.example] q"+testcap.ExampleJA4[1:])
		expect(t, rapid.Permutation(testcap.Fragment(testcap.Segments(client, server, hello.Record(), 1460)[0], 1, size)).Draw(t, "TCP"),
			"tls [a.example] "+testcap.ExampleJA4)
	})
}

func TestEachNameOnceAndInOrder(t *testing.T) {
	var frames [][]byte
	for _, name := range []string{"c", "a", "C", "b", "a"} {
		frames = append(frames, testcap.UDP(client, "10.0.0.53:53", testcap.DNSQuery(name)))
	}
	frames = append(frames, testcap.UDP("10.0.0.53:53", "10.0.0.1:2", testcap.DNSQuery("a")), testcap.UDP(client, server, []byte("noise")))
	expect(t, append(frames, testcap.ARP("10.0.0.1", "10.0.0.2")), "dns [c a b] ", "dns [a] ", " [] ")
}

func TestRequestsOutOfOrderWithoutAHandshake(t *testing.T) {
	first := testcap.HTTPRequest("a.example")
	frames := testcap.Segments(client, server, append(first, testcap.HTTPRequest("b.example")...), len(first))
	expect(t, [][]byte{frames[1], frames[0]}, "http [b.example a.example] ")
	expect(t, append(testcap.Handshake(client, server), frames[1], frames[0]), "http [a.example b.example] ")
	expect(t, testcap.Segments(client, server, first, 1), "http [a.example] ")
}

func TestPortsInUseAgain(t *testing.T) {
	frames := slices.Concat(testcap.Handshake(client, server), testcap.Segments(client, server, testcap.Hello{Name: "a.example"}.Record(), 1460),
		testcap.Segments(server, client, []byte("\x15\x03\x03\x00\x02ab"), 100))
	frames = append(frames, testcap.TCP(client, server, testcap.Segment{Seq: 9000, Flags: "S", Payload: testcap.HTTPRequest("b.example")}))
	expect(t, frames, "tls [a.example b.example] "+testcap.ExampleJA4)
}

func TestRequestsAfterAHole(t *testing.T) {
	var stream []byte
	for i := range 200 {
		stream = append(stream, testcap.HTTPRequest(fmt.Sprint(i/100, ".example"))...)
	}
	frames := testcap.Segments(client, server, stream, len(stream)/200)
	expect(t, slices.Concat(testcap.Handshake(client, server), frames[:1], frames[2:]), "http [0.example 1.example] ")
}
