package session_test

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/capsplit/capsplit/internal/testcap"
	"github.com/capsplit/capsplit/split/session"
	"github.com/capsplit/capsplit/split/splittest"
)

const serverEnd = "10.0.0.1:80"

func frame(port int, flags string, seq uint32, payload []byte) []byte {
	return testcap.TCP(fmt.Sprint("10.0.0.2:", port), serverEnd, testcap.Segment{Flags: flags, Seq: seq, Payload: payload})
}

// script builds one direction from segments such as "S 100" and "A 101 data". A
// fourth word is how many bytes were snapped off the payload.
func script(text string) (packets []testcap.Packet) {
	for line := range strings.SplitSeq(text, ",") {
		var flags, payload string
		var seq uint32
		var snapped int
		_, _ = fmt.Sscan(line, &flags, &seq, &payload, &snapped)
		packet := testcap.Packet{Time: testcap.Start, Frame: frame(1, flags, seq, []byte(payload))}
		if snapped > 0 {
			packet.Frame, packet.WireLength = packet.Frame[:54+len(payload)-snapped], len(packet.Frame)
		}
		packets = append(packets, packet)
	}
	return packets
}

// setup is all that must make no difference to the output, but for holdLimit.
type setup struct {
	shards, batch int
	holdLimit     uint64
}

// distribute gives each assembler a shard of the tracker. A assembler keeps its error for Finish.
func distribute(tracker *session.Tracker, shards ...*session.Assembler) splittest.Watch {
	return func(batch *session.Batch) {
		batch = tracker.Follow(batch)
		for n, assembler := range shards {
			_ = assembler.Write(batch, session.AppendMarksOf(nil, tracker.Marks(batch), uint8(n)))
		}
	}
}

func alone(a *session.Assembler) splittest.Watch {
	return distribute(session.New(session.Options{Threads: 1}), a)
}

func discard(session.Stream, []byte, bool) error { return nil }

// assemble returns the stream from each source port.
func (s setup) assemble(t splittest.T, packets []testcap.Packet) (streams map[uint16]string, gaps session.Gaps) {
	streams = map[uint16]string{}
	shards, tracker := make([]*session.Assembler, s.shards), session.New(session.Options{Threads: s.shards})
	for i := range shards {
		shards[i] = session.NewAssembler(session.AssemblerOptions{}, func(stream session.Stream, data []byte, _ bool) error {
			streams[tracker.Key(stream.Ref).Flow.SrcPort] += string(data)
			return nil
		})
		shards[i].SetHoldLimit(s.holdLimit)
	}
	splittest.Job{Capture: testcap.Pcap(packets), Group: "flow", BatchBytes: s.batch}.Run(t, distribute(tracker, shards...))
	for _, assembler := range shards {
		if err := assembler.Finish(); err != nil {
			t.Fatal(err)
		}
		gaps = session.Gaps{gaps.Count + assembler.Gaps().Count, gaps.Bytes + assembler.Gaps().Bytes}
	}
	return streams, gaps
}

var plain = setup{shards: 1, holdLimit: session.HoldLimit}

func TestStreams(t *testing.T) {
	const short = 2 * session.PacketCost // two more packets
	for _, c := range []struct {
		name, script, want string
		gaps               session.Gaps
		holdLimit          uint64
	}{
		{name: "retransmitted", script: "S 0, A 1 ab, A 1 XX, A 2 Xc, S 0, A 4 d", want: "abcd"},
		{name: "out of order", script: "S 0, A 5 ef, A 3 cd, A 3 XX, A 1 ab", want: "abcdef"},
		{name: "across the wrap", script: "S 4294967293, A 1 de, A 4294967294 abc", want: "abcde"},
		{name: "Fast Open", script: "S 0 ab, S 0, A 1 ab, A 3 c", want: "abc"},
		{name: "late SYN", script: "A 3 cd, S 0, A 1 ab", want: "abcd"},
		{name: "very late SYN", script: "A 1 a, A 2 b, A 3 c, A 4 d, S 0, A 1 a, A 5 e", want: "abcde", holdLimit: short},
		{name: "no SYN", script: "A 13 cd, A 11 ab, A 15 e", want: "abcde"},
		{name: "ports reused", script: "S 900, A 901 ab, FA 903, S 10, A 11 cd, S 5000, A 5001 e", want: "abcde"},
		{name: "ports reused, SYN missed", script: "S 900000000, A 900000001 ab, A 11 cd", want: "abcd"},
		{name: "keep-alive", script: "S 0, A 1 ab, A 2 X, A 2, A 3 c", want: "abc"},
		{name: "keep-alive before any data", script: "A 11, A 10 X, A 11 ab", want: "ab"},
		{name: "text in a reset", script: "S 0, A 1 ab, RA 3 cause", want: "ab"},
		{name: "data after FIN", script: "S 0, FA 1 ab, A 4 cd", want: "abcd"},
		{name: "hole", script: "S 0, A 1 a, A 5 e, A 9 i", want: "aei", gaps: session.Gaps{2, 6}},
		{name: "hole before FIN", script: "S 0, A 1 a, FA 5", want: "a", gaps: session.Gaps{1, 3}},
		{name: "hole filled too late", script: "S 0, A 2 b, A 3 c, A 4 d, A 1 a", want: "bcd", gaps: session.Gaps{1, 1}, holdLimit: short},
		{name: "jump", script: "S 0, A 1 a, A 1000000002 b", want: "ab", gaps: session.Gaps{1, 1e9}},
		{name: "stray segment", script: "S 0, A 1000000003 X, A 1 a, A 2 b, A 3 c, A 4 d", want: "aXbcd", gaps: session.Gaps{1, 1e9 + 1}, holdLimit: short},
		{name: "snapped", script: "S 0, A 1 abcdefgh 6, A 9 ijklmnop 8, A 17 qrstuvwx 2", want: "abqrstuv", gaps: session.Gaps{2, 16}},
	} {
		t.Run(c.name, func(t *testing.T) {
			s := plain
			if c.holdLimit > 0 {
				s.holdLimit = c.holdLimit
			}
			if streams, gaps := s.assemble(t, script(c.script)); streams[1] != c.want || gaps != c.gaps {
				t.Errorf("got %q with gaps %v, want %q with %v", streams[1], gaps, c.want, c.gaps)
			}
		})
	}
}

