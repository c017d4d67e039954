package edit

import (
	"github.com/capsplit/capsplit/pcapio"
	"github.com/capsplit/capsplit/pcapio/dissect"
	"github.com/capsplit/capsplit/split/session"
)

// fragmentBytes bounds the memory of the fragments that wait for the rest of their datagrams.
const fragmentBytes = 8 << 20

// Decap replaces the selected packets that are in tunnels with copies of their innermost
// frames, and dissects those. The copies live until the batch is released.
//
// A tunnel's packet that was sent in IP fragments is put together first. Its frame takes
// the place of the fragment that came last, and the others are no longer selected.
//
// It belongs between selecting and grouping, and needs the Layers of Tunnel.Innermost.
// It must get the batches in order.
type Decap struct {
	// Fragments may be read after the run.
	Fragments FragmentCounts

	tunnel       dissect.Tunnel
	defragmenter session.Defragmenter
	arenas       arenas
	// These are scratch space.
	inner, joined []byte
	pieces        []dissect.Piece
}

// FragmentCounts says what became of the fragments of tunnels.
type FragmentCounts struct {
	// Held counts them all, and Joined those that made one of the whole Datagrams.
	Held, Joined, Datagrams uint64
}

// NewDecap returns a step that leaves Layers of the depth tunnel.
func NewDecap(tunnel dissect.Tunnel) *Decap {
	return &Decap{tunnel: tunnel, defragmenter: session.Defragmenter{Budget: fragmentBytes}}
}

// Apply rewrites the batch's selected packets.
func (d *Decap) Apply(batch *session.Batch) {
	arena := d.arenas.attachTo(batch)
	selected := batch.Selected[:0]
	for _, i := range batch.Selected {
		if d.replace(arena, batch, int(i)) {
			selected = append(selected, i)
		}
	}
	batch.Selected = selected
}

// replace points a packet at its innermost frame. It reports false if the packet is a
// fragment that has been held.
func (d *Decap) replace(arena *arena, batch *session.Batch, i int) (isKept bool) {
	packet, layers := &batch.Packets[i], &batch.Layers[i]
	if !layers.IsTunnelled() && !d.tunnel.MayCarry(&layers.Flow) {
		return true
	}
	linkType := packet.Interface.LinkType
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
		if current, isKept = d.join(packet, batch.Number(i), current.Frame); !isKept {
			return false
		}
		isChanged = true
	}
	if isChanged {
		start := len(arena.records)
		arena.records = packet.AppendWithFrame(arena.records, current.Frame, current.WireLength)
		packet.Record = arena.records[start:]
	}
	d.redissect(packet, layers)
	return true
}

// isFragmentOfTunnel is given the outermost layers of a frame, and the innermost ones of
// its packet. All fragments of a datagram get the same answer, since they have the flow of
// the first. One without its first fragment is not known to be a tunnel's.
func (d *Decap) isFragmentOfTunnel(own, innermost *dissect.Layers) bool {
	outer, inner := &own.Flow, &innermost.Flow
	switch {
	case own.Fragment == 0:
		return false
	case outer.Src != inner.Src || outer.Dst != inner.Dst || outer.Protocol != inner.Protocol && d.tunnel.MayCarry(outer):
		return true
	}
	// The first fragment may end before the inner IP header.
	return d.tunnel.MayCarry(inner) && (inner.Protocol == dissect.UDP || innermost.Stop == dissect.Malformed)
}

// join holds a fragment, and returns the frame of its datagram if that is now complete.
func (d *Decap) join(packet *pcapio.Packet, number uint64, frame []byte) (_ dissect.Decapsulated, complete bool) {
	linkType := packet.Interface.LinkType
	d.pieces = dissect.AppendPieces(d.pieces[:0], linkType, frame, dissect.TunnelOuter)
	piece := &d.pieces[0]
	d.Fragments.Held++
	whole, complete := d.defragmenter.Add(session.DatagramKey{Datagram: piece.Datagram, LinkType: linkType},
		&session.Fragment{Packet: packet, Number: number, Frame: frame, Piece: piece, Head: frame[:piece.Start]})
	if !complete {
		return dissect.Decapsulated{}, false
	}
	d.joined = append(append(d.joined[:0], whole.Head...), whole.Data...)
	if !dissect.MakeWhole(linkType, d.joined, whole.Length) {
		return dissect.Decapsulated{}, false
	}
	d.Fragments.Joined += uint64(whole.Fragments)
	d.Fragments.Datagrams++
	return dissect.Decapsulated{Frame: d.joined, WireLength: uint32(len(whole.Head)) + whole.Length}, true
}

// redissect makes layers describe the packet's new frame. They keep what only the old
// one showed: the VNI, and the flow of a later fragment.
func (d *Decap) redissect(packet *pcapio.Packet, layers *dissect.Layers) {
	before := *layers
	dissect.Dissect(packet.Interface.LinkType, packet.Frame(), d.tunnel, layers)
	layers.VNI = before.VNI
	if layers.Fragment&dissect.LaterFragment != 0 {
		layers.Flow, layers.Stop = before.Flow, before.Stop
	}
}
