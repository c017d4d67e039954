package edit

import (
	"github.com/capsplit/capsplit/internal/container"
	"github.com/capsplit/capsplit/pcapio/dissect"
	"github.com/capsplit/capsplit/split/names"
)

// streamsPerGeneration bounds the memory of a name mask to about 20 MiB. A direction
// is forgotten after one to two times as many others have sent, and is then masked
// like one whose start was not captured.
const streamsPerGeneration = 1 << 15

// A direction is one way of a TCP connection, on one network.
type direction struct {
	flow dissect.Flow
	vlan [2]uint16
	vni  uint32
}

// A nameMask zeroes the names in payloads. It must see them in the capture's order. It
// has its own table of directions, since it also masks the inner layers of tunnels,
// which the session tracker does not follow.
type nameMask struct {
	// layers describes the frame that is being masked.
	layers  *dissect.Layers
	streams container.Generations[direction, *names.StreamMask]
}

func (n *nameMask) zero(p dissect.Payload) (found bool) {
	ports := names.Ports{p.Flow.SrcPort, p.Flow.DstPort}
	switch {
	case p.Flow.Protocol != dissect.TCP:
		return names.ZeroInDatagram(ports, p.Bytes)
	case !p.SYN && len(p.Bytes) == 0:
		return false
	}
	stream := n.stream(direction{p.Flow, n.layers.VLAN, n.layers.VNI})
	if p.SYN {
		p.Sequence++
		stream.Open(p.Sequence)
	}
	return len(p.Bytes) > 0 && stream.Zero(ports, p.Sequence, p.Bytes)
}

func (n *nameMask) stream(key direction) *names.StreamMask {
	stream := n.streams.Newer[key]
	if stream != nil {
		return stream
	}
	stream = n.streams.Older[key]
	if stream == nil {
		stream = new(names.StreamMask)
	}
	if len(n.streams.Newer) == streamsPerGeneration {
		n.streams.Rotate()
	}
	n.streams.Set(key, stream)
	return stream
}
