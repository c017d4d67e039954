package session

import (
	"encoding/binary"

	"github.com/capsplit/capsplit/pcapio"
	"github.com/capsplit/capsplit/pcapio/dissect"
)

// A segment is a stretch of one direction's bytes.
type segment struct {
	data []byte
	// length is the size on the wire, which is more than len(data) if the packet was snapped.
	length uint32
	fin    bool
}

// add takes one packet of a direction.
func (a *Assembler) add(b *Batch, mark *Mark) {
	stream, packet, layers := Stream{mark.Ref(), mark.FromServer}, &b.Packets[mark.Packet], &b.Layers[mark.Packet]
	if layers.Flow.Protocol != dissect.TCP || !layers.Flow.IsSession() {
		return
	}
	frame := packet.Frame()
	header, hasHeader := dissect.ReadTCP(frame, layers)
	later := layers.Fragment&dissect.LaterFragment != 0
	if !hasHeader && !later {
		return
	}
	from := senderOf(b, mark, header)
	if header.Has(dissect.RST) { // what it carries is a diagnostic, not a part of the stream
		if first := a.firstOf(stream); first.isOn(from.network) && !first.overlapped {
			first.closed = true
		}
		return
	}
	s := segment{data: frame[layers.Payload:layers.End]}
	if layers.Fragment != 0 {
		a.pieces = dissect.AppendPieces(a.pieces[:0], packet.Interface.LinkType, frame, a.options.Tunnel)
	}
	if later {
		a.addLaterFragment(stream, networksOf(packet, a.pieces), s.data)
		return
	}
	payload := uint64(layers.Transport) + uint64(header.Length)
	end := wireEnd(*packet, layers)
	if payload > end {
		return
	}
	s.length = uint32(end - payload)
	s.data = s.data[:min(uint32(len(s.data)), s.length)]
	s.fin = header.Has(dissect.FIN) && layers.Fragment == 0
	if header.Has(dissect.SYN) {
		a.acceptIn(a.routeSYN(stream, header.DataSeq(), from), header.DataSeq(), s, from)
	} else {
		a.accept(stream, header.DataSeq(), s, from)
	}
	if layers.Fragment != 0 {
		a.addFirstFragments(stream, networksOf(packet, a.pieces), header.DataSeq()-uint32(payload), from)
	}
}

// wireEnd returns what layers.End would be if the frame had not been snapped.
func wireEnd(packet pcapio.Packet, layers *dissect.Layers) uint64 {
	const ipv4Length, ipv6Length, ipv6Header = 2, 4, 40
	frame, onWire := packet.Frame(), uint64(packet.WireLength())
	if int(layers.End) < len(frame) || onWire <= uint64(len(frame)) {
		return uint64(layers.End)
	}
	lengthAt, start := layers.IP+ipv4Length, layers.IP
	if layers.Flow.Version == 6 {
		lengthAt, start = layers.IP+ipv6Length, layers.IP+ipv6Header
	}
	length := binary.BigEndian.Uint16(frame[lengthAt:])
	if length == 0 { // segmentation offload
		return min(onWire, uint64(layers.End)+maxReordering)
	}
	return min(onWire, uint64(start)+uint64(length))
}
