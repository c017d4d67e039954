package session_test

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/capsplit/capsplit/internal/testcap"
	"github.com/capsplit/capsplit/pcapio/dissect"
	"github.com/capsplit/capsplit/split/session"
	"github.com/capsplit/capsplit/split/splittest"
)

// onVLANs builds a session from segments such as "10 > A 1 ask": a VLAN, a direction, flags,
// a sequence number and a payload. The word "later" lets a minute pass.
func onVLANs(text string) (packets []testcap.Packet) {
	now := testcap.Start
	for line := range strings.SplitSeq(text, ",") {
		if strings.TrimSpace(line) == "later" {
			now = now.Add(time.Minute)
			continue
		}
		var vlan byte
		var direction, payload string
		var s testcap.Segment
		_, _ = fmt.Sscan(line, &vlan, &direction, &s.Flags, &s.Seq, &payload)
		from, to := "10.0.0.2:40000", serverEnd
		if direction == "<" {
			from, to = to, from
		}
		s.Payload = []byte(payload)
		packets = append(packets, testcap.Packet{Time: now, Frame: testcap.Tagged(testcap.TCP(from, to, s), vlan)})
	}
	return packets
}

// emitted returns all bytes of one session, with a bar at each break. It takes the fast
// path, unless both directions are emitted in turn.
func emitted(t splittest.T, packets []testcap.Packet, inTurn bool, holdLimit uint64) (got string, gaps session.Gaps) {
	a := session.NewAssembler(session.AssemblerOptions{InTurn: inTurn}, func(_ session.Stream, data []byte, afterGap bool) error {
		if afterGap {
			got += "|"
		}
		got += string(data)
		return nil
	})
	a.SetHoldLimit(holdLimit)
	tracker, fast := session.New(session.Options{Threads: 1}), new(session.FastPath)
	splittest.Job{Capture: testcap.Pcap(packets)}.Run(t, splittest.Watch(func(batch *session.Batch) {
		batch = tracker.Follow(batch)
		for _, mark := range tracker.Marks(batch) {
			if inTurn {
				a.Add(batch, &mark)
			} else {
				a.AddFast(fast, batch, &mark)
			}
		}
		_ = a.EndBatch(batch)
	}))
	if err := a.Finish(); err != nil {
		t.Fatal(err)
	}
	return got, a.Gaps()
}

func TestConnectionsWithTheSameEnds(t *testing.T) {
	for _, c := range []struct{ name, script, want string }{
		{"two VLANs", "1 > S 0, 2 > S 5000, 1 > A 1 AA, 2 > A 5001 BB, 1 > A 3 aa, 2 > A 5003 bb", "AAaa|BBbb"},
		{"one VLAN", "1 > S 0, 1 > S 5000, 1 > A 1 AA, 1 > A 5001 BB, 1 > A 3 aa, 1 > A 5003 bb", "AAaa|BBbb"},
		{"a SYN amid data", "1 > S 5000, 1 > A 5001 AA, 1 > S 0, 1 > A 1 BB, 1 > A 5003 aa, 1 > A 3 bb", "AAaa|BBbb"},
		{"three VLANs", "1 > S 0, 2 > S 50, 3 > S 90, 3 > A 91 C, 2 > A 51 B, 1 > A 1 A, 2 > A 52 b, 1 > A 2 a, 3 > A 92 c", "Cc|Bb|Aa"},
		{"numbers that overlap", "1 > S 0, 2 > S 2, 1 > A 1 AA, 2 > A 3 BB, 1 > A 3 aa, 2 > A 5 bb", "AAaa|BBbb"},
		{"the same numbers", "1 > S 0, 2 > S 0, 2 > A 1 BB, 1 > A 1 AA, 1 > A 3 aa, 2 > A 3 bb", "BBbb|AAaa"},
		{"one SYN missed", "1 > S 5000, 1 > A 5001 AA, 2 > A 1 BB, 1 > A 5003 aa, 2 > A 3 bb", "AAaa|BBbb"},
		{"both SYNs missed", "1 > A 1 AA, 2 > A 900000001 BB, 1 > A 3 aa, 2 > A 900000003 bb", "AAaa|BBbb"},
		{"ports reused", "1 > S 0, 1 > A 1 AA, later, 1 > S 5000, 1 > A 5001 BB", "AA|BB"},
		{"a router on a stick", "1 > S 0, 2 > S 0, 1 > A 1 AA, 2 > A 1 AA, 2 > A 3 aa, 1 > A 3 aa", "AAaa"},
		{"a copy that is segmented anew", "1 > S 0, 2 > S 0, 1 > A 1 AA, 1 > A 3 aa, 2 > A 1 AAaa", "AAaa"},
		{"a copy that fills a hole", "1 > S 0, 1 > A 1 a, 1 > A 3 c, 2 > A 2 b, 2 > A 3 c", "abc"},
		{"two paths", "1 > S 0, 2 > A 2 b, 1 > A 1 a, 2 > A 3 c", "abc"},
	} {
		for _, inTurn := range []bool{false, true} {
			if got, gaps := emitted(t, onVLANs(c.script), inTurn, session.HoldLimit); got != c.want || gaps != (session.Gaps{}) {
				t.Errorf("%s, in turn %t: got %q with gaps %v, want %q", c.name, inTurn, got, gaps, c.want)
			}
		}
	}
}

