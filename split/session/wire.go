package session

import (
	"encoding/binary"

	"github.com/capsplit/capsplit/pcapio"
	"github.com/capsplit/capsplit/pcapio/dissect"
)

// isCut reports whether the capture has cut off the end of a packet's IP datagram.
func isCut(packet *pcapio.Packet, l *dissect.Layers) bool {
	captured := len(packet.Frame())
	return int(l.End) >= captured && int(packet.WireLength()) > captured
}

// EndOnWire returns where in the frame a packet ended, even if the capture has cut it off.
func EndOnWire(packet *pcapio.Packet, l *dissect.Layers) int {
	if !isCut(packet, l) {
		return int(l.End)
	}
	end := int(packet.WireLength())
	// With segmentation offload, the IP header's length is 0 or too large.
	if ip := packet.Frame()[l.IP:]; len(ip) >= 6 {
		claimed := int(binary.BigEndian.Uint16(ip[2:]))
		if ip[0]>>4 == 6 {
			claimed = int(binary.BigEndian.Uint16(ip[4:]))
			if claimed > 0 {
				claimed += 40
			}
		}
		if claimed > 0 {
			end = min(end, int(l.IP)+claimed)
		}
	}
	return end
}

// PayloadSize returns how long a payload was on the wire. Outside TCP and UDP, that is all after the IP header.
func PayloadSize(packet *pcapio.Packet, l *dissect.Layers) int {
	if !isCut(packet, l) {
		return int(l.End - l.Payload)
	}
	start := int(l.Payload)
	switch header := packet.Frame()[l.Transport:]; {
	case l.Fragment&dissect.LaterFragment != 0 || !l.Flow.IsSession():
	case l.Flow.Protocol == dissect.UDP:
		start = int(l.Transport) + 8
	case len(header) > 12:
		start = int(l.Transport) + max(int(header[12]>>4)*4, 20)
	default:
		start = int(l.Transport) + 20
	}
	return max(EndOnWire(packet, l)-start, 0)
}
