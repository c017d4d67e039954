package session

import (
	"slices"

	"github.com/cespare/xxhash/v2"

	"github.com/capsplit/capsplit/pcapio/dissect"
)

// A fragmentedSegment says where a fragmented IP datagram lies in its TCP stream. The
// datagram is never put together. Once its first fragment has given its sequence number,
// each later fragment is a segment of its own, so a lost one costs only its own bytes.
type fragmentedSegment struct {
	deadline uint64
	// origin is the sequence number that offset 0 of the datagram would have. It is valid if hasOrigin.
	origin    uint32
	hasOrigin bool
	// hashes of the fragments, by offset, tell a duplicate from an identification that is used again.
	hashes map[uint32]uint64
	early  []earlyFragment
}

// An earlyFragment came before the first fragment of its datagram.
type earlyFragment struct {
	segment
	pieces []dissect.Piece
}

// addLaterFragment takes the data of a packet that has no TCP header. Pieces are its
// fragmented IP headers, outermost first.
func (a *Assembler) addLaterFragment(d *direction, pieces []dissect.Piece, data []byte) {
	if len(pieces) == 0 || pieces[len(pieces)-1].Offset == 0 {
		return // its IP header has been cut off
	}
	own := pieces[len(pieces)-1]
	s := segment{data: data[:min(uint32(len(data)), own.Length)], length: own.Length}
	if len(pieces) > 1 { // the rest is in the tunnel's later fragments
		s.length = uint32(len(s.data))
	}
	key, hash := DatagramKey{own.Datagram, d.stream}, xxhash.Sum64(s.data)
	datagram := a.datagrams.Find(key)
	if datagram == nil {
		datagram = a.beginDatagram(key)
	} else if earlier, found := datagram.hashes[own.Offset]; found {
		if earlier == hash {
			return
		}
		datagram = a.beginDatagram(key)
	}
	datagram.hashes[own.Offset] = hash
	if datagram.hasOrigin {
		a.acceptFragment(d, datagram.origin, pieces, s)
		return
	}
	s.data = slices.Clone(s.data)
	datagram.early = append(datagram.early, earlyFragment{s, slices.Clone(pieces)})
}

// acceptFragment takes a later fragment of the datagram with this origin. The frame may
// also hold the first fragments of tunnels around it.
func (a *Assembler) acceptFragment(d *direction, origin uint32, pieces []dissect.Piece, s segment) {
	last := len(pieces) - 1
	seq := origin + pieces[last].Offset
	a.accept(d, seq, s)
	a.addFirstFragments(d, pieces[:last], seq-pieces[last].Start)
}

// addFirstFragments sets the origins of the datagrams that a frame begins. The frame's
// first byte would have the sequence number frameSeq if it were all payload.
func (a *Assembler) addFirstFragments(d *direction, firsts []dissect.Piece, frameSeq uint32) {
	for _, piece := range firsts {
		key, origin := DatagramKey{piece.Datagram, d.stream}, frameSeq+piece.Start
		datagram := a.datagrams.Find(key)
		if datagram == nil || datagram.hasOrigin && datagram.origin != origin {
			datagram = a.beginDatagram(key)
		}
		datagram.origin, datagram.hasOrigin = origin, true
		early := datagram.early
		datagram.early = nil
		for _, fragment := range early {
			a.acceptFragment(d, origin, fragment.pieces, fragment.segment)
		}
	}
}

func (a *Assembler) beginDatagram(key DatagramKey) *fragmentedSegment {
	return a.datagrams.Begin(key, fragmentedSegment{deadline: a.clock + a.holdLimit, hashes: map[uint32]uint64{}})
}
