package dataset

import (
	"encoding/binary"
	"math"

	"github.com/capsplit/capsplit/pcapio"
	"github.com/capsplit/capsplit/pcapio/dissect"
	"github.com/capsplit/capsplit/split/session"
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
		return float64(session.PayloadSize(s.packet, s.layers))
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

// appendFloat writes 0 for a statistic without samples, since most estimators refuse NaN.
func appendFloat(dst []byte, value float64) []byte {
	if math.IsNaN(value) {
		value = 0
	}
	return binary.LittleEndian.AppendUint32(dst, math.Float32bits(float32(value)))
}
