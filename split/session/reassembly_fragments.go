package session

import (
	"slices"

	"github.com/cespare/xxhash/v2"

	"github.com/capsplit/capsplit/pcapio/dissect"
)

// fragments remembers where fragmented IP datagrams lie in their streams. A
// datagram is never put together: once its first fragment has told its place,
// each later fragment is a segment of its own.
type fragments struct {
	datagrams map[datagramKey]*datagram
	byAge     []*datagram
	pieces    []dissect.Piece // those of the packet at hand
}

type datagramKey struct {
	stream   Stream
	datagram dissect.Datagram
}

type datagram struct {
	key      datagramKey
	deadline uint64
	// origin is the sequence number that offset 0 would have, if placed.
	origin uint32
	placed bool
	// digests, by offset, tell a repeated fragment from a reused identifier.
	digests map[uint32]uint64
	early   []earlyFragment
}

// An earlyFragment came before the first fragment of its datagram.
type earlyFragment struct {
	segment
	pieces []dissect.Piece
}

// addLaterFragment takes the data of a packet that has no TCP header.
func (a *Assembler) addLaterFragment(d *direction, data []byte) {
	pieces := a.fragments.pieces
	if len(pieces) == 0 || pieces[len(pieces)-1].Offset == 0 {
		return // its IP header has been cut off
	}
	own := pieces[len(pieces)-1]
	s := segment{data: data[:min(uint32(len(data)), own.Length)], length: own.Length}
	if len(pieces) > 1 { // the rest is in the tunnel's later fragments
		s.length = uint32(len(s.data))
	}
	g := a.datagram(d, own)
	digest := xxhash.Sum64(s.data)
	if earlier, found := g.digests[own.Offset]; found {
		if earlier == digest {
			return
		}
		g = a.newDatagram(g.key)
	}
	g.digests[own.Offset] = digest
	if g.placed {
		a.acceptFragment(d, g, pieces, s)
		return
	}
	s.data = slices.Clone(s.data)
	g.early = append(g.early, earlyFragment{s, slices.Clone(pieces)})
}

func (a *Assembler) acceptFragment(d *direction, g *datagram, pieces []dissect.Piece, s segment) {
	last := len(pieces) - 1
	seq := g.origin + pieces[last].Offset
	a.accept(d, seq, s)
	a.placeDatagrams(d, pieces[:last], seq-pieces[last].Start)
}

// placeDatagrams takes the first fragments in a frame, whose first byte would
// have the sequence number frameSeq if it were all payload.
func (a *Assembler) placeDatagrams(d *direction, firsts []dissect.Piece, frameSeq uint32) {
	for _, piece := range firsts {
		origin := frameSeq + piece.Start
		g := a.datagram(d, piece)
		if g.placed && g.origin != origin {
			g = a.newDatagram(g.key)
		}
		early := g.early
		g.origin, g.placed, g.early = origin, true, nil
		for _, fragment := range early {
			a.acceptFragment(d, g, fragment.pieces, fragment.segment)
		}
	}
}

func (a *Assembler) datagram(d *direction, piece dissect.Piece) *datagram {
	key := datagramKey{d.stream, piece.Datagram}
	if g := a.fragments.datagrams[key]; g != nil {
		return g
	}
	return a.newDatagram(key)
}

func (a *Assembler) newDatagram(key datagramKey) *datagram {
	f := &a.fragments
	if f.datagrams == nil {
		f.datagrams = map[datagramKey]*datagram{}
	}
	g := &datagram{key: key, deadline: a.clock + a.patience, digests: map[uint32]uint64{}}
	f.datagrams[key], f.byAge = g, append(f.byAge, g)
	return g
}

// expire forgets old datagrams. What still waited in them becomes a gap.
func (f *fragments) expire(clock uint64) {
	for len(f.byAge) > 0 && f.byAge[0].deadline <= clock {
		if g := f.byAge[0]; f.datagrams[g.key] == g {
			delete(f.datagrams, g.key)
		}
		f.byAge[0], f.byAge = nil, f.byAge[1:]
	}
}
