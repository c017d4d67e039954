package group

import (
	"math"

	"github.com/capsplit/capsplit/pcapio"
	"github.com/capsplit/capsplit/pcapio/dissect"
	"github.com/capsplit/capsplit/split/session"
)

// A FastPath finds the buckets of the packets that take the dissector's fast path,
// without filling in their Layers.
type FastPath struct {
	// bothWays is all ones to key by session, and 0 to key by flow.
	bothWays uint64
	// sameKey gives every packet the same key, without a look at it.
	sameKey bool
}

// FastPathFor returns nil if the group's keys need more than addresses and ports, or the
// tunnel depth rules out the fast path. AnyKey says that the keys need not be the group's
// own, since all packets go to one file.
func (g *Group) FastPathFor(tunnel dissect.Tunnel, anyKey bool) *FastPath {
	switch _, isSole := g.Sole(); {
	case anyKey && isSole && !g.options.Compat:
		return &FastPath{sameKey: true}
	case g.options.extendsKeys() || tunnel.Depth() == dissect.TunnelInner:
	case g.kind == sessionKind:
		return &FastPath{bothWays: math.MaxUint64}
	case g.kind == flowKind:
		return &FastPath{}
	}
	return nil
}

// Keys sets the key of each packet's only bucket. A packet that must be dissected gets a
// long key.
func (g *FastPath) Keys(packets []pcapio.Packet, keys []session.ShortKey) {
	keys = keys[:len(packets)]
	if g.sameKey {
		clear(keys)
		return
	}
	for i := range packets {
		if ends, protocol := dissect.FastFlow(packets[i].Interface.LinkType, packets[i].Frame()); ends != nil {
			keys[i] = session.ShortKeyOf(ends, protocol, g.bothWays)
		} else {
			keys[i] = session.LongKeyAt(0)
		}
	}
}
