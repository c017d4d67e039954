package session

import (
	"github.com/cespare/xxhash/v2"

	"github.com/capsplit/capsplit/pcapio/dissect"
)

// A sender is what a packet shows, besides its sequence number, of the connection that it belongs to.
type sender struct {
	network network
	// seconds is the low bits of the packet's time.
	seconds uint16
	// ack is valid if hasAck.
	ack    uint32
	hasAck bool
}

// A network is a hash of a packet's interface, VLANs and VNI. One connection may be seen on
// several networks, and one network may have several connections with the same ends.
type network uint16

func networkOf(b *Batch, mark *Mark) network {
	layers := &b.Layers[mark.Packet]
	tags := uint64(layers.VLAN[0])<<12 | uint64(layers.VLAN[1])
	path := tags<<40 | uint64(layers.VNI)<<16 | uint64(uint16(b.Packets[mark.Packet].Interface.Index))
	return network(mix(path, goldenRatio))
}

func senderOf(b *Batch, mark *Mark, header dissect.TCPHeader) sender {
	return sender{network: networkOf(b, mark), seconds: uint16(mark.Seconds), ack: header.Ack, hasAck: header.Has(dissect.ACK)}
}

// An opening is a hash of the first bytes of a stream. It tells a copy of the stream from
// another with the same sequence numbers. The zero value has seen none.
type opening struct {
	length uint8
	hash   [2]uint8
}

// maxOpening is less than any path's segment size, so a copy that was segmented anew has the same opening.
const maxOpening = 255

func openingOf(data []byte) opening {
	data = data[:min(len(data), maxOpening)]
	hash := xxhash.Sum64(data)
	return opening{uint8(len(data)), [2]uint8{uint8(hash), uint8(hash >> 8)}}
}

// isContradictedBy reports whether a stream that begins with this segment is another one.
func (o opening) isContradictedBy(s segment) bool {
	if o.length == 0 || s.length == 0 {
		return false
	}
	if len(s.data) < int(o.length) {
		return s.length < uint32(o.length) // otherwise it was snapped, and cannot be compared
	}
	return openingOf(s.data[:o.length]) != o
}
