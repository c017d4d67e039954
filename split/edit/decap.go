package edit

import (
	"github.com/capsplit/capsplit/pcapio/dissect"
	"github.com/capsplit/capsplit/split/session"
)

// Decap replaces the selected packets that are in tunnels with copies of their innermost
// frames, and dissects those. The copies live until the batch is released.
//
// A tunnel's packet that was sent in IP fragments is put together first. Its frame takes
// the place of the fragment that came last, and the others are no longer selected. If one
// is missing, the others stay as they are.
//
// It belongs between selecting and grouping, and needs the Layers of Tunnel.Innermost.
// It must get the batches in order.
type Decap struct {
	// Fragments may be read after the run.
	Fragments FragmentCounts

	tunnel       dissect.Tunnel
	arenas       arenas
	defragmenter session.Defragmenter
	// clock counts the bytes of the capture, and waiting has the waiters by their packets' numbers.
	clock   uint64
	waiting map[uint64]*waiter
	// These are scratch space.
	inner, joined []byte
	pieces        []dissect.Piece
}

// NewDecap returns a step that leaves Layers of the depth tunnel.
func NewDecap(tunnel dissect.Tunnel) *Decap {
	return &Decap{tunnel: tunnel, defragmenter: session.Defragmenter{Budget: maxWaitBytes}, waiting: map[uint64]*waiter{}}
}

// Apply rewrites the batch's selected packets.
func (d *Decap) Apply(batch *session.Batch) {
	arena := d.arenas.attachTo(batch)
	selected, blocks := batch.Selected, batch.Blocks
	for i := 0; ; i++ {
		for ; len(blocks) > 0 && blocks[0].Before <= i; blocks = blocks[1:] {
			d.clock += uint64(len(blocks[0].Bytes)) + recordCost
		}
		if i == len(batch.Packets) {
			return
		}
		d.clock += uint64(len(batch.Packets[i].Record)) + recordCost
		if len(selected) > 0 && int(selected[0]) == i {
			d.replace(arena, batch, selected[0])
			selected = selected[1:]
		}
	}
}

// replace points a packet at the innermost frame that can be had of it.
func (d *Decap) replace(arena *arena, batch *session.Batch, i uint32) {
	packet, layers := &batch.Packets[i], &batch.Layers[i]
	if !layers.IsTunnelled() && !d.tunnel.MayCarry(&layers.Flow) {
		return
	}
	linkType, depth := packet.Interface.LinkType, d.tunnel
	current, isChanged := dissect.Decapsulated{Frame: packet.Frame(), WireLength: packet.WireLength()}, false
	var own dissect.Layers
	for {
		if inner, ok := dissect.Decapsulate(d.inner, linkType, current.Frame, current.WireLength, d.tunnel); ok {
			current, d.inner, isChanged = inner, inner.Frame, true
		}
		dissect.Dissect(linkType, current.Frame, dissect.TunnelOuter, &own)
		if !d.isFragmentOfTunnel(&own, layers) {
			break
		}
		whole, complete := d.join(batch, i, current.Frame)
		if !complete {
			depth = depth.Innermost() // if it stays a fragment, it goes with the session inside
			break
		}
		current, isChanged = whole, true
	}
	if isChanged {
		start := len(arena.records)
		arena.records = packet.AppendWithFrame(arena.records, current.Frame, current.WireLength)
		packet.Record = arena.records[start:]
	}
	redissect(linkType, packet.Frame(), depth, layers)
}

// redissect makes layers describe a packet's new frame. They keep what only the old one
// showed: the VNI, and the flow of a later fragment.
func redissect(linkType uint16, frame []byte, depth dissect.Tunnel, layers *dissect.Layers) {
	before := *layers
	dissect.Dissect(linkType, frame, depth, layers)
	layers.VNI = before.VNI
	if layers.Fragment&dissect.LaterFragment != 0 {
		layers.Flow, layers.Stop = before.Flow, before.Stop
	}
}