// traffic sends random streams in overlapping, repeated and fragmented segments,
// shuffled. It loses one segment in loseOneIn, unless that is 0.
func traffic(t *rapid.T, loseOneIn int) (packets []testcap.Packet, sent map[uint16]string) {
	random := rand.New(rand.NewPCG(rapid.Uint64().Draw(t, "seed"), 0))
	longest := rapid.SampledFrom([]int{5, 200, 30_000}).Draw(t, "longest segment")
	sent = map[uint16]string{}
	var frames [][]byte
	for port := range rapid.IntRange(1, 4).Draw(t, "directions") {
		stream := make([]byte, 1+random.IntN(min(20*longest, 60_000)))
		for i := range stream {
			stream[i] = byte(random.Uint32())
		}
		sent[uint16(port)] = string(stream)
		first := rapid.SampledFrom([]uint32{1, 1<<31 - 20, 1<<32 - 20}).Draw(t, "first")
		if rapid.Bool().Draw(t, "SYN") {
			frames = append(frames, frame(port, "S", first-1, nil))
		}
		for at := 0; at < len(stream); {
			from, to := max(0, at-random.IntN(3)), min(len(stream), at+1+random.IntN(longest))
			parts := [][]byte{frame(port, "A", first+uint32(from), stream[from:to])}
			if to-from > 40 && random.IntN(3) == 0 {
				parts = testcap.Fragment(parts[0], uint32(len(frames)), (to-from)/24*8+24)
			}
			at = to
			if loseOneIn == 0 || random.IntN(loseOneIn) > 0 {
				frames = append(frames, slices.Repeat(parts, 1+random.IntN(2))...)
			}
		}
	}
	random.Shuffle(len(frames), func(i, j int) { frames[i], frames[j] = frames[j], frames[i] })
	return testcap.Packets(frames...), sent
}

func drawSetup(t *rapid.T, holdLimit uint64) setup {
	return setup{rapid.IntRange(1, 4).Draw(t, "shards"), rapid.IntRange(1, 5000).Draw(t, "batch"), holdLimit}
}

func TestAnyOrderGivesWhatWasSent(t *testing.T) {
	testcap.CheckProperty(t, func(t *rapid.T) {
		packets, sent := traffic(t, 0)
		if got, gaps := drawSetup(t, session.HoldLimit).assemble(t, packets); !maps.Equal(got, sent) || gaps != (session.Gaps{}) {
			t.Fatalf("the streams differ from what was sent, with gaps %v", gaps)
		}
	})
}

func TestAssemblersAndBatchesMakeNoDifference(t *testing.T) {
	testcap.CheckProperty(t, func(t *rapid.T) {
		packets, _ := traffic(t, 6)
		holdLimit := rapid.Uint64Range(1, 20_000).Draw(t, "holdLimit")
		want, wantGaps := setup{shards: 1, holdLimit: holdLimit}.assemble(t, packets)
		if got, gaps := drawSetup(t, holdLimit).assemble(t, packets); !maps.Equal(got, want) || gaps != wantGaps {
			t.Fatalf("the streams differ, with gaps %v and %v", gaps, wantGaps)
		}
	})
}

