package session

import (
	"github.com/capsplit/capsplit/pcapio/dissect"
)

// A DatagramJoiner gives the payloads of UDP datagrams, also of fragmented ones. It is for one goroutine.
type DatagramJoiner struct {
	tunnel    dissect.Tunnel
	fragments Defragmenter
	// pieces is reused from call to call.
	pieces []dissect.Piece
}

// NewDatagramJoiner returns a joiner for the sessions of one shard. It forgets the oldest
// incomplete datagrams when they take more than budget bytes.
func NewDatagramJoiner(tunnel dissect.Tunnel, budget int) *DatagramJoiner {
	return &DatagramJoiner{tunnel: tunnel, fragments: Defragmenter{Budget: budget}}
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
	key := DatagramKey{Datagram: piece.Datagram, Stream: Stream{Ref: mark.Ref()}}
	whole, complete := j.fragments.Add(key, &Fragment{
		Packet: packet, Number: b.Number(int(mark.Packet)), Frame: frame, Piece: piece, Head: frame[piece.Start:layers.Payload],
	})
	if !complete || len(whole.Data) < int(whole.Length) {
		return payload, isStart
	}
	return whole.Data[min(len(whole.Head), len(whole.Data)):], true
}
