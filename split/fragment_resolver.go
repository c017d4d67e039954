package split

import (
	"time"

	"github.com/capsplit/capsplit/pcapio"
	"github.com/capsplit/capsplit/pcapio/dissect"
	"github.com/capsplit/capsplit/split/filter"
	"github.com/capsplit/capsplit/split/session"
)

// A fragment gets the flow of its datagram's first fragment only if the two are at most
// this far apart, in either order.
const (
	MaxFragmentPackets = 1 << 16
	MaxFragmentTime    = 60 * time.Second
)

// maxWaitBytes also limits the wait of a fragment that comes before the first one,
// since all packets between them are held in memory.
const maxWaitBytes = 32 << 20

// A fragmentResolver gives each later IP fragment the flow of its datagram's first
// fragment, so that both go to the same bucket. It is for one goroutine.
//
// A fragment that comes before its first one waits, and is counted in its batch's
// waitingFragments. Whether two fragments are matched depends only on the positions of
// those two packets, and never on where batches end.
type fragmentResolver struct {
	// inner says that it works on the Layers in each batch's filter.Inner.
	inner bool
	// misjudged and outlasted are those of a Redissection, or nil.
	misjudged, outlasted func()

	datagrams session.DatagramTable[datagram]
	waiting   waitlist
	// These are kept up to date only while a fragment waits: a count of the bytes that
	// have gone by, and the time of the last packet.
	bytes    uint64
	lastTime pcapio.Time
	// abandoned has the waits that a live source cut short, and overfull those that maxWaitBytes ended.
	abandoned, overfull endedWaits
}

// A position is where in the capture a packet is.
type position struct {
	number uint64
	time   pcapio.Time
}

// reaches reports whether a later packet is near enough to be of the same datagram.
func (p position) reaches(later position) bool {
	return later.number-p.number <= MaxFragmentPackets && later.time.Sub(p.time).Abs() <= MaxFragmentTime
}

// A fragment is a packet of a batch.
type fragment struct {
	batch  *batch
	index  int
	layers *dissect.Layers
	// pieces are its fragmented IP headers. Only the last can be a later fragment, since nothing is dissected behind that.
	pieces []dissect.Piece
}

func (f fragment) packet() *pcapio.Packet    { return &f.batch.Packets[f.index] }
func (f fragment) lastPiece() *dissect.Piece { return &f.pieces[len(f.pieces)-1] }
func (f fragment) position() position        { return position{f.batch.Number(f.index), f.packet().Time()} }

// A datagram is one whose first fragment has come.
type datagram struct {
	headers firstHeaders
	first   position
	// These count bytes. Total is 0 until the last fragment has come.
	received, total uint32
}

func datagramKey(piece *dissect.Piece) session.DatagramKey {
	return session.DatagramKey{Datagram: piece.Datagram}
}

func (d *datagram) add(piece *dissect.Piece) {
	d.received += piece.Length
	if !piece.More {
		d.total = piece.Offset + piece.Length
	}
}

func (d *datagram) isComplete() bool { return d.total != 0 && d.received >= d.total }

// firstHeaders is what only the first fragment of a datagram shows.
type firstHeaders struct {
	flow dissect.Flow
	vni  uint32
	vlan [2]uint16
	stop dissect.Stop
	// carrier has the ports of a tunnel. Carried says that the datagram is the tunnel's own.
	carried bool
	carrier [2]uint16
}

// headersFor returns what a packet shows of one of the datagrams that it begins.
func (f fragment) headersFor(begun *dissect.Datagram) firstHeaders {
	layers := f.layers
	h := firstHeaders{flow: layers.Flow, vni: layers.VNI, vlan: layers.VLAN, stop: layers.Stop}
	if layers.Carried {
		outer := layers.Hosts(f.packet().Frame())
		h.carrier = layers.Carrier
		h.carried = outer.Src == begun.Src && outer.Dst == begun.Dst
	}
	return h
}

func (h *firstHeaders) copyTo(layers *dissect.Layers) {
	layers.Flow, layers.VNI, layers.Stop = h.flow, h.vni, h.stop
	if layers.VLAN == [2]uint16{} {
		layers.VLAN = h.vlan
	}
	if layers.IP == layers.OuterIP { // a fragment inside a tunnel shows its own carrier
		layers.Carrier, layers.Carried = h.carrier, h.carried
	}
}

// add takes the next batch.
func (r *fragmentResolver) add(b *batch) {
	list := &b.fragments
	if r.inner {
		list = &b.innerFragments
	}
	if list.isEmpty() && r.waiting.isEmpty() {
		return
	}
	fragments, blocks := list.packets, b.Blocks
	b.waitingSince = time.Now()
	for i := range b.Packets {
		for ; len(blocks) > 0 && blocks[0].Before <= i; blocks = blocks[1:] {
			r.bytes += uint64(len(blocks[0].Bytes))
		}
		r.bytes += uint64(len(b.Packets[i].Record))
		r.expireWaits(b.Number(i))
		if len(fragments) > 0 && fragments[0].index == i {
			r.addFragment(fragment{b, i, r.layersAt(b, i), list.piecesOf(fragments[0])})
			fragments = fragments[1:]
		}
	}
	if len(b.Packets) > 0 {
		r.lastTime = b.Packets[len(b.Packets)-1].Time()
	}
	for _, block := range blocks {
		r.bytes += uint64(len(block.Bytes))
	}
	r.endWaitsWhile(r.isOverfull)
}

func (r *fragmentResolver) layersAt(b *batch, index int) *dissect.Layers {
	if r.inner {
		return filter.InnerOf(&b.Batch).At(uint32(index))
	}
	return &b.Layers[index]
}

func (r *fragmentResolver) addFragment(f fragment) {
	if len(f.pieces) == 0 {
		return
	}
	at := f.position()
	r.datagrams.ExpireWhile(func(oldest *datagram) bool { return at.number-oldest.first.number > MaxFragmentPackets })
	if piece := f.lastPiece(); piece.Offset != 0 {
		d := r.datagrams.Find(datagramKey(piece))
		if d == nil || !d.first.reaches(at) {
			r.wait(f, at)
			return
		}
		d.headers.copyTo(f.layers)
		if d.isComplete() {
			// This is a duplicate, unless the identification is about to be used again.
			r.wait(f, at)
			return
		}
		d.add(piece)
	}
	r.beginDatagrams(f, at)
}

// beginDatagrams is called once a fragment's own flow is final. It records that flow
// for each datagram of which the packet holds the first fragment.
func (r *fragmentResolver) beginDatagrams(f fragment, at position) {
	for i := 0; i < len(f.pieces) && f.pieces[i].Offset == 0; i++ {
		piece := &f.pieces[i]
		key := datagramKey(piece)
		d := r.datagrams.Begin(key, datagram{headers: f.headersFor(&piece.Datagram), first: at})
		d.add(piece)
		r.checkEndedWaits(key, at)
		r.resolveWaiters(key, d)
	}
}
