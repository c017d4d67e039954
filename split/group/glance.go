package group

import (
	"math"

	"github.com/capsplit/capsplit/pcapio"
	"github.com/capsplit/capsplit/pcapio/dissect"
	"github.com/capsplit/capsplit/split/session"
)

// A Glancer finds the buckets of the commonest packets without dissecting them.
type Glancer struct{ bothWays uint64 }

// GlancerFor returns nil for a group whose keys need more than a glance.
func (g *Group) GlancerFor(tunnel dissect.Tunnel) *Glancer {
	switch {
	case g.options.keysNetworks() || tunnel.Depth() == dissect.TunnelInner:
	case g.kind == sessionKind:
		return &Glancer{bothWays: math.MaxUint64}
	case g.kind == flowKind:
		return &Glancer{}
	}
	return nil
}

// Keys sets the key of each packet's only bucket. A long key says that the packet must be dissected.
func (g *Glancer) Keys(packets []pcapio.Packet, keys []session.ShortKey) {
	keys = keys[:len(packets)]
	for i := range packets {
		if ends, protocol := dissect.FastFlow(packets[i].Interface.LinkType, packets[i].Frame()); ends != nil {
			keys[i] = session.ShortKeyOf(ends, protocol, g.bothWays)
		} else {
			keys[i] = session.LongKeyAt(0)
		}
	}
}
