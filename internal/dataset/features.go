package dataset

import (
	"encoding/binary"
	"math"

	"github.com/capsplit/capsplit/internal/report"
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
		return float64(s.packet.WireLength())
	case flagsFeature:
		return float64(s.layers.TCPFlags)
	}
	if header := s.packet.Frame()[s.layers.Transport:s.layers.Payload]; s.layers.Flow.Protocol == dissect.TCP && len(header) >= 16 {
		return float64(binary.BigEndian.Uint16(header[14:]))
	}
	return 0
}

// payloadSize returns how long a TCP or UDP payload was on the wire, even if the capture has cut it off.
func payloadSize(packet *pcapio.Packet, l *dissect.Layers) int {
	frame, wire := packet.Frame(), int(packet.WireLength())
	if int(l.End) < len(frame) || wire <= len(frame) {
		return int(l.End - l.Payload)
	}
	start, end := int(l.Payload), wire
	// With segmentation offload, the IP header's length is 0 or too large.
	if ip := frame[l.IP:]; len(ip) >= 6 {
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
	switch header := frame[l.Transport:]; {
	case l.Fragment&dissect.LaterFragment != 0:
	case l.Flow.Protocol == dissect.UDP:
		start = int(l.Transport) + 8
	case len(header) > 12:
		start = int(l.Transport) + max(int(header[12]>>4)*4, 20)
	default:
		start = int(l.Transport) + 20
	}
	return max(end-start, 0)
}

// statistics returns the values in a row of the model stats.
func statistics() []report.Statistic {
	return append([]report.Statistic{
		{Name: "client_packets", Of: func(r *report.Row) float64 { return float64(r.ToServer.Packets) }},
		{Name: "client_bytes", Of: func(r *report.Row) float64 { return float64(r.ToServer.Bytes) }},
		{Name: "server_packets", Of: func(r *report.Row) float64 { return float64(r.ToClient.Packets) }},
		{Name: "server_bytes", Of: func(r *report.Row) float64 { return float64(r.ToClient.Bytes) }},
	}, report.Statistics()...)
}

// appendFloat writes 0 for a statistic without samples, since most estimators refuse NaN.
func appendFloat(dst []byte, value float64) []byte {
	if math.IsNaN(value) {
		value = 0
	}
	return binary.LittleEndian.AppendUint32(dst, math.Float32bits(float32(value)))
}
