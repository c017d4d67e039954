package session

import (
	"cmp"
	"slices"

	"github.com/capsplit/capsplit/pcapio/dissect"
)

const (
	// datagramCost is what each datagram counts towards a joiner's budget, besides its fragments.
	datagramCost = 192
	// maxFragments is how many fragments of one datagram are held.
	maxFragments = 256
)

// A DatagramJoiner reassembles fragmented UDP datagrams. It is for one goroutine.
type DatagramJoiner struct {
	tunnel    dissect.Tunnel
	datagrams DatagramTable[partialDatagram]
	// begun counts all datagrams so far, and heldBytes is the cost of the fragments that are held.
	begun             uint64
	budget, heldBytes int

	// These are reused from call to call.
	pieces  []dissect.Piece
	payload []byte
}

// A partialDatagram is the fragments of a datagram that have come so far.
type partialDatagram struct {
	number    uint64
	fragments []heldFragment // in order of offset
	// payloadAt is where the UDP payload begins.
	payloadAt uint32
	// size is 0 until the last fragment has come.
	size      uint32
	heldBytes int
}

type heldFragment struct {
	offset uint32
	data   []byte
}

// NewDatagramJoiner returns a joiner for the sessions of one shard. It forgets the oldest
// incomplete datagrams when they take more than budget bytes.
func NewDatagramJoiner(tunnel dissect.Tunnel, budget int) *DatagramJoiner {
	return &DatagramJoiner{tunnel: tunnel, budget: budget}
}

// Payload returns a UDP packet's payload, which is valid until the next call. For the
// fragment that completes a datagram, that is the whole payload. For any other fragment
// it is the fragment's own share, and isStart says whether the payload begins with it.
func (j *DatagramJoiner) Payload(b *Batch, mark *Mark) (payload []byte, isStart bool) {
	packet, layers := &b.Packets[mark.Packet], &b.Layers[mark.Packet]
	frame := packet.Frame()
	payload = frame[layers.Payload:layers.End]
	if layers.Fragment == 0 {
		return payload, true
	}
	isStart = layers.Fragment&dissect.LaterFragment == 0
	j.pieces = dissect.AppendPieces(j.pieces[:0], packet.Interface.LinkType, frame, j.tunnel)
	if len(j.pieces) != 1 || j.pieces[0].Start > layers.Payload {
		return payload, isStart
	}
	piece := &j.pieces[0]
	key := DatagramKey{piece.Datagram, Stream{Ref: mark.Ref()}}
	datagram := j.add(key, piece, frame[piece.Start:layers.End])
	if isStart {
		datagram.payloadAt = layers.Payload - piece.Start
	}
	if !datagram.isComplete() {
		return payload, isStart
	}
	j.payload = datagram.join(j.payload)
	payload = j.payload[min(int(datagram.payloadAt), len(j.payload)):]
	j.heldBytes -= datagram.heldBytes
	j.datagrams.Delete(key)
	return payload, true
}

// add holds a copy of a fragment's data, and returns its datagram.
func (j *DatagramJoiner) add(key DatagramKey, piece *dissect.Piece, data []byte) *partialDatagram {
	j.keepToBudget()
	datagram := j.datagrams.Find(key)
	if datagram == nil {
		datagram = j.datagrams.Begin(key, partialDatagram{number: j.begun})
		j.begun++
	}
	at, repeated := slices.BinarySearchFunc(datagram.fragments, piece.Offset, func(f heldFragment, offset uint32) int {
		return cmp.Compare(f.offset, offset)
	})
	if !repeated && len(datagram.fragments) < maxFragments {
		datagram.fragments = slices.Insert(datagram.fragments, at, heldFragment{piece.Offset, slices.Clone(data)})
		datagram.heldBytes += len(data) + packetCost
		j.heldBytes += len(data) + packetCost
	}
	if !piece.More {
		datagram.size = piece.Offset + piece.Length
	}
	return datagram
}

// keepToBudget forgets the oldest datagrams. It charges for every datagram since the
// oldest, complete or not, so that one that never completes does not stay for ever.
func (j *DatagramJoiner) keepToBudget() {
	j.datagrams.ExpireWhile(func(oldest *partialDatagram) bool {
		if j.heldBytes+int(j.begun-oldest.number)*datagramCost <= j.budget {
			return false
		}
		j.heldBytes -= oldest.heldBytes
		return true
	})
}

func (d *partialDatagram) isComplete() bool {
	var end uint32
	for _, f := range d.fragments {
		if f.offset > end {
			return false
		}
		end = max(end, f.offset+uint32(len(f.data)))
	}
	return d.size > 0 && end >= d.size
}

// join overwrites buffer with a complete datagram. Where fragments overlap, the one
// with the lower offset wins.
func (d *partialDatagram) join(buffer []byte) []byte {
	buffer = buffer[:0]
	for _, f := range d.fragments {
		overlap := min(len(f.data), len(buffer)-int(f.offset))
		buffer = append(buffer, f.data[overlap:]...)
	}
	return buffer
}
