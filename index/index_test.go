package index

import (
	"bytes"
	"errors"
	"net/netip"
	"reflect"
	"slices"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/capsplit/capsplit/internal/testcap"
	"github.com/capsplit/capsplit/pcapio"
	"github.com/capsplit/capsplit/pcapio/dissect"
	"github.com/capsplit/capsplit/split"
	"github.com/capsplit/capsplit/split/filter"
	"github.com/capsplit/capsplit/split/session"
	"github.com/capsplit/capsplit/split/splittest"
)

// build indexes a capture with a chunk for each packet, whose offset is the packet's number.
func build(t testing.TB, packets []testcap.Packet, store *forgingStore, misjudged bool) (*Index, error) {
	b := NewBuilder(store, Options{RunPostings: 500, Threads: 1})
	redissection := b.Redissection()
	var span Span
	var number uint64
	splittest.Job{Capture: testcap.Pcap(packets), Steps: redissection.Steps}.Run(t, splittest.Watch(func(batch *session.Batch) {
		for i := range batch.Blocks {
			span.AddBlock(&batch.Blocks[i], false)
		}
		marks := b.Marks(batch)
		for i, mark := range marks {
			span.AddChunk(Chunk{Offset: number})
			span.Stats.Add(batch, marks[i:i+1])
			span.Post(mark.Number)
			if batch.Layers[mark.Packet].Fragment != 0 {
				span.PostFragment()
			}
			number++
			if number%50 == 0 || number == uint64(len(packets)) {
				b.Commit(&span)
			}
		}
	}))
	if misjudged {
		redissection.Misjudged()
	}
	root := b.Finish()
	return Open("test", bytes.NewReader(store.file), int64(len(store.file)), root)
}

func at(millis int32) pcapio.Time {
	return pcapio.Time{Seconds: testcap.Start.Unix(), Nanos: millis * 1e6}
}

func TestRowsOfSessions(t *testing.T) {
	const client, server = "10.0.0.9:50000", "10.0.0.1:80"
	packets := testcap.Packets(
		testcap.TCP(server, client, testcap.Segment{Flags: "SA"}),
		testcap.ARP("10.0.0.1", "10.0.0.9"),
		testcap.TCP(client, server, testcap.Segment{Flags: "FA"}),
		testcap.TCP(client, server, testcap.Segment{Flags: "A"}),
		testcap.UDP("10.0.0.1:53", "10.0.0.9:40000", nil),
	)
	packets[2].WireLength = 1000
	packets[0].Time, packets[3].Time = packets[3].Time, packets[0].Time
	ix, err := build(t, packets, new(forgingStore), false)
	if err != nil {
		t.Fatal(err)
	}
	var got []Session
	rows, _ := ix.Sessions(&filter.Selection{})
	for row, err := range rows {
		if err != nil {
			t.Fatal(err)
		}
		got = append(got, row)
	}

	flow := dissect.Flow{
		Src: dissect.Addr{10, 0, 0, 9}, Dst: dissect.Addr{10, 0, 0, 1}, SrcPort: 50000, DstPort: 80,
		Version: 4, Protocol: dissect.TCP, Ports: dissect.RealPorts,
	}
	want := []Session{
		{Flow: flow, First: at(0), Last: at(3), ToServer: Traffic{2, 1060}, ToClient: Traffic{1, 60}, TCPFlags: 0x13, Progress: 4},
		{ID: 1, First: at(1), Last: at(1), ToServer: Traffic{1, 60}, Progress: 4 + 8 + 16},
	}
	if len(got) != 3 || !slices.Equal(got[:2], want) {
		t.Errorf("sessions are %+v, want %+v", got, want)
	}
}

func TestAMisjudgedIndexIsRefused(t *testing.T) {
	if _, err := build(t, sample(), new(forgingStore), true); !errors.Is(err, ErrUnreliable) {
		t.Errorf("got %v", err)
	}
}

func TestBurstsCountAsTheirPacketsDo(t *testing.T) {
	testcap.CheckProperty(t, func(t *rapid.T) {
		packets, now := testcap.Random(1, 300, 5), testcap.Start
		for i := range packets {
			now = now.Add(time.Duration(rapid.SampledFrom([]int{0, 1, 1, 40, 40, 999, -1, -30, 700_000, -2_000_000}).Draw(t, "step")) * time.Microsecond)
			packets[i].Time = now
		}
		var got, want totals
		tracker := session.New(session.Options{Keyless: true})
		splittest.Job{Capture: testcap.Pcap(packets), BatchBytes: 5000, Steps: []split.Step{tracker}}.Run(t, splittest.Watch(func(w *session.Batch) {
			got.addMarked(w.Packets, tracker.Marks(w))
			for mark := range slices.Chunk(tracker.Marks(w), 1) {
				want.addMarked(w.Packets, mark)
			}
		}))
		backwards := 0
		for i := 1; i < len(packets); i++ {
			if packets[i].Time.Before(packets[i-1].Time) {
				backwards++
			}
		}
		if got.Packets != uint64(len(packets)) || got.outOfOrder != uint64(backwards) || !reflect.DeepEqual(got, want) {
			t.Fatalf("got %+v, want %+v", got, want)
		}
	})
}