func TestEachConversationKeepsItsTurns(t *testing.T) {
	const script = "1 > S 0, 2 > S 50, 3 > S 70, 2 < SA 80, 1 < SA 0, 3 < SA 20, 1 > A 1 a, 2 > A 51 k, 3 > A 71 x, " +
		"2 < A 81 L, 3 < A 21 Y, 1 < A 1 B, 3 > A 72 z, 2 > A 52 m, 1 > A 2 c"
	if got, _ := emitted(t, onVLANs(script), true, session.HoldLimit); strings.ReplaceAll(got, "|", "") != "aBckLmxYz" {
		t.Errorf("got %q", got)
	}
}

// interleave merges lists of frames at random, and keeps the order of each.
func interleave(random *rand.Rand, lists [][][]byte) (frames [][]byte) {
	for len(lists) > 0 {
		n := random.IntN(len(lists))
		frames, lists[n] = append(frames, lists[n][0]), lists[n][1:]
		lists = slices.DeleteFunc(lists, func(rest [][]byte) bool { return len(rest) == 0 })
	}
	return frames
}

func TestNoNetworkLosesAByte(t *testing.T) {
	testcap.CheckProperty(t, func(t *rapid.T) {
		random := rand.New(rand.NewPCG(rapid.Uint64().Draw(t, "seed"), 0))
		tagged, copies := rapid.Bool().Draw(t, "tagged"), rapid.IntRange(1, 2).Draw(t, "copies")
		// Each network sends its own letter.
		pending := make([][][]byte, rapid.IntRange(2, 5).Draw(t, "networks"))
		sent := make([]int, len(pending))
		for n := range pending {
			first := uint32(n)<<29 + random.Uint32N(1<<20)
			frames := [][]byte{frame(1, "S", first-1, nil)}
			for range 1 + random.IntN(8) {
				data := bytes.Repeat([]byte{'a' + byte(n)}, 1+random.IntN(60))
				parts := [][]byte{frame(1, "A", first+uint32(sent[n]), data)}
				if tagged && copies == 1 && len(data) > 40 && sent[n] == 0 {
					parts = testcap.Fragment(parts[0], 7, 32)
				}
				frames, sent[n] = append(frames, parts...), sent[n]+len(data)
			}
			for _, f := range frames {
				for c := range copies {
					vlan := byte(c)
					if tagged {
						vlan += 2 * byte(n)
					}
					pending[n] = append(pending[n], testcap.Tagged(f, vlan))
				}
			}
		}
		holdLimit := rapid.SampledFrom([]uint64{4000, session.HoldLimit}).Draw(t, "holdLimit")
		got, _ := emitted(t, testcap.Packets(interleave(random, pending)...), rapid.Bool().Draw(t, "in turn"), holdLimit)
		for n, size := range sent {
			letter := string(rune('a' + n))
			if holdLimit == session.HoldLimit && !strings.Contains(got, strings.Repeat(letter, size)) ||
				(holdLimit == session.HoldLimit || !tagged || copies > 1) && strings.Count(got, letter) != size {
				t.Fatalf("network %d sent %d bytes, and the stream is %s", n, size, got)
			}
		}
	})
}

