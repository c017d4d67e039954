package report

import (
	"cmp"
	"hash/maphash"
	"iter"
	"net/netip"

	"github.com/capsplit/capsplit/index"
	"github.com/capsplit/capsplit/internal/container"
	"github.com/capsplit/capsplit/pcapio/dissect"
	"github.com/capsplit/capsplit/split/names"
)

// A Conversation is what an overview needs of a session. An index has all of it.
type Conversation struct {
	// Flow has the client as its source.
	Flow dissect.Flow
	Exchange
	App names.App
}

// An Exchange is what the two ends of a session sent.
type Exchange struct {
	index.Traffic
	// TCPFlags has every flag that was set in some packet.
	TCPFlags   uint8
	ServerSent bool
}

// Conversations yields sessions, and ends after an error. It can be run many times.
type Conversations = iter.Seq2[*Conversation, error]

// Count counts the sessions, and ranks their protocols, apps, services and talkers.
// A session counts for both its ends.
func (o *Overview) Count(conversations Conversations) error {
	protocols, apps, services := map[string]amount{}, map[names.App]amount{}, map[service]amount{}
	o.sessions, o.unanswered = 0, map[uint8]uint64{}
	for c, err := range conversations {
		if err != nil {
			return err
		}
		o.sessions++
		if c.isUnanswered() {
			o.unanswered[c.Flow.Protocol]++
		}
		protocol := protocolName(&c.Flow)
		protocols[protocol] = protocols[protocol].plus(c.Traffic)
		if c.App != names.NoApp {
			apps[c.App] = apps[c.App].plus(c.Traffic)
		}
		if c.Flow.Ports == dissect.RealPorts {
			s := service{c.Flow.DstPort, c.Flow.Protocol, c.App}
			services[s] = services[s].plus(c.Traffic)
		}
	}
	o.protocols = rank(o, protocols, func(name string) share { return share{name: name} })
	o.apps = rank(o, apps, func(app names.App) share { return share{name: app.String()} })
	o.services = rank(o, services, func(s service) share { return share{name: s.String(), service: s} })
	return cmp.Or(o.services.err, o.countTalkers(conversations))
}

// rank puts amounts in order of bytes. describe gives each its name.
func rank[K comparable](o *Overview, amounts map[K]amount, describe func(K) share) *ranking {
	r := newRanking(largestFirst, o.Scratch)
	for key, a := range amounts {
		s := describe(key)
		s.amount = a
		r.add(&s)
	}
	return r
}

// A host is an address without the pointer of netip.Addr, which the garbage collector would scan.
type host struct {
	addr    dissect.Addr
	version uint8
}

func (h *host) address() netip.Addr {
	return (&dissect.Flow{Src: h.addr, Version: h.version}).SrcAddr()
}

// countTalkers takes a part of the addresses at a time if there may be many, since
// a table of them all could be larger than that of the sessions.
func (o *Overview) countTalkers(conversations Conversations) error {
	const sessionsForAPart, maxParts = 1_000_000, 4
	parts := min(1+o.sessions/sessionsForAPart, maxParts)
	seed := maphash.MakeSeed()
	o.talkers = newRanking(largestFirst, o.Scratch)
	for part := range parts {
		var hosts container.Table[host, amount]
		count := func(h host, c *Conversation) {
			if hash := maphash.Comparable(seed, h); hash>>32%parts == part {
				id, _ := hosts.Insert(&h, uint32(hash))
				*hosts.Value(id) = hosts.Value(id).plus(c.Traffic)
			}
		}
		for c, err := range conversations {
			if err != nil {
				return err
			}
			if c.Flow.Version != 0 {
				count(host{c.Flow.Src, c.Flow.Version}, c)
			}
			if c.Flow.Src != c.Flow.Dst {
				count(host{c.Flow.Dst, c.Flow.Version}, c)
			}
		}
		var talker share
		for id := range hosts.All() {
			// Formatting an address is most of the cost, so those that cannot rank are skipped.
			talker = share{amount: *hosts.Value(id)}
			if o.talkers.mayKeep(&talker) {
				talker.name = hosts.Key(id).address().String()
				o.talkers.add(&talker)
			}
		}
	}
	return o.talkers.err
}
