package split_test

import (
	"math/rand/v2"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/capsplit/capsplit/internal/testcap"
	"github.com/capsplit/capsplit/pcapio/dissect"
	"github.com/capsplit/capsplit/split"
	"github.com/capsplit/capsplit/split/group"
	"github.com/capsplit/capsplit/split/session"
)

// datagram returns the three fragments of a datagram from this port.
func datagram(port int, id uint32) [][]byte {
	return testcap.Fragment(testcap.UDP("10.0.0.1:"+strconv.Itoa(port), "10.0.0.2:53", make([]byte, 180)), id, 64)
}

func conversation(port int) string { return "UDP_10-0-0-1_" + strconv.Itoa(port) + "_10-0-0-2_53" }

func TestFragmentsFollowTheirFirstInAnyOrderAndBatch(t *testing.T) {
	type piece struct {
		frame []byte
		port  int
	}
	var pieces []piece
	for port := 1000; port < 1200; port++ {
		for _, frame := range datagram(port, uint32(port)) {
			pieces = append(pieces, piece{frame, port})
		}
	}
	rand.New(rand.NewPCG(1, 2)).Shuffle(len(pieces), func(i, j int) { pieces[i], pieces[j] = pieces[j], pieces[i] })
	var frames [][]byte
	for _, p := range pieces {
		frames = append(frames, p.frame)
	}
	for _, batchBytes := range []int{1, 500, 7000, 0} {
		got, _ := name(t, testcap.Pcap(testcap.Packets(frames...)), batchBytes, split.Options{Group: group.Sessions()})
		for i, p := range pieces {
			if got.names[uint64(i)] != conversation(p.port) {
				t.Fatalf("batches of %d: packet %d went to %s, want %s", batchBytes, i, got.names[uint64(i)], conversation(p.port))
			}
		}
		if !slices.IsSorted(got.order) {
			t.Errorf("batches of %d: packets are out of order", batchBytes)
		}
	}
}

func TestFragmentIdentificationUsedAgain(t *testing.T) {
	a, b := datagram(1, 7), datagram(2, 7)
	for title, test := range map[string]struct {
		frames [][]byte
		ports  []int
	}{
		"in order":          {[][]byte{a[0], a[1], a[2], b[0], b[1], b[2]}, []int{1, 1, 1, 2, 2, 2}},
		"second is reverse": {[][]byte{a[0], a[1], a[2], b[2], b[1], b[0]}, []int{1, 1, 1, 2, 2, 2}},
		"first is lacking":  {[][]byte{a[0], a[1], b[0], b[1], b[2]}, []int{1, 1, 2, 2, 2}},
		"captured twice":    {[][]byte{a[0], a[0], a[1], a[1], a[2], a[2]}, []int{1, 1, 1, 1, 1, 1}},
	} {
		got, _ := name(t, testcap.Pcap(testcap.Packets(test.frames...)), 1, split.Options{Group: group.Sessions()})
		for i, port := range test.ports {
			if got.names[uint64(i)] != conversation(port) {
				t.Errorf("%s: packet %d went to %s, want %s", title, i, got.names[uint64(i)], conversation(port))
			}
		}
	}
}

func TestFragmentsOfATunnelThatCarriesFragments(t *testing.T) {
	const ipInIP = 4
	var frames [][]byte
	for i, inner := range datagram(1, 7) {
		frames = append(frames, testcap.Fragment(testcap.IP("192.0.2.1", "192.0.2.2", ipInIP, testcap.RawIP(inner)), uint32(i), 48)...)
	}
	for range 2 {
		got, _ := name(t, testcap.Pcap(testcap.Packets(frames...)), 1, split.Options{Group: group.Sessions()})
		for i := range frames {
			if got.names[uint64(i)] != conversation(1) {
				t.Errorf("packet %d went to %s, want %s", i, got.names[uint64(i)], conversation(1))
			}
		}
		slices.Reverse(frames)
	}
}

func TestWaitForAFirstFragmentIsBounded(t *testing.T) {
	pieces := datagram(1, 7)
	small, large := testcap.ARP("10.0.0.1", "10.0.0.2"), testcap.UDP("10.9.9.9:1", "10.9.9.8:1", make([]byte, 60_000))
	for title, test := range map[string]struct {
		between [][]byte
		delay   time.Duration
		lone    uint64
	}{
		"at the limit in packets": {between: slices.Repeat([][]byte{small}, 65_535)},
		"past it":                 {between: slices.Repeat([][]byte{small}, 65_536), lone: 1},
		"at the limit in time":    {delay: time.Minute},
		"later":                   {delay: time.Minute + time.Microsecond, lone: 1},
		"under 32 MiB":            {between: slices.Repeat([][]byte{large}, 550)},
		"over 32 MiB":             {between: slices.Repeat([][]byte{large}, 560), lone: 1},
	} {
		packets := testcap.Packets(slices.Concat(pieces[1:2], test.between, pieces[:1])...)
		packets[len(packets)-1].Time = packets[0].Time.Add(test.delay)
		for _, batchBytes := range []int{100_000, 0} {
			_, account := name(t, testcap.Pcap(packets), batchBytes, split.Options{Group: parseGroup(t, "session", group.Options{})})
			if got := account.Unclassified[session.LoneFragment]; got != test.lone {
				t.Errorf("%s, batches of %d: %d lone fragments, want %d", title, batchBytes, got, test.lone)
			}
		}
	}
}

func TestSelectionByPortKeepsLaterFragments(t *testing.T) {
	a, b := datagram(1, 7), datagram(2, 8)
	o := split.Options{Group: group.Sessions()}
	if err := o.Selection.AddPorts("2"); err != nil {
		t.Fatal(err)
	}
	got, account := name(t, testcap.Pcap(testcap.Packets(b[2], a[0], a[1], b[0], a[2], b[1])), 1, o)
	if want := []uint64{0, 3, 5}; !slices.Equal(got.order, want) || account.Filtered != 3 {
		t.Errorf("kept %v and filtered %d, want %v and 3", got.order, account.Filtered, want)
	}
}

func TestSelectionByATunnelsPortKeepsItsFragments(t *testing.T) {
	outer := testcap.Fragment(testcap.InVXLAN("192.0.2.1:5000", testcap.UDP("10.0.0.1:1", "10.0.0.2:53", make([]byte, 100))), 7, 64)
	inner := datagram(2, 8)
	capture := testcap.Pcap(testcap.Packets(outer[2], outer[0], outer[1], testcap.InVXLAN("192.0.2.1:5001", inner[0]), testcap.InVXLAN("192.0.2.1:5002", inner[1]), inner[2]))
	for port, want := range map[string][]uint64{
		"4789": {0, 1, 2, 3, 4}, "5000": {0, 1, 2}, "5001": {3}, "5002": {4}, "53": {0, 1, 2, 3, 4, 5}, "0": nil,
	} {
		o := split.Options{Group: group.Sessions(), Tunnel: dissect.TunnelInner}
		if err := o.Selection.AddPorts(port); err != nil {
			t.Fatal(err)
		}
		if got, _ := name(t, capture, 1, o); !slices.Equal(got.order, want) {
			t.Errorf("port %s: kept %v, want %v", port, got.order, want)
		}
	}
}
