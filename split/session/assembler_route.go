package session

import (
	"github.com/capsplit/capsplit/pcapio/dissect"
)

// This file decides which connection a segment belongs to, since networks that use the same
// addresses may have several with the same ports at once. Sequence numbers decide most
// cases. A network alone decides none, since a router may send one connection over two.

const (
	// maxSkew is how far a connection may be ahead or behind on a second network.
	maxSkew = 1 << 20
	// replacedAfter is the silence, in seconds, after which a new SYN on the same
	// network is taken to replace a connection that was not seen to close.
	replacedAfter = 10
)

// A fit says how well a segment suits a direction. Lower is better.
type fit int64

// A fit is a distance in sequence numbers, plus those of these that apply.
const (
	fitClosed fit = 1 << (32 + iota)
	fitOtherNetwork
	fitFar
	noFit
)

func (d *direction) isOn(n network) bool { return d.network == n || d.onManyNetworks }

// fitOf rates a segment that has no SYN.
func (d *direction) fitOf(seq uint32, s segment, from sender) (f fit) {
	at := d.position(seq)
	reach := int64(maxReordering)
	if !d.isOn(from.network) {
		f, reach = fitOtherNetwork, maxSkew
	}
	furthest := d.position(d.furthest)
	switch {
	case at < d.start-reach:
		return noFit
	case d.hasSYN && at < d.start-1 && at+int64(s.length) <= d.start: // a keep-alive has the number of the SYN
		return noFit
	case at == d.start && d.network != from.network && d.opening.isContradictedBy(s):
		return noFit
	case at > furthest+reach && f == fitOtherNetwork:
		return noFit
	case at > furthest+reach: // much may have been lost
		f += fitFar
	}
	if d.closed && at > furthest {
		f += fitClosed
	}
	return f + fit(min(abs(at-d.next), abs(at-furthest)))
}

func abs(n int64) int64 { return max(n, -n) }

// fitOfSYN rates a SYN whose stream begins at seq. It fits if it is repeated, or was captured after its data.
func (d *direction) fitOfSYN(seq uint32, from sender) fit {
	lead := uint32(d.start) - seq
	switch {
	case d.hasSYN && d.syn != seq, !d.hasSYN && lead > dissect.FirstFlight:
		return noFit
	case d.isOn(from.network):
		return fit(lead)
	case d.hasSYN || lead == 0:
		return fitOtherNetwork
	}
	return noFit
}

// bestFit returns the direction of a stream that is rated best, the newest among equals, or nil.
func (a *Assembler) bestFit(first *direction, rate func(*direction) fit) (best *direction) {
	bestFit := noFit - 1
	for _, d := range a.directionsLike(first) {
		if d.stream == first.stream && d.seen {
			if f := rate(d); f <= bestFit {
				best, bestFit = d, f
			}
		}
	}
	return best
}

// routeSYN returns the direction that a SYN opens, whose stream begins at seq.
func (a *Assembler) routeSYN(stream Stream, seq uint32, from sender) *direction {
	first := a.firstOf(stream)
	d := a.bestFit(first, func(d *direction) fit { return d.fitOfSYN(seq, from) })
	switch {
	case d != nil:
		d.onManyNetworks = d.onManyNetworks || d.network != from.network
	case !first.overlapped && (!first.seen || first.isReplacedBy(seq, from)):
		if other := a.streams.opposite(first); other != nil && first.seen && !from.hasAck {
			other.closed = true
		}
		d = first
		a.restart(d, seq, from)
	default:
		d = a.addDirection(first, seq, from)
	}
	a.open(d, seq)
	return d
}

// isReplacedBy reports whether a new SYN means that the direction's connection has ended.
func (d *direction) isReplacedBy(seq uint32, from sender) bool {
	if !d.isOn(from.network) {
		return false
	}
	at := d.position(seq)
	return d.closed || int16(from.seconds-d.seconds) >= replacedAfter || d.start <= at && at < d.next
}

// route returns the direction of a segment that has no SYN. It returns nil for an empty one that fits none.
func (a *Assembler) route(stream Stream, seq uint32, s segment, from sender) *direction {
	first := a.firstOf(stream)
	switch {
	case first.overlapped:
	case !first.seen:
		a.restart(first, seq, from)
		return first
	case first.network == from.network && seq-uint32(first.next) < maxReordering: // as nearly all segments are
		return first
	}
	if d := a.bestFit(first, func(d *direction) fit { return d.fitOf(seq, s, from) }); d != nil || s.length == 0 {
		return d
	}
	// Connections that begin with the same number have been taken for one until now.
	twin := a.bestFit(first, func(d *direction) fit { return d.fitOfSYN(seq, from) })
	d := a.addDirection(first, seq, from)
	if twin != nil && twin.hasSYN {
		twin.onManyNetworks = false
		a.open(d, seq)
	}
	return d
}
