package session_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/capsplit/capsplit/internal/testcap"
	"github.com/capsplit/capsplit/split"
	"github.com/capsplit/capsplit/split/session"
	"github.com/capsplit/capsplit/split/splittest"
)

// packetOf returns a packet of a numbered session. Every third session has a long key.
func packetOf(number int, at time.Duration) testcap.Packet {
	frame := testcap.UDP(fmt.Sprint("10.0.0.1:", 1000+number), "10.0.0.2:53", nil)
	if number%3 == 0 {
		frame = testcap.UDP(fmt.Sprint("[2001:db8::1]:", 1000+number), "[2001:db8::2]:53", nil)
	}
	return testcap.Packet{Time: testcap.Start.Add(at), Frame: frame}
}

// keptBy returns the numbers of the packets that a tracker keeps, and the highest row that it uses.
func keptBy(t splittest.T, tracker *session.Tracker, packets []testcap.Packet, batchBytes int) (kept []uint64, highest session.Row) {
	job := splittest.Job{Capture: testcap.Pcap(packets), BatchBytes: batchBytes, Steps: []split.Step{tracker}}
	job.Run(t, splittest.Watch(func(b *session.Batch) {
		for _, mark := range tracker.Marks(b) {
			kept = append(kept, b.Number(int(mark.Packet)))
			highest = max(highest, mark.Row)
		}
	}))
	return kept, highest
}

func TestForgettingKeepsWhatAFullTableWould(t *testing.T) {
	testcap.CheckProperty(t, func(t *rapid.T) {
		random := rand.New(rand.NewPCG(rapid.Uint64().Draw(t, "seed"), 0))
		packets := make([]testcap.Packet, 2000)
		for i := range packets {
			packets[i] = packetOf(i/10+random.IntN(20), time.Duration(i)*time.Second)
		}
		o := session.Options{Cuts: session.Cuts{Idle: 30 * time.Second}, First: session.Size{Packets: 2}, Threads: rapid.IntRange(1, 8).Draw(t, "threads")}
		want, _ := keptBy(t, session.New(o), packets, 0)

		tracker := session.New(o)
		tracker.ForgetIdle(1000, func() { t.Error("a session was forgotten early") })
		got, highest := keptBy(t, tracker, packets, rapid.IntRange(100, 50_000).Draw(t, "batch bytes"))
		if !slices.Equal(got, want) {
			t.Fatalf("kept %v, want %v", got, want)
		}
		if highest > 40 {
			t.Fatalf("%d rows are used, though at most 40 sessions are under way", highest+1)
		}
	})
}

func TestForgettingWithOddClocksAndTooManySessions(t *testing.T) {
	// Each test begins with the only packets that are kept of the sessions 0 to 8.
	var start []testcap.Packet
	for number := range 9 {
		start = append(start, packetOf(number, 0))
	}
	for title, test := range map[string]struct {
		then        []testcap.Packet
		maxSessions int
		want        []uint64
		overflows   int
	}{
		"one stray time ends no other session": {[]testcap.Packet{packetOf(9, time.Hour), packetOf(0, time.Second)}, 100, []uint64{9}, 0},
		"a late packet starts nothing":         {[]testcap.Packet{packetOf(0, -time.Second)}, 100, nil, 0},
		"a clock that is set back starts anew": {[]testcap.Packet{packetOf(0, -time.Hour), packetOf(0, -time.Hour)}, 100, []uint64{9}, 0},
		"the longest silent makes room":        {[]testcap.Packet{packetOf(0, 0), packetOf(9, 0), packetOf(0, 0), packetOf(1, 0)}, 9, []uint64{10, 12}, 2},
	} {
		overflows := 0
		tracker := session.New(session.Options{Cuts: session.Cuts{Idle: time.Minute}, First: session.Size{Packets: 1}})
		tracker.ForgetIdle(test.maxSessions, func() { overflows++ })
		kept, _ := keptBy(t, tracker, slices.Concat(start, test.then), 0)
		if got := kept[len(start):]; !slices.Equal(got, test.want) || overflows != test.overflows {
			t.Errorf("%s: kept %v with %d overflows, want %v with %d", title, got, overflows, test.want, test.overflows)
		}
	}
}
