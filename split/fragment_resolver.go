package split

import (
	"hash/maphash"
	"time"

	"github.com/capsplit/capsplit/internal/container"
	"github.com/capsplit/capsplit/pcapio"
	"github.com/capsplit/capsplit/pcapio/dissect"
	"github.com/capsplit/capsplit/split/session"
)

// This file gives each later IP fragment the flow of its datagram's first
// fragment, so that both go to the same bucket.
//
// A fragment may come before its first one. Its window, and those after it, are
// then held back, which keeps the capture's order. Whether two fragments meet
// depends only on those two packets' places and times, never on where windows
// fall. A Resolver is for one goroutine.

// How far apart a fragment and its first fragment may be. Bytes limit only the
// look ahead, for which the packets between are held in memory.
const (
	MaxFragmentPackets = 1 << 16
	MaxFragmentTime    = 60 * time.Second
	maxBytes           = 32 << 20
)

// place is where in the capture a packet is.
type place struct {
	number uint64
	time   pcapio.Time
}

func (earlier place) reaches(later place) bool {
	return later.number-earlier.number <= MaxFragmentPackets && later.time.Sub(earlier.time).Abs() <= MaxFragmentTime
}

// inheritance is what a first fragment hands on.
type inheritance struct {
	flow dissect.Flow
	vni  uint32
	vlan [2]uint16
	stop dissect.Stop
	// The ports of a tunnel, if it is the tunnel's own datagram that is in fragments.
	carried bool
	carrier [2]uint16
}

// inheritanceOf returns what a packet hands on to one of the datagrams that it begins.
func inheritanceOf(f fragment, begun *dissect.Datagram) inheritance {
	l := f.layers()
	h := inheritance{flow: l.Flow, vni: l.VNI, vlan: l.VLAN, stop: l.Stop}
	if l.Carried {
		outer := l.Hosts(f.window.Packets[f.index].Frame())
		h.carrier, h.carried = l.Carrier, outer.Src == begun.Src && outer.Dst == begun.Dst
	}
	return h
}

func (h *inheritance) giveTo(l *dissect.Layers) {
	l.Flow, l.VNI, l.Stop = h.flow, h.vni, h.stop
	if l.VLAN == [2]uint16{} {
		l.VLAN = h.vlan
	}
	if l.IP == l.OuterIP { // a fragment inside a tunnel shows its own carrier
		l.Carrier, l.Carried = h.carrier, h.carried
	}
}

// datagram is the latest one seen with some addresses and identification.
type datagram struct {
	inheritance
	first           place
	received, total uint32 // bytes; total is 0 until the last fragment has come
}

func (d *datagram) add(piece *dissect.Piece) {
	d.received += piece.Length
	if !piece.More {
		d.total = piece.Offset + piece.Length
	}
}

func (d *datagram) whole() bool { return d.total != 0 && d.received >= d.total }

// opened is a first fragment in the queue of those to forget.
type opened struct {
	id     container.ID
	hash   uint32
	number uint64
}

// A FragmentResolver takes windows in order, and gives them back in order once their
// fragments are settled.
type FragmentResolver struct {
	// Misjudged, if set, is called when a first fragment comes after GiveUp has ended a wait for it.
	Misjudged func()

	tunnel    dissect.Tunnel
	seed      maphash.Seed
	datagrams container.Table[dissect.Datagram, datagram]
	opened    container.Queue[opened]
	held      container.Queue[*heldWindow]
	spare     []*heldWindow
	waiting   waitlist
	position  uint64 // counts bytes while anything waits
	pieces    []dissect.Piece
	// latest is the time of the last packet that was added while anything waited.
	latest pcapio.Time
	// abandoned has the recent fragments whose wait was cut short, and abandonedCount counts all.
	abandoned      map[dissect.Datagram]place
	abandonedCount uint64
}

// NewFragmentResolver returns a resolver for windows dissected to this depth.
func NewFragmentResolver(tunnel dissect.Tunnel) *FragmentResolver {
	return &FragmentResolver{tunnel: tunnel, seed: maphash.MakeSeed()}
}

