package dataset

import (
	"fmt"
	"strings"

	"github.com/capsplit/capsplit/pcapio/dissect"
)

// A Layer says where each packet starts in a row.
type Layer uint8

// The layers. All but Frame end where the IP packet does, without padding, and
// in a tunnel they are those of the session. Only TCP and UDP have a Payload.
const (
	Frame Layer = iota
	IP
	Transport
	Payload
	layerCount
)

// String returns the layer's name.
func (l Layer) String() string {
	return [layerCount]string{"frame", "ip", "transport", "payload"}[l]
}

// parseLayer returns the layer with this name, in any letter case.
func parseLayer(name string) (Layer, error) {
	for layer := range layerCount {
		if strings.EqualFold(name, layer.String()) {
			return layer, nil
		}
	}
	return 0, fmt.Errorf("unknown layer %q: use frame, ip, transport or payload", name)
}

// in returns the part of a frame from this layer on, or an empty one if it has no such layer.
func (l Layer) in(frame []byte, layers *dissect.Layers) byteRange {
	switch {
	case l == Frame:
		return byteRange{0, uint32(len(frame))}
	case layers.Flow.Version == 0:
		return byteRange{}
	case l == IP:
		return byteRange{min(layers.IP, layers.End), layers.End}
	case l == Transport:
		return byteRange{layers.Transport, layers.End}
	case layers.Flow.IsSession():
		return byteRange{layers.Payload, layers.End}
	}
	return byteRange{}
}

// A byteRange is a part of a frame.
type byteRange struct{ start, end uint32 }

func (s byteRange) length() int { return int(s.end - s.start) }

// first returns up to n bytes at the start of s.
func (s byteRange) first(n uint64) byteRange {
	return byteRange{s.start, s.start + uint32(min(n, uint64(s.length())))}
}

// after returns s without its first n bytes.
func (s byteRange) after(n uint64) byteRange { return byteRange{s.first(n).end, s.end} }