func TestDatagramsOfTwoNetworksAreJoinedApart(t *testing.T) {
	payloads := [...]string{strings.Repeat("a", 100), strings.Repeat("b", 100), strings.Repeat("c", 100)}
	part := func(payload, number int, vlan byte) []byte {
		return testcap.Tagged(testcap.Fragment(testcap.UDP(client, server, []byte(payloads[payload])), 7, 64)[number], vlan)
	}
	// The last datagram's fragments take two paths.
	frames := [][]byte{part(0, 0, 1), part(1, 0, 2), part(0, 1, 1), part(1, 1, 2), part(2, 0, 1), part(2, 1, 2)}
	tracker, joiner := session.New(session.Options{Threads: 1}), session.NewDatagramJoiner(dissect.TunnelDefault, 1<<20)
	var got []string
	splittest.Job{Capture: testcap.Pcap(testcap.Packets(frames...))}.Run(t, splittest.Watch(func(b *session.Batch) {
		b = tracker.Follow(b)
		for _, mark := range tracker.Marks(b) {
			if payload, _ := joiner.Payload(b, &mark); len(payload) == 100 {
				got = append(got, string(payload))
			}
		}
	}))
	if !slices.Equal(got, payloads[:]) {
		t.Errorf("got %q", got)
	}
}

// FuzzAssembler draws segments of one session, four bytes to each, and releases the session at a "z".
func FuzzAssembler(f *testing.F) {
	f.Add([]byte("\x02\x00\x00\x00\x12\x01\x00\x00\x00\x00\x01\x05\x10\x01\x01\x19"), true)
	f.Fuzz(func(t *testing.T, script []byte, inTurn bool) {
		var frames [][]byte
		sent, got := 0, 0
		for ; len(script) >= 4; script = script[4:] {
			from, to := "10.0.0.2:40000", serverEnd
			if script[0]&0x80 != 0 {
				from, to = to, from
			}
			payload := bytes.Repeat([]byte{'a' + script[3]%26}, int(script[3]%32))
			segment := testcap.Segment{Flags: []string{"A", "FA", "S", "SA", "R", "A", "A", "A"}[script[0]&7], Payload: payload}
			segment.Seq = uint32(script[1])<<24 | uint32(script[2])
			parts := [][]byte{testcap.TCP(from, to, segment)}
			if script[0]&8 != 0 {
				parts = testcap.Fragment(parts[0], 1, 24)
				slices.Reverse(parts)
			}
			for _, part := range parts {
				frames = append(frames, testcap.Tagged(part, script[0]>>4&3))
			}
			sent += len(payload)
		}
		var a *session.Assembler
		a = session.NewAssembler(session.AssemblerOptions{InTurn: inTurn}, func(stream session.Stream, data []byte, _ bool) error {
			if got += len(data); data[0] == 'z' {
				a.Release(stream.Ref)
			}
			return nil
		})
		a.SetHoldLimit(6 * session.PacketCost)
		splittest.Job{Capture: testcap.Pcap(testcap.Packets(frames...))}.Run(t, alone(a))
		if err := a.Finish(); err != nil || got > sent {
			t.Errorf("%d bytes were sent and %d emitted (%v)", sent, got, err)
		}
	})
}
