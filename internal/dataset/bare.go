package dataset

import (
	"encoding/binary"

	"github.com/capsplit/capsplit/pcapio"
	"github.com/capsplit/capsplit/pcapio/dissect"
	"github.com/capsplit/capsplit/split/session"
)

// A model could tell classes apart by how they were captured: by the link type, tags, tunnels,
// padding or trailers. So under --mask shortcuts a row sees each packet bare: the session's IP
// packet behind an Ethernet header without addresses. Offsets then mean what they do on Ethernet.

const ethernetSize = 14

// A bareFrame is scratch space for one bare packet.
type bareFrame struct {
	frame  []byte
	layers dissect.Layers
}

// of returns the bare form of a frame, which is valid until the next call. Without IP it is empty.
func (b *bareFrame) of(frame []byte, l *dissect.Layers) ([]byte, *dissect.Layers) {
	b.layers = dissect.Layers{Flow: l.Flow}
	if l.Flow.Version == 0 {
		return nil, &b.layers
	}
	const addressesSize, typeIPv4, typeIPv6 = 12, 0x0800, 0x86dd
	etherType, start := uint16(typeIPv4), min(l.IP, l.End)
	if l.Flow.Version == 6 {
		etherType = typeIPv6
	}
	b.frame = append(b.frame[:0], make([]byte, addressesSize)...)
	b.frame = append(binary.BigEndian.AppendUint16(b.frame, etherType), frame[start:l.End]...)
	moved := func(offset uint32) uint32 { return offset - start + ethernetSize }
	b.layers.IP, b.layers.Transport, b.layers.Payload, b.layers.End = ethernetSize, moved(l.Transport), moved(l.Payload), moved(l.End)
	return b.frame, &b.layers
}

// bareLength returns the length that a bare packet would have had on the wire.
func bareLength(packet *pcapio.Packet, l *dissect.Layers) uint32 {
	return uint32(ethernetSize + max(session.EndOnWire(packet, l)-int(l.IP), 0))
}
