package dataset

import (
	"encoding/binary"
	"math"

	"github.com/capsplit/capsplit/pcapio"
	"github.com/capsplit/capsplit/pcapio/dissect"
)

// A feature is a number that describes one packet.
type feature uint8

const (
	sizeFeature feature = iota
	directionFeature
	gapFeature
	lengthFeature
	flagsFeature
	windowFeature
)

// featureNames returns the values of --features, in the order of the constants.
func featureNames() []string {
	return []string{"size", "direction", "gap", "length", "flags", "window"}
}

// A sessionPacket is a packet with what its session knows of it.
type sessionPacket struct {
	packet     *pcapio.Packet
	layers     *dissect.Layers
	fromServer bool
	// length is that of the frame on the wire.
	length uint32
	// gap is the seconds since the packet before it in the row.
	gap float64
}

func (f feature) of(s *sessionPacket) float64 {
	switch f {
	case sizeFeature:
		return float64(payloadSize(s.packet, s.layers))
	case directionFeature:
		if s.fromServer {
			return -1
		}
		return 1
	case gapFeature:
		return s.gap * 1000
	case lengthFeature:
		return float64(s.length)
	case flagsFeature:
		return float64(s.layers.TCPFlags)
	}
	if header := s.packet.Frame()[s.layers.Transport:s.layers.Payload]; s.layers.Flow.Protocol == dissect.TCP && len(header) >= 16 {
		return float64(binary.BigEndian.Uint16(header[14:]))
	}
	return 0
}

// isCut reports whether the capture has cut off the end of a packet's IP datagram.
func isCut(packet *pcapio.Packet, l *dissect.Layers) bool {
	captured := len(packet.Frame())
	return int(l.End) >= captured && int(packet.WireLength()) > captured
}

// endOnWire returns where in the frame a packet ended, even if the capture has cut it off.
func endOnWire(packet *pcapio.Packet, l *dissect.Layers) int {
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

// payloadSize returns how long a payload was on the wire. Outside TCP and UDP, that is all after the IP header.
func payloadSize(packet *pcapio.Packet, l *dissect.Layers) int {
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
	return max(endOnWire(packet, l)-start, 0)
}

// appendFloat writes 0 for a statistic without samples, since most estimators refuse NaN.
func appendFloat(dst []byte, value float64) []byte {
	if math.IsNaN(value) {
		value = 0
	}
	return binary.LittleEndian.AppendUint32(dst, math.Float32bits(float32(value)))
}