func TestDatagramsMayShareAnIdentifier(t *testing.T) {
	first, second := bytes.Repeat([]byte("a"), 100), bytes.Repeat([]byte("b"), 100)
	for _, reversed := range []bool{false, true} {
		a, b := testcap.Fragment(frame(1, "A", 1, first), 7, 48), testcap.Fragment(frame(1, "A", 101, second), 7, 48)
		if reversed {
			slices.Reverse(a)
			slices.Reverse(b)
		}
		if got, _ := plain.assemble(t, testcap.Packets(append(a, b...)...)); got[1] != string(first)+string(second) {
			t.Errorf("reversed %v: got %q", reversed, got[1])
		}
	}
}

func TestHeldMemoryIsBounded(t *testing.T) {
	var frames [][]byte
	for i := range 8000 {
		frames = append(frames, frame(i%500, "A", uint32(i)*2000, make([]byte, i%2*1400+1)))
	}
	a := session.NewAssembler(session.AssemblerOptions{}, discard)
	a.SetHoldLimit(8 * session.PageBytes)
	splittest.Job{Capture: testcap.Pcap(testcap.Packets(frames...)), Group: "flow"}.Run(t, alone(a))
	if err := a.Finish(); err != nil {
		t.Fatal(err)
	}
	pages := a.FreePages()
	if pages == 0 || pages > 10 {
		t.Errorf("%d pages were needed for a holdLimit of 8", pages)
	}
}

func TestAPauseSettlesTheStartButWaitsForHoles(t *testing.T) {
	var got string
	a := session.NewAssembler(session.AssemblerOptions{}, func(_ session.Stream, data []byte, _ bool) error { got += string(data); return nil })
	splittest.Job{Capture: testcap.Pcap(script("A 3 cd, A 1 ab, A 9 i")), Group: "flow"}.Run(t, alone(a))
	if streams, err := a.SettleStarts(); err != nil || streams != 1 || got != "abcd" {
		t.Errorf("after a flush the stream is %q", got)
	}
}

func TestNothingIsEmittedAfterAnError(t *testing.T) {
	calls := 0
	a := session.NewAssembler(session.AssemblerOptions{}, func(session.Stream, []byte, bool) error { calls++; return io.ErrShortWrite })
	splittest.Job{Capture: testcap.Pcap(script("S 0, A 1 a, A 2 b, A 9 i")), Group: "flow"}.Run(t, alone(a))
	if err := a.Finish(); !errors.Is(err, io.ErrShortWrite) || calls != 1 {
		t.Errorf("got %v after %d calls", err, calls)
	}
}

// talk builds a session from segments such as "> A 1 ask" and "< A 1 reply".
func talk(text string) []byte {
	var frames [][]byte
	for line := range strings.SplitSeq(text, ",") {
		var direction, payload string
		var s testcap.Segment
		_, _ = fmt.Sscan(line, &direction, &s.Flags, &s.Seq, &payload)
		from, to := "10.0.0.2:40000", serverEnd
		s.Payload = []byte(payload)
		if direction == "<" {
			from, to = to, from
		}
		frames = append(frames, testcap.TCP(from, to, s))
	}
	return testcap.Pcap(testcap.Packets(frames...))
}

func TestOptions(t *testing.T) {
	const open = "> S 0, < SA 0, "
	inTurn := session.AssemblerOptions{InTurn: true}
	for _, c := range []struct {
		name, script, want string
		options            session.AssemblerOptions
	}{
		{"turns", open + "> A 1 a, < A 1 B, > A 2 c", "aBc", inTurn},
		{"turns without a handshake", "> A 1 a, < A 1 B, > A 2 c, < A 2 D, > A 3 e", "aBcDe", inTurn},
		{"a hole keeps its turn", open + "> A 2 b, < A 1 C, > A 1 a, > A 3 d, < A 2 E", "abCdE", inTurn},
		{"a lost segment keeps its turn", open + "> A 2 b, < A 1 C, > A 3 d", "|bCd", inTurn},
		{"turns end with the connection", "> A 1 a, < A 1 B, > A 2 c, > S 9000000, < SA 9000000, > A 9000001 d", "aBc|d", inTurn},
		{"gaps are told", open + "> A 1 a, > A 3 c, > A 4 d", "a|cd", session.AssemblerOptions{}},
		{"released", open + "> A 3 c, < A 2 B, > A 1 a!", "a!", session.AssemblerOptions{}},
	} {
		var got string
		var a *session.Assembler
		a = session.NewAssembler(c.options, func(stream session.Stream, data []byte, afterGap bool) error {
			if afterGap {
				got += "|"
			}
			got += string(data)
			if strings.HasSuffix(got, "!") {
				a.Release(stream.Ref)
			}
			return nil
		})
		splittest.Job{Capture: talk(c.script)}.Run(t, alone(a))
		if err := a.Finish(); err != nil || got != c.want {
			t.Errorf("%s: got %q (%v), want %q", c.name, got, err, c.want)
		}
	}
}

func BenchmarkAssembler(b *testing.B) {
	splittest.Benchmark(b, "flow", func() func(*session.Batch) {
		return alone(session.NewAssembler(session.AssemblerOptions{}, discard))
	})
}
