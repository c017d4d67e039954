package session

import (
	"cmp"
	"slices"

	"github.com/capsplit/capsplit/pcapio/dissect"
)

// A DatagramJoiner puts fragmented UDP datagrams together. It is for one goroutine.
type DatagramJoiner struct {
	tunnel       dissect.Tunnel
	budget, used int
	open         map[joinKey]*joining
	byAge        []*joining

	pieces  []dissect.Piece
	payload []byte
}

type joinKey struct {
	row      Row
	datagram dissect.Datagram
}

type joining struct {
	key   joinKey
	parts []joinPart // by offset
	// payloadAt is where the UDP payload begins, and size is 0 until the last fragment is seen.
	payloadAt, size uint32
	held            int
}

type joinPart struct {
	offset uint32
	data   []byte
}

// NewDatagramJoiner returns a Joiner for the sessions of one shard. It forgets the oldest
// unfinished datagrams when they take more than budget bytes.
func NewDatagramJoiner(tunnel dissect.Tunnel, budget int) *DatagramJoiner {
	return &DatagramJoiner{tunnel: tunnel, budget: budget, open: map[joinKey]*joining{}}
}

// Payload returns a UDP packet's payload, valid until the next call. For a fragment
// it returns the whole payload if that is the last to arrive. If not, it returns the
// fragment's own share, and begins says whether the payload begins with that.
func (j *DatagramJoiner) Payload(w *Batch, mark *Mark) (payload []byte, begins bool) {
	packet, layers := &w.Packets[mark.Packet], &w.Layers[mark.Packet]
	frame := packet.Frame()
	payload, begins = frame[layers.Payload:layers.End], layers.Fragment&dissect.LaterFragment == 0
	if layers.Fragment == 0 {
		return payload, true
	}
	j.pieces = dissect.AppendPieces(j.pieces[:0], packet.Interface.LinkType, frame, j.tunnel)
	if len(j.pieces) != 1 || j.pieces[0].Start > layers.Payload {
		return payload, begins
	}
	piece := &j.pieces[0]
	g := j.add(joinKey{mark.Row, piece.Datagram}, piece, frame[piece.Start:layers.End])
	if begins {
		g.payloadAt = layers.Payload - piece.Start
	}
	if !g.isWhole() {
		return payload, begins
	}
	j.payload = j.payload[:0]
	for _, part := range g.parts {
		j.payload = append(j.payload, part.data[min(len(part.data), len(j.payload)-int(part.offset)):]...)
	}
	j.forget(g)
	return j.payload[min(int(g.payloadAt), len(j.payload)):], true
}

const joiningCost, maxJoinParts = 192, 256

func (j *DatagramJoiner) add(key joinKey, piece *dissect.Piece, data []byte) *joining {
	for len(j.byAge) > 0 && (j.used > j.budget || j.byAge[0].parts == nil) {
		j.forget(j.byAge[0])
		j.byAge[0], j.byAge, j.used = nil, j.byAge[1:], j.used-joiningCost
	}
	g := j.open[key]
	if g == nil {
		g = &joining{key: key}
		j.open[key], j.byAge, j.used = g, append(j.byAge, g), j.used+joiningCost
	}
	at, repeated := slices.BinarySearchFunc(g.parts, piece.Offset, func(p joinPart, offset uint32) int { return cmp.Compare(p.offset, offset) })
	if !repeated && len(g.parts) < maxJoinParts {
		g.parts = slices.Insert(g.parts, at, joinPart{piece.Offset, slices.Clone(data)})
		g.held, j.used = g.held+len(data)+packetCost, j.used+len(data)+packetCost
	}
	if !piece.More {
		g.size = piece.Offset + piece.Length
	}
	return g
}

func (j *DatagramJoiner) forget(g *joining) {
	if g.parts != nil {
		delete(j.open, g.key)
		j.used, g.parts = j.used-g.held, nil
	}
}

func (g *joining) isWhole() bool {
	var end uint32
	for _, part := range g.parts {
		if part.offset > end {
			return false
		}
		end = max(end, part.offset+uint32(len(part.data)))
	}
	return g.size > 0 && end >= g.size
}
