package filter

import (
	"slices"

	"github.com/capsplit/capsplit/pcapio/dissect"
	"github.com/capsplit/capsplit/split/session"
)

// Inner holds the innermost Layers of those packets of a batch that have a tunnel
// which the batch's own depth does not enter. Most batches have none.
type Inner struct {
	// Fragments lists the packets that are IP fragments at the innermost depth.
	Fragments []int

	// places is empty, or has for each packet its index in layers plus one.
	places []uint32
	layers []dissect.Layers
	// carriers is scratch space.
	carriers []dissect.Flow
}

var innerOwner byte

// InnerOf returns what a batch has of its own.
func InnerOf(batch *session.Batch) *Inner { return session.Attached[Inner](batch, &innerOwner) }

// Dissect looks into the tunnels of the selected packets, which have been dissected to the depth tunnel.
func (in *Inner) Dissect(batch *session.Batch, tunnel dissect.Tunnel) {
	in.Clear()
	for _, i := range batch.Selected {
		packet, outer := &batch.Packets[i], &batch.Layers[i]
		mayCarry := outer.Flow.Protocol != dissect.TCP && outer.MayCarryTunnel(packet.Frame(), tunnel)
		if !mayCarry && outer.Fragment == 0 { // only the first fragment of a datagram shows whether it is a tunnel's
			continue
		}
		if len(in.places) == 0 {
			in.places = slices.Grow(in.places, len(batch.Packets))[:len(batch.Packets)]
			clear(in.places)
		}
		in.layers = append(in.layers, *outer)
		in.places[i] = uint32(len(in.layers))
		inner := in.At(i)
		if mayCarry {
			dissect.Dissect(packet.Interface.LinkType, packet.Frame(), tunnel.Innermost(), inner)
		}
		if inner.Fragment != 0 {
			in.Fragments = append(in.Fragments, int(i))
		}
	}
}

// Clear forgets all packets.
func (in *Inner) Clear() {
	in.Fragments, in.places, in.layers = in.Fragments[:0], in.places[:0], in.layers[:0]
}

// At returns a packet's innermost Layers, or nil if they are the batch's own.
func (in *Inner) At(packet uint32) *dissect.Layers {
	if len(in.places) == 0 || in.places[packet] == 0 {
		return nil
	}
	return &in.layers[in.places[packet]-1]
}

// Enter makes the innermost Layers the batch's own.
func (in *Inner) Enter(batch *session.Batch) {
	for packet, place := range in.places {
		if place != 0 {
			batch.Layers[packet] = in.layers[place-1]
		}
	}
}

// depths tests the flows at every depth of a batch's packets.
type depths struct {
	*session.Batch
	inner *Inner
	// tunnel is the innermost depth.
	tunnel dissect.Tunnel
	// shallow limits the carriers to the outermost.
	shallow bool
}

// hasOthers reports whether a packet may have other flows than its session's. It is inlined.
func (d *depths) hasOthers(packet uint32) bool {
	return d.Layers[packet].IsTunnelled() || len(d.inner.places) > 0 && d.inner.places[packet] != 0
}

// hasElsewhere reports whether a flow of a packet, other than its session's, passes a test.
func (d *depths) hasElsewhere(packet uint32, test func(*dissect.Flow) bool) bool {
	layers := d.inner.At(packet)
	if layers == nil {
		layers = &d.Layers[packet]
	} else if test(&layers.Flow) {
		return true
	}
	if !layers.IsTunnelled() {
		return false
	}
	p := &d.Packets[packet]
	d.inner.carriers = dissect.Carriers(d.inner.carriers[:0], p.Interface.LinkType, p.Frame(), d.tunnel, layers)
	for i := range d.inner.carriers {
		if test(&d.inner.carriers[i]) {
			return true
		}
		if d.shallow {
			break
		}
	}
	return false
}

// isIn reports whether a set has a packet, at any depth.
func (d *depths) isIn(set *SessionSet, i uint32) bool {
	packet := &d.Packets[i]
	return set.HasPacket(&d.Layers[i].Flow, packet) ||
		!d.shallow && d.hasOthers(i) && d.hasElsewhere(i, func(f *dissect.Flow) bool { return set.HasPacket(f, packet) })
}