// Add takes the next window, with the indexes of its fragments in order.
func (r *FragmentResolver) Add(w *session.Batch, fragments []int) {
	held := r.hold(w)
	if len(fragments) == 0 && r.waiting.empty() {
		return
	}
	blocks := w.Blocks
	for i := range w.Packets {
		for ; len(blocks) > 0 && blocks[0].Before <= i; blocks = blocks[1:] {
			r.position += uint64(len(blocks[0].Bytes))
		}
		r.position += uint64(len(w.Packets[i].Record))
		r.expire(w.Number(i))
		if len(fragments) > 0 && fragments[0] == i {
			fragments = fragments[1:]
			r.take(fragment{held, i})
		}
	}
	if len(w.Packets) > 0 {
		r.latest = w.Packets[len(w.Packets)-1].Time()
	}
	for _, block := range blocks {
		r.position += uint64(len(block.Bytes))
	}
	r.giveUpWhile(func(w *waiter) bool { return r.position-w.position > maxBytes })
}

// Next returns the oldest window if it is settled, or else nil.
func (r *FragmentResolver) Next() *session.Batch {
	if r.held.Len() == 0 || (*r.held.Front()).waiters > 0 {
		return nil
	}
	held := r.held.Pop()
	r.spare = append(r.spare, held)
	return held.Batch
}

// Finish ends every wait, since nothing more will come.
func (r *FragmentResolver) Finish() { r.giveUpWhile(func(*waiter) bool { return true }) }

func (r *FragmentResolver) hash(id *dissect.Datagram) uint32 {
	return uint32(maphash.Comparable(r.seed, *id))
}

// dissect returns the packet's fragmented headers, valid until the next call.
func (r *FragmentResolver) dissect(f fragment) []dissect.Piece {
	packet := f.window.Packets[f.index]
	r.pieces = dissect.AppendPieces(r.pieces[:0], packet.Interface.LinkType, packet.Frame(), r.tunnel)
	return r.pieces
}

func (r *FragmentResolver) take(f fragment) {
	pieces := r.dissect(f)
	if len(pieces) == 0 {
		return
	}
	// Only the innermost can be a later piece, as nothing is dissected behind one.
	if piece := pieces[len(pieces)-1]; piece.Offset != 0 {
		hash := r.hash(&piece.Datagram)
		id, found := r.datagrams.Find(&piece.Datagram, hash)
		if !found || !r.datagrams.Value(id).first.reaches(f.place()) {
			r.wait(f, piece, hash)
			return
		}
		d := r.datagrams.Value(id)
		d.giveTo(f.layers())
		if d.whole() {
			// This is a duplicate, unless the identification is about to be used again.
			r.wait(f, piece, hash)
			return
		}
		d.add(&piece)
	}
	r.settle(f)
}

// settle is called once a fragment's own flow is final. It hands that flow on to
// the datagrams that the packet begins.
func (r *FragmentResolver) settle(f fragment) {
	for i := 0; ; i++ {
		pieces := r.dissect(f) // again each time, since open may settle others
		if i >= len(pieces) || pieces[i].Offset != 0 {
			return
		}
		r.open(f, pieces[i])
	}
}

func (r *FragmentResolver) open(f fragment, piece dissect.Piece) {
	hash := r.hash(&piece.Datagram)
	id, _ := r.datagrams.Insert(&piece.Datagram, hash)
	d := r.datagrams.Value(id)
	*d = datagram{inheritance: inheritanceOf(f, &piece.Datagram), first: f.place()}
	d.add(&piece)
	r.opened.Push(opened{id, hash, d.first.number})
	r.checkAbandoned(&piece.Datagram, d.first)
	r.wake(&piece.Datagram, hash, d)
}

// expire ends what cannot reach the packet with this number or any after it.
func (r *FragmentResolver) expire(number uint64) {
	r.giveUpWhile(func(w *waiter) bool {
		return number-w.place.number > MaxFragmentPackets || r.position-w.position > maxBytes
	})
	for r.opened.Len() > 0 && number-r.opened.Front().number > MaxFragmentPackets {
		old := r.opened.Pop()
		if id, found := r.datagrams.Find(r.datagrams.Key(old.id), old.hash); found && r.datagrams.Value(id).first.number == old.number {
			r.datagrams.Delete(id, old.hash)
		}
	}
}