func TestHistogramBinsHoldTheirPackets(t *testing.T) {
	for _, spread := range []time.Duration{0, time.Millisecond, time.Second, 1000 * time.Hour} {
		var halves [2]Timeline
		var whole Timeline
		var times []pcapio.Time
		for i := range 3000 {
			when := time.Unix(2, 0).Add(spread * time.Duration(i*i%2999-500))
			times = append(times, pcapio.Time{Seconds: when.Unix(), Nanos: int32(when.Nanosecond())})
			whole.add(millisOf(times[i]), Traffic{1, 10})
			halves[i%2].add(millisOf(times[i]), Traffic{1, 10})
		}
		halves[0].join(&halves[1])
		if !reflect.DeepEqual(halves[0], whole) {
			t.Errorf("spread %v: the timeline depends on how it was put together", spread)
		}
		h := whole.histogram(nil)
		var total uint64
		for bin, got := range h.Bins {
			var want Traffic
			for _, when := range times {
				if when.Compare(h.Start(bin)) >= 0 && when.Compare(h.Start(bin+1)) < 0 {
					want.Add(Traffic{1, 10})
				}
			}
			total += got.Packets
			if got != want {
				t.Fatalf("spread %v: bin %d has %v, want %v", spread, bin, got, want)
			}
		}
		if total != 3000 || len(h.Bins) > maxBins || spread > 0 && len(h.Bins) < maxBins/2 {
			t.Errorf("spread %v: %d packets in %d bins", spread, total, len(h.Bins))
		}
	}
}

// A forgingStore keeps pages in memory. It alters them before their checksums
// are taken, so that fuzzing reaches the code behind those.
type forgingStore struct {
	file  []byte
	pages int
	// changes has four bytes for each: the page, a place in it, and what to put there.
	changes []byte
}

func (s *forgingStore) AppendPage(page []byte) int64 {
	for change := range slices.Chunk(s.changes, 4) {
		if len(change) == 4 && int(change[0])%32 == s.pages {
			page[(int(change[1])<<8|int(change[2]))%len(page)] = change[3]
		}
	}
	s.pages++
	s.file = append(s.file, page...)
	return int64(len(s.file) - len(page))
}

func sample() []testcap.Packet {
	packets := testcap.Random(1, 600, 2000)
	copy(packets[300:], testcap.Packets(testcap.Fragment(testcap.UDP("10.9.0.1:7", "10.9.0.2:7", make([]byte, 90)), 1, 64)...))
	packets[400].Frame = testcap.UDP("[2001:db8:77::1]:9", "[2001:db8:78::1]:9", nil)
	return packets
}

func selections(packets []testcap.Packet) map[string]filter.Selection {
	const ethernet = 1
	var layers dissect.Layers
	dissect.Dissect(ethernet, packets[400].Frame, dissect.TunnelDefault, &layers)
	network := func(text string) []netip.Prefix { return []netip.Prefix{netip.MustParsePrefix(text)} }
	return map[string]filter.Selection{
		"port":       {Ports: []filter.PortRange{{First: 7, Last: 7}}},
		"address":    {Networks: network("2001:db8:77::1/128"), Protocols: []uint8{dissect.UDP}},
		"network":    {Networks: network("2001:db8:78::/64")},
		"hash":       {CommunityIDs: []dissect.CommunityID{layers.Flow.CommunityID()}},
		"id":         {IDs: []uint64{0}, Packets: []filter.PacketRange{{First: 0, Last: 0}}},
		"everything": {Since: &pcapio.Time{}},
	}
}

func TestPlansNameOnlyTheChunksNeeded(t *testing.T) {
	packets := sample()
	ix, err := build(t, packets, new(forgingStore), false)
	if err != nil {
		t.Fatal(err)
	}
	want := map[string][]uint64{"port": {300, 301}, "address": {400}, "network": {400}, "hash": {400}, "id": {0}}
	for name, selection := range selections(packets) {
		plan, err := ix.Narrow(Query{Selection: selection})
		var got []uint64
		if plan != nil {
			for _, chunk := range plan.Chunks {
				got = append(got, chunk.Offset)
			}
		}
		if err != nil || !slices.Equal(got, want[name]) || (plan == nil) != (name == "everything") {
			t.Errorf("%s: chunks %v, want %v; error %v", name, got, want[name], err)
		}
	}
}

func FuzzIndex(f *testing.F) {
	packets := sample()
	for page := range byte(32) {
		f.Add([]byte{page, 0, 1, 0xff, page + 1, 0, 6, 0})
	}
	f.Fuzz(func(t *testing.T, changes []byte) {
		onlyDamage := func(err error) {
			if _, damaged := errors.AsType[*pcapio.DamageError](err); err != nil && !damaged && !errors.Is(err, ErrUnreliable) {
				t.Fatal(err)
			}
		}
		opened, err := build(t, packets, &forgingStore{changes: changes}, false)
		onlyDamage(err)
		if err != nil {
			return
		}
		for _, selection := range selections(packets) {
			ix := *opened // so that one query's error does not stop the next
			_, err = ix.Narrow(Query{Selection: selection, Merged: len(changes)%2 == 1})
			onlyDamage(err)
			if rows, whole := ix.Sessions(&selection); whole {
				for _, err := range rows {
					onlyDamage(err)
				}
			}
		}
		_, err = opened.Summary()
		onlyDamage(err)
	})
}
