package repair

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/capsplit/capsplit/internal/testcap"
	"github.com/capsplit/capsplit/pcapio"
	"github.com/capsplit/capsplit/pcapio/dissect"
)

func edited(frame []byte, at int, with ...byte) []byte {
	frame = bytes.Clone(frame)
	copy(frame[at:], with)
	return frame
}

func TestWhatIsADuplicate(t *testing.T) {
	segment := testcap.TCP("10.0.0.1:1000", "10.0.0.2:80", testcap.Segment{Seq: 1, Flags: "A", Payload: []byte("hello")})
	six, arp := testcap.UDP("[2001:db8::1]:1", "[2001:db8::2]:2", []byte("hello")), testcap.ARP("10.0.0.1", "10.0.0.2")
	tagged := func(frame []byte) []byte { return slices.Concat(frame[:12], []byte{0x81, 0, 0, 7}, frame[12:]) }
	mirrored := func(by int, frame []byte) []byte { return testcap.InVXLAN(fmt.Sprintf("192.0.2.%d:50000", by), frame) }
	inGRE := func(protocol uint16, inner []byte) []byte {
		return testcap.IP("192.0.2.1", "192.0.2.2", 47, slices.Concat([]byte{0, 0, byte(protocol >> 8), byte(protocol)}, inner))
	}
	for name, c := range map[string]struct {
		first, second []byte
		after         time.Duration
		duplicate     bool
	}{
		"a copy":                     {segment, segment, time.Microsecond, true},
		"at the window's end":        {segment, segment, DefaultWindow, true},
		"stamped a little earlier":   {segment, segment, -time.Microsecond, true},
		"routed":                     {segment, edited(edited(edited(segment, 0, 9), 22, 63), 24, 1, 2), time.Microsecond, true},
		"tagged and padded":          {segment, append(tagged(segment), 0, 0, 0), time.Microsecond, true},
		"IPv6, routed and tagged":    {six, tagged(edited(six, 21, 3)), time.Microsecond, true},
		"another DSCP and ECN":       {segment, edited(segment, 15, 0xbb), time.Microsecond, true},
		"IPv6, another class":        {six, edited(six, 14, 0x6b, 0xb0), time.Microsecond, true},
		"from two mirrors":           {mirrored(1, segment), mirrored(3, edited(segment, 22, 63)), time.Microsecond, true},
		"plain and mirrored":         {segment, inGRE(0x88be, segment), time.Microsecond, true},
		"ARP from two mirrors":       {mirrored(1, arp), mirrored(3, arp), time.Microsecond, true},
		"mirrored, another payload":  {mirrored(1, segment), mirrored(1, edited(segment, 58, '!')), time.Microsecond, false},
		"mirrored, another ID":       {mirrored(1, segment), mirrored(1, edited(segment, 18, 0, 9)), time.Microsecond, false},
		"routed into a tunnel":       {segment, inGRE(0x0800, testcap.RawIP(segment)), time.Microsecond, false},
		"a mirror's first fragments": {testcap.Fragment(mirrored(1, segment), 1, 72)[0], testcap.Fragment(mirrored(3, segment), 1, 72)[0], time.Microsecond, false},
		"ARP":                        {arp, arp, time.Microsecond, true},
		"a retransmission":           {segment, segment, 200 * time.Millisecond, false},
		"a fast retransmission":      {segment, edited(segment, 18, 0, 9), time.Microsecond, false},
		"another payload":            {segment, edited(segment, 58, '!'), time.Microsecond, false},
		"another protocol":           {segment, edited(segment, 23, 17), time.Microsecond, false},
		"IPv6, another flow label":   {six, edited(six, 17, 5), time.Microsecond, false},
		"ARP from another hardware":  {arp, edited(arp, 6, 9), time.Microsecond, false},
	} {
		packets := testcap.Packets(c.first, c.second)
		packets[1].Time = packets[0].Time.Add(c.after)
		source := Dedup(sourceOf(t, testcap.Pcap(packets), 0), DefaultWindow, dissect.TunnelDefault)
		if got := drain(t.Context(), t, source); (len(got.packets) == 1) != c.duplicate || got.skipped != source.Dropped() || len(got.packets)+int(got.skipped) != 2 {
			t.Errorf("%s: %d packets were kept, and %d skipped", name, len(got.packets), got.skipped)
		}
	}
}

func TestDedupLeavesBlocksInPlace(t *testing.T) {
	p, q, name := little.PacketBlock(at(1)[0]), little.PacketBlock(at(2)[0]), names(little, "host")
	got := drain(t.Context(), t, Dedup(sourceOf(t, slices.Concat(testcap.Pcapng(nil), p, p, name, p, q, q, name), 0), DefaultWindow, dissect.TunnelDefault))
	if !bytes.Equal(got.bytes, slices.Concat(testcap.Pcapng(nil), p, name, q, name)) {
		t.Errorf("%x", got.bytes)
	}
}

func TestRepeatsAgreesWithAMap(t *testing.T) {
	for _, window := range []time.Duration{10, 1000, 50_000} {
		random, repeats, seen := rand.New(rand.NewPCG(1, uint64(window))), NewRepeats(window, dissect.TunnelDefault), map[uint64]int32{}
		for now := range int32(200_000) {
			fingerprint := random.Uint64N(uint64(2*window)) * 0x9e3779b97f4a7c15 >> random.IntN(2)
			before, known := seen[fingerprint]
			if got := repeats.addFingerprint(fingerprint, pcapio.Time{Nanos: now}); got != (known && now-before <= int32(window)) {
				t.Fatalf("window %d: at %d, %v for what was seen at %d", window, now, got, before)
			}
			seen[fingerprint] = now
		}
	}
}
