package report

import (
	"cmp"
	"hash/maphash"
	"iter"
	"net/netip"
	"slices"
	"strconv"
	"strings"

	"github.com/capsplit/capsplit/index"
	"github.com/capsplit/capsplit/internal/container"
	"github.com/capsplit/capsplit/pcapio/dissect"
)

// rankingSize is how many rows each of an overview's rankings has.
const rankingSize = 8

// An Overview is what info shows about one input.
type Overview struct {
	Name string
	// Size is that of the file as stored, or -1 for a stream.
	Size int64
	// Compression is empty for a plain capture.
	Compression      string
	Archive, Indexed bool
	// Selected says that the rest describes only the selected packets.
	Selected bool
	Summary  *index.Summary
	// Duplicates is nil if they were not counted, as when an index answers.
	Duplicates *uint64
	// Damage says what is wrong with the capture's end, and Remarks what an archive knows of its source.
	Damage  string
	Remarks []string

	sessions                            uint64
	protocols, services, talkers, names []share
	// nameCount counts distinct names, and named the sessions that have any.
	nameCount, named uint64
	// commonDomain is a domain that most names are under, if there is one, and
	// underCommon counts those names.
	commonDomain string
	underCommon  uint64
}

// A Conversation is what an overview needs of a session.
type Conversation struct {
	// Flow has the client as its source.
	Flow dissect.Flow
	index.Traffic
}

// Conversations yields sessions, and ends after an error. It can be run many times.
type Conversations = iter.Seq2[*Conversation, error]

// An amount is the traffic of some sessions.
type amount struct {
	sessions uint64
	index.Traffic
}

func (a amount) plus(c *Conversation) amount {
	return amount{a.sessions + 1, index.Traffic{Packets: a.Packets + c.Packets, Bytes: a.Bytes + c.Bytes}}
}

// A share is the amount of one protocol, service, address or name.
type share struct {
	name string
	amount
	serverPort // of a service
}

type serverPort struct {
	port     uint16
	protocol uint8
}

func (e serverPort) String() string {
	return strings.TrimSpace(dissect.ProtocolName(e.protocol) + " " + strconv.Itoa(int(e.port)) + " " + dissect.ServiceName(e.port, e.protocol))
}

func largestFirst(a, b *share) int {
	return cmp.Or(cmp.Compare(b.Bytes, a.Bytes), cmp.Compare(a.name, b.name))
}

func commonestFirst(a, b *share) int {
	return cmp.Or(cmp.Compare(b.sessions, a.sessions), largestFirst(a, b))
}

// rank returns the largest amounts in order. describe gives each its name.
func rank[K comparable](amounts map[K]amount, describe func(K) share) []share {
	best := topN[share]{count: rankingSize, compare: largestFirst}
	for key, a := range amounts {
		s := describe(key)
		s.amount = a
		best.offer(&s)
	}
	return best.take()
}

// Count finds the largest protocols, services and talkers. A session counts for both its ends.
func (o *Overview) Count(conversations Conversations) error {
	protocols, services := map[string]amount{}, map[serverPort]amount{}
	o.sessions = 0
	for c, err := range conversations {
		if err != nil {
			return err
		}
		o.sessions++
		protocol := protocolName(&c.Flow)
		protocols[protocol] = protocols[protocol].plus(c)
		if c.Flow.Ports == dissect.RealPorts {
			service := serverPort{c.Flow.DstPort, c.Flow.Protocol}
			services[service] = services[service].plus(c)
		}
	}
	o.protocols = rank(protocols, func(name string) share { return share{name: name} })
	o.services = rank(services, func(e serverPort) share { return share{name: e.String(), serverPort: e} })
	return o.countTalkers(conversations)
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
	best := topN[share]{count: rankingSize, compare: largestFirst}
	for part := range parts {
		var hosts container.Table[host, amount]
		count := func(h host, c *Conversation) {
			if hash := maphash.Comparable(seed, h); hash>>32%parts == part {
				id, _ := hosts.Insert(&h, uint32(hash))
				*hosts.Value(id) = hosts.Value(id).plus(c)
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
		for id := range hosts.All() {
			// Formatting an address is most of the cost, so those that cannot rank are skipped.
			a := hosts.Value(id)
			if !best.full || a.Bytes >= best.values[rankingSize-1].Bytes {
				best.offer(&share{name: hosts.Key(id).address().String(), amount: *a})
			}
		}
	}
	o.talkers = slices.Clone(best.take())
	return nil
}

func (o *Overview) format() string {
	if o.Summary.Pcapng {
		return "pcapng"
	}
	return "pcap"
}

// seconds returns the time from the earliest packet to the latest.
func (o *Overview) seconds() float64 { return secondsBetween(o.Summary.First, o.Summary.Last) }
