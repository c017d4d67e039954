package edit

import (
	"slices"

	"github.com/capsplit/capsplit/pcapio/dissect"
	"github.com/capsplit/capsplit/split/session"
)

const (
	// maxWaitBytes is how much of the capture may pass while a fragment waits for the rest of
	// its datagram. All that is held in memory, and each record counts recordCost more.
	maxWaitBytes = 8 << 20
	recordCost   = 128
)

// FragmentCounts says what became of the fragments of tunnels.
type FragmentCounts struct {
	// Merged counts those that were dropped because a later packet holds their data,
	// and Kept those whose datagram was not complete.
	Merged, Kept uint64
}

// A waiter is a packet that stays a fragment unless its datagram is complete by the deadline.
type waiter struct {
	index            uint32
	number, deadline uint64
	isMerged         bool
}

// isFragmentOfTunnel is given the outermost layers of a frame, and the innermost ones of
// its packet. All fragments of a datagram get the same answer, since they have the flow of the first.
func (d *Decap) isFragmentOfTunnel(own, innermost *dissect.Layers) bool {
	outer, inner := &own.Flow, &innermost.Flow
	isAroundOtherHosts := outer.Src != inner.Src || outer.Dst != inner.Dst
	// A tunnel may also carry no IP, or its first fragment may end before the inner header.
	return own.Fragment != 0 && (isAroundOtherHosts || d.tunnel.MayCarry(outer) || d.tunnel.MayCarry(inner))
}

// join returns the frame of a fragment's datagram if that is now complete. Otherwise the packet waits.
func (d *Decap) join(batch *session.Batch, i uint32, frame []byte) (_ dissect.Decapsulated, complete bool) {
	packet, number := &batch.Packets[i], batch.Number(int(i))
	linkType := packet.Interface.LinkType
	d.pieces = dissect.AppendPieces(d.pieces[:0], linkType, frame, dissect.TunnelOuter)
	piece := &d.pieces[0]
	whole, complete := d.defragmenter.Add(session.DatagramKey{Datagram: piece.Datagram, LinkType: linkType},
		&session.Fragment{Packet: packet, Number: number, Frame: frame, Piece: piece, Head: frame[:piece.Start]})
	if complete {
		d.joined = append(append(d.joined[:0], whole.Head...), whole.Data...)
		complete = dissect.MakeWhole(linkType, d.joined, whole.Length)
	}
	if !complete {
		w, waiters := &waiter{index: i, number: number, deadline: d.clock + maxWaitBytes}, d.waitersOf(batch)
		d.waiting[number], *waiters = w, append(*waiters, w)
		return dissect.Decapsulated{}, false
	}
	for _, number := range whole.Numbers {
		if w := d.waiting[number]; w != nil && w.deadline > d.clock {
			w.isMerged = true
		}
	}
	return dissect.Decapsulated{Frame: d.joined, WireLength: uint32(len(whole.Head)) + whole.Length}, true
}

func (d *Decap) waitersOf(batch *session.Batch) *[]*waiter {
	return session.Attached[[]*waiter](batch, d)
}

// Complete implements split.WaitingStep. It drops the batch's fragments that were merged into later packets.
func (d *Decap) Complete(batch *session.Batch, force bool) bool {
	waiters := d.waitersOf(batch)
	if !force && slices.ContainsFunc(*waiters, func(w *waiter) bool { return !w.isMerged && w.deadline > d.clock }) {
		return false
	}
	rest, selected := *waiters, batch.Selected[:0]
	for _, i := range batch.Selected {
		if len(rest) > 0 && rest[0].index == i {
			w := rest[0]
			rest = rest[1:]
			delete(d.waiting, w.number)
			if w.isMerged {
				d.Fragments.Merged++
				continue
			}
			d.Fragments.Kept++
		}
		selected = append(selected, i)
	}
	batch.Selected, *waiters = selected, nil
	return true
}
