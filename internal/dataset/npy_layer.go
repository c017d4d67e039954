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

// ParseLayer returns the layer with this name, in any letter case.
func ParseLayer(name string) (Layer, error) {
	for layer := range layerCount {
		if strings.EqualFold(name, layer.String()) {
			return layer, nil
		}
	}
	return 0, fmt.Errorf("unknown layer %q: use frame, ip, transport or payload", name)
}

// in returns the frame from this layer on, or nothing if it has no such layer.
func (l Layer) in(frame []byte, layers *dissect.Layers) span {
	switch {
	case l == Frame:
		return span{0, uint32(len(frame))}
	case layers.Flow.Version == 0:
		return span{}
	case l == IP:
		return span{min(layers.IP, layers.End), layers.End}
	case l == Transport:
		return span{layers.Transport, layers.End}
	case layers.Flow.IsSession():
		return span{layers.Payload, layers.End}
	}
	return span{}
}
