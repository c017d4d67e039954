package index

import (
	"github.com/capsplit/capsplit/pcapio"
	"github.com/capsplit/capsplit/pcapio/dissect"
	"github.com/capsplit/capsplit/split/session"
)

// A tally counts consecutive packets of one section. Tallies that are joined in
// order give what one would have given, wherever they were cut.
type tally struct {
	Traffic
	captured         uint64
	earliest, latest pcapio.Time
	// opening and closing are the times of the first and the last packet.
	opening, closing pcapio.Time
	outOfOrder       uint64
	timeline         Timeline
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

func (t *tally) add(packet *pcapio.Packet) {
	stamp := packet.Stamp()
	t.addBurst(&burst{Traffic{1, uint64(stamp.Wire)}, uint64(len(packet.Frame())), stamp.Time(), stamp.Time(), packet.Interface})
}

// addMarked takes the packets of some marks.
func (t *tally) addMarked(packets []pcapio.Packet, marks []session.Mark) {
	for len(marks) > 0 {
		first, from := marks[0].Time(), packets[marks[0].Packet].Interface
		nanos, end := first.Nanos, first.Nanos-first.Nanos%1e6+1e6
		count, bytes, captured := 0, uint64(0), 0
		for ; count < len(marks); count++ {
			mark := &marks[count]
			packet := &packets[mark.Packet]
			if mark.Seconds != first.Seconds || mark.Nanos < nanos || mark.Nanos >= end || packet.Interface != from {
				break
			}
			nanos, bytes, captured = mark.Nanos, bytes+uint64(mark.Wire), captured+len(packet.Frame())
		}
		t.addBurst(&burst{Traffic{uint64(count), bytes}, uint64(captured), first, pcapio.Time{Seconds: first.Seconds, Nanos: nanos}, from})
		marks = marks[count:]
	}
}

func (t *tally) addBurst(b *burst) {
	switch {
	case t.Packets == 0:
		t.opening, t.earliest, t.latest = b.first, b.first, b.last
	case b.first.Compare(t.closing) < 0:
		t.outOfOrder++
		if b.first.Compare(t.earliest) < 0 {
			t.earliest = b.first
		}
	}
	if b.last.Compare(t.latest) > 0 {
		t.latest = b.last
	}
	t.closing, t.captured = b.last, t.captured+b.captured
	t.Traffic.add(b.Traffic)
	t.timeline.add(millisOf(b.first), b.Traffic)
	t.countInterface(int(b.from.Index), b.Packets)
}

func (t *tally) countInterface(index int, packets uint64) {
	for index >= len(t.interfaces) {
		t.interfaces = append(t.interfaces, 0)
	}
	t.interfaces[index] += packets
}

func (t *tally) join(next *tally) {
	switch {
	case next.Packets == 0:
		return
	case t.Packets == 0:
		t.opening, t.earliest, t.latest = next.opening, next.earliest, next.latest
	case next.opening.Compare(t.closing) < 0:
		t.outOfOrder++
	}
	if next.earliest.Compare(t.earliest) < 0 {
		t.earliest = next.earliest
	}
	if next.latest.Compare(t.latest) > 0 {
		t.latest = next.latest
	}
	t.closing, t.captured, t.outOfOrder = next.closing, t.captured+next.captured, t.outOfOrder+next.outOfOrder
	t.Traffic.add(next.Traffic)
	t.timeline.join(&next.timeline)
}

func (t *tally) reset() {
	*t = tally{timeline: Timeline{Bins: t.timeline.Bins[:0]}, interfaces: t.interfaces[:0]}
}

// A Digest is what an index keeps of some consecutive packets of one span. Each
// may be filled on another goroutine. The zero Digest is empty.
type Digest struct {
	tally
	loneFragments, unknownLinks bool
	outer                       map[outerKey]struct{}
	// outerList holds the keys of outer, in order of first packet.
	outerList []outerKey
}

// outerKey is an end, or the protocol, of a tunnel that a session went through.
type outerKey struct {
	key     uint64
	session uint32
}

// Add takes the next packets, by their marks.
func (d *Digest) Add(window *session.Batch, marks []session.Mark) {
	for i := range marks {
		layers := &window.Layers[marks[i].Packet]
		if layers.Fragment != 0 || layers.OuterIP != layers.IP {
			d.loneFragments = d.loneFragments || layers.Fragment&dissect.LaterFragment != 0 && layers.Flow.Ports == dissect.NoPorts
			d.addOutermost(&window.Packets[marks[i].Packet], layers, marks[i].Number)
		}
		if layers.Stop == dissect.UnknownLink {
			d.unknownLinks = true
		}
	}
	d.addMarked(window.Packets, marks)
}

// addOutermost notes what a packet's outermost header has and its session's row
// lacks, since a selection matches either.
func (d *Digest) addOutermost(packet *pcapio.Packet, layers *dissect.Layers, id uint32) {
	flow, hosts := &layers.Flow, layers.Hosts(packet.Frame())
	for _, address := range [...]*dissect.Addr{&hosts.Src, &hosts.Dst} {
		if hosts.Version != flow.Version || *address != flow.Src && *address != flow.Dst {
			d.addOuter(outerKey{addressKey(hosts.Version, address), id})
		}
	}
	var outer dissect.Layers
	dissect.Dissect(packet.Interface.LinkType, packet.Frame(), dissect.TunnelOuter, &outer)
	if outer.Flow.Protocol != flow.Protocol {
		d.addOuter(outerKey{outerProtocolKeys + uint64(outer.Flow.Protocol), id})
	}
}

func (d *Digest) addOuter(key outerKey) {
	if _, known := d.outer[key]; known {
		return
	}
	if d.outer == nil {
		d.outer = make(map[outerKey]struct{})
	}
	d.outer[key] = struct{}{}
	d.outerList = append(d.outerList, key)
}

// Absorb takes over the packets that come next, and empties their digest.
func (d *Digest) Absorb(next *Digest) {
	d.join(&next.tally)
	for index, packets := range next.interfaces {
		d.countInterface(index, packets)
	}
	for _, key := range next.outerList {
		d.addOuter(key)
	}
	d.loneFragments, d.unknownLinks = d.loneFragments || next.loneFragments, d.unknownLinks || next.unknownLinks
	next.empty()
}

func (d *Digest) empty() {
	d.reset()
	clear(d.outer)
	d.loneFragments, d.unknownLinks, d.outerList = false, false, d.outerList[:0]
}
