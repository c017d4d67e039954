package index

import (
	"github.com/capsplit/capsplit/index/column"
	"github.com/capsplit/capsplit/pcapio"
	"github.com/capsplit/capsplit/pcapio/dissect"
)

// TunnelTraffic counts the packets that have an IP header inside a tunnel. Each packet is
// judged by its own bytes, so the totals of parts add up to those of the whole.
type TunnelTraffic struct {
	All Traffic
	// Hidden is the part whose innermost header lies beyond the depth that was dissected.
	Hidden Traffic
}

// Add adds more traffic to t.
func (t *TunnelTraffic) Add(more TunnelTraffic) {
	t.All.Add(more.All)
	t.Hidden.Add(more.Hidden)
}

// count takes a packet with a length on the wire, for which hidesFlow has given hidden.
func (t *TunnelTraffic) count(wire uint32, layers *dissect.Layers, hidden bool) {
	if hidden || layers.IP != layers.OuterIP {
		t.All.Add(Traffic{1, uint64(wire)})
	}
	if hidden {
		t.Hidden.Add(Traffic{1, uint64(wire)})
	}
}

// hidesFlow reports whether a packet has an IP header further in than its layers, which
// were dissected to a depth. If so, inner is set to the innermost layers.
func hidesFlow(packet *pcapio.Packet, layers *dissect.Layers, depth dissect.Tunnel, inner *dissect.Layers) bool {
	innermost := depth.Innermost()
	switch {
	case depth.Depth() == dissect.TunnelInner:
		return false
	case depth.Depth() == dissect.TunnelOuter:
		innermost = dissect.TunnelInner
	case !layers.MayCarryTunnel(packet.Frame(), depth):
		return false
	}
	dissect.Dissect(packet.Interface.LinkType, packet.Frame(), innermost, inner)
	return inner.IP != layers.IP
}

func (t *TunnelTraffic) append(page []byte) []byte {
	return column.AppendNumbers(page, t.All.Packets, t.All.Bytes, t.Hidden.Packets, t.Hidden.Bytes)
}

func (t *TunnelTraffic) read(in *column.FieldReader) {
	t.All = Traffic{in.Number(), in.Number()}
	t.Hidden = Traffic{in.Number(), in.Number()}
}
