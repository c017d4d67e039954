package index

import (
	"github.com/capsplit/capsplit/pcapio"
	"github.com/capsplit/capsplit/pcapio/dissect"
	"github.com/capsplit/capsplit/split/session"
)

// totals counts consecutive packets of one section. Joining the totals of adjacent
// stretches gives those of the whole, wherever it was cut.
type totals struct {
	Traffic
	captured         uint64
	earliest, latest pcapio.Time
	// firstSeen and lastSeen are the times of the first and last packet in capture order.
	firstSeen, lastSeen pcapio.Time
	outOfOrder          uint64
	timeline            Timeline
	tunnelled           TunnelTraffic
	// interfaces counts packets by Interface.Index. A join leaves it out.
	interfaces []uint64
}

// A burst is packets of one interface and one millisecond, in order of time.
type burst struct {
	Traffic
	captured    uint64
	first, last pcapio.Time
	from        *pcapio.Interface
}

// addMarked counts the marked packets, a burst at a time.
func (t *totals) addMarked(packets []pcapio.Packet, marks []session.Mark) {
	for len(marks) > 0 {
		first := marks[0].Time()
		from := packets[marks[0].Packet].Interface
		nanos := first.Nanos
		end := first.Nanos - first.Nanos%1e6 + 1e6
		count := 0
		bytes := uint64(0)
		captured := 0
		for ; count < len(marks); count++ {
			mark := &marks[count]
			packet := &packets[mark.Packet]
			if mark.Seconds != first.Seconds || mark.Nanos < nanos || mark.Nanos >= end || packet.Interface != from {
				break
			}
			nanos = mark.Nanos
			bytes += uint64(mark.Wire)
			captured += len(packet.Frame())
		}
		t.addBurst(&burst{Traffic{uint64(count), bytes}, uint64(captured), first, pcapio.Time{Seconds: first.Seconds, Nanos: nanos}, from})
		marks = marks[count:]
	}
}

func (t *totals) addBurst(b *burst) {
	switch {
	case t.Packets == 0:
		t.firstSeen = b.first
		t.earliest = b.first
		t.latest = b.last
	case b.first.Compare(t.lastSeen) < 0:
		t.outOfOrder++
		if b.first.Compare(t.earliest) < 0 {
			t.earliest = b.first
		}
	}
	if b.last.Compare(t.latest) > 0 {
		t.latest = b.last
	}
	t.lastSeen = b.last
	t.captured += b.captured
	t.Add(b.Traffic)
	t.timeline.add(millisOf(b.first), b.Traffic)
	t.countInterface(int(b.from.Index), b.Packets)
}

func (t *totals) countInterface(index int, packets uint64) {
	for index >= len(t.interfaces) {
		t.interfaces = append(t.interfaces, 0)
	}
	t.interfaces[index] += packets
}

func (t *totals) join(next *totals) {
	switch {
	case next.Packets == 0:
		return
	case t.Packets == 0:
		t.firstSeen = next.firstSeen
		t.earliest = next.earliest
		t.latest = next.latest
	case next.firstSeen.Compare(t.lastSeen) < 0:
		t.outOfOrder++
	}
	if next.earliest.Compare(t.earliest) < 0 {
		t.earliest = next.earliest
	}
	if next.latest.Compare(t.latest) > 0 {
		t.latest = next.latest
	}
	t.lastSeen = next.lastSeen
	t.captured += next.captured
	t.outOfOrder += next.outOfOrder
	t.Add(next.Traffic)
	t.timeline.join(&next.timeline)
	t.tunnelled.Add(next.tunnelled)
}

func (t *totals) reset() {
	*t = totals{timeline: Timeline{Bins: t.timeline.Bins[:0]}, interfaces: t.interfaces[:0]}
}

// PacketStats is what an index keeps of some consecutive packets of one span. Several
// may be filled on different goroutines, and then joined by Absorb. The zero value is empty.
type PacketStats struct {
	totals
	loneFragments, unknownLinks bool
	tunnels                     tunnelStats
}

// Add counts the marked packets of a batch, which follow those added before.
func (s *PacketStats) Add(batch *session.Batch, marks []session.Mark) {
	for i := range marks {
		layers := &batch.Layers[marks[i].Packet]
		if layers.Fragment != 0 {
			s.loneFragments = s.loneFragments || layers.Fragment&dissect.LaterFragment != 0 && layers.Flow.Ports == dissect.NoPorts
		}
		if layers.Flow.Protocol != dissect.TCP || layers.IsTunnelled() {
			hidden := s.tunnels.add(&batch.Packets[marks[i].Packet], layers, marks[i].Number)
			s.tunnelled.count(marks[i].Wire, layers, hidden)
		}
		if layers.Stop == dissect.UnknownLink {
			s.unknownLinks = true
		}
	}
	s.addMarked(batch.Packets, marks)
}

// Absorb adds the statistics of the packets that come next, and empties next.
func (s *PacketStats) Absorb(next *PacketStats) {
	s.join(&next.totals)
	for index, packets := range next.interfaces {
		s.countInterface(index, packets)
	}
	s.tunnels.absorb(&next.tunnels)
	s.loneFragments = s.loneFragments || next.loneFragments
	s.unknownLinks = s.unknownLinks || next.unknownLinks
	next.empty()
}

func (s *PacketStats) empty() {
	s.reset()
	s.tunnels.clear()
	s.loneFragments = false
	s.unknownLinks = false
}
