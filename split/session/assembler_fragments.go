package session

import (
	"slices"

	"github.com/cespare/xxhash/v2"

	"github.com/capsplit/capsplit/pcapio"
	"github.com/capsplit/capsplit/pcapio/dissect"
)

// A fragmentedSegment says where a fragmented IP datagram lies in its TCP stream. The
// datagram is never put together. Once its first fragment has given its sequence number,
// each later fragment is a segment of its own, so a lost one costs only its own bytes.
type fragmentedSegment struct {
	deadline uint64
	network  fragmentNetwork
	// origin is the sequence number that offset 0 of the datagram would have. It and
	// from, which is that of the first fragment, are valid if hasOrigin.
	origin    uint32
	from      sender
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

// networksOf adds the packet's interface to the networks of its pieces, and returns them.
func networksOf(packet *pcapio.Packet, pieces []dissect.Piece) []dissect.Piece {
	for i := range pieces {
		pieces[i].Network = uint32(networkOfFragment(packet, &pieces[i]))
	}
	return pieces
}

// addLaterFragment takes the data of a packet that has no TCP header. Pieces are its
// fragmented IP headers, outermost first.
func (a *Assembler) addLaterFragment(stream Stream, pieces []dissect.Piece, data []byte) {
	if len(pieces) == 0 || pieces[len(pieces)-1].Offset == 0 {
		return // its IP header has been cut off
	}
	own := &pieces[len(pieces)-1]
	s := segment{data: data[:min(uint32(len(data)), own.Length)], length: own.Length}
	if len(pieces) > 1 { // the rest is in the tunnel's later fragments
		s.length = uint32(len(s.data))
	}
	hash := xxhash.Sum64(s.data)
	datagram := a.datagramOf(stream, own, func(held *fragmentedSegment) bool {
		earlier, found := held.hashes[own.Offset]
		return found && earlier != hash
	})
	if _, repeated := datagram.hashes[own.Offset]; repeated {
		return
	}
	datagram.hashes[own.Offset] = hash
	if datagram.hasOrigin {
		a.acceptFragment(stream, datagram.origin, datagram.from, pieces, s)
		return
	}
	s.data = slices.Clone(s.data)
	datagram.early = append(datagram.early, earlyFragment{s, slices.Clone(pieces)})
}

// acceptFragment takes a later fragment of the datagram with this origin. The frame may
// also hold the first fragments of tunnels around it.
func (a *Assembler) acceptFragment(stream Stream, origin uint32, from sender, pieces []dissect.Piece, s segment) {
	last := len(pieces) - 1
	seq := origin + pieces[last].Offset
	a.accept(stream, seq, s, from)
	a.addFirstFragments(stream, pieces[:last], seq-pieces[last].Start, from)
}

// addFirstFragments sets the origins of the datagrams that a frame begins. The frame's
// first byte would have the sequence number frameSeq if it were all payload.
func (a *Assembler) addFirstFragments(stream Stream, firsts []dissect.Piece, frameSeq uint32, from sender) {
	for i := range firsts {
		origin := frameSeq + firsts[i].Start
		datagram := a.datagramOf(stream, &firsts[i], func(held *fragmentedSegment) bool { return held.hasOrigin && held.origin != origin })
		if !datagram.hasOrigin {
			datagram.origin, datagram.from, datagram.hasOrigin = origin, from, true
		}
		early := datagram.early
		datagram.early = nil
		for _, fragment := range early {
			a.acceptFragment(stream, origin, from, fragment.pieces, fragment.segment)
		}
	}
}

// datagramOf returns the datagram that a piece belongs to. One that the piece contradicts is
// of another network, or its identification is used again.
func (a *Assembler) datagramOf(stream Stream, piece *dissect.Piece, contradicts func(held *fragmentedSegment) bool) *fragmentedSegment {
	network := fragmentNetwork(piece.Network)
	datagram, key := a.datagrams.findOn(DatagramKey{Datagram: piece.Datagram, Stream: stream}, network)
	if datagram != nil && !contradicts(datagram) {
		return datagram
	}
	if datagram != nil && datagram.network != network {
		key = key.on(network)
	}
	return a.datagrams.Begin(key, fragmentedSegment{deadline: a.clock + a.holdLimit, network: network, hashes: map[uint32]uint64{}})
}
