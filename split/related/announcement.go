package related

import (
	"net/netip"
	"slices"
	"time"

	"github.com/capsplit/capsplit/internal/container"
	"github.com/capsplit/capsplit/pcapio"
	"github.com/capsplit/capsplit/pcapio/dissect"
)

const (
	// lifetime is how long an announcement waits for its connection. A telephone rings for less.
	lifetime = 5 * time.Minute
	// longestLifetime is the most that an address from DNS gets.
	longestLifetime = time.Hour
	// relayTime is the most that a proxy takes to pass an announcement on.
	relayTime = time.Second
	// maxAnnouncements is how many of the latest are sure to be kept. At most twice as many are.
	maxAnnouncements = 200_000
)

// A kind says what a child is to its parent. A later kind says more of a connection than an earlier one.
type kind uint8

const (
	lookedUp kind = iota
	icmpError
	media
	tftpTransfer
	ftpData
)

// protocol returns the IP protocol of the kind's connections, or 0 for any.
func (k kind) protocol() uint8 {
	switch k {
	case ftpData:
		return dissect.TCP
	case media, tftpTransfer:
		return dissect.UDP
	default:
		return 0
	}
}

// An endpoint is where a connection is expected. Its peer, port and protocol are zero if any will do.
type endpoint struct {
	addr, peer [16]byte
	port       uint16
	protocol   uint8
}

// An announcement says which parents expect a connection at an endpoint.
type announcement struct {
	at       pcapio.Time
	lifetime time.Duration
	// parents has the latest first. There are several if proxies have passed it on.
	parents [3]connectionID
	kind    kind
	// isWeak says that it counts only if nothing is announced for the connection's other end.
	isWeak bool
}

// isValidAt allows for clocks that run backwards a little.
func (a *announcement) isValidAt(now pcapio.Time) bool {
	age := now.Sub(a.at)
	return -lifetime <= age && age <= a.lifetime
}

// announcements has the latest announcement of each endpoint.
type announcements struct {
	byEndpoint container.Generations[endpoint, announcement]
	// ports is true at each port that has ever been announced, which spares most packets a lookup.
	ports [1 << 16]bool
	// dropped counts those that had to make room before they expired.
	dropped uint64
}

// find returns an announcement without parents if there is no valid one.
func (t *announcements) find(e endpoint, now pcapio.Time) announcement {
	if a, found := t.byEndpoint.Get(e); found && a.isValidAt(now) {
		return a
	}
	return announcement{}
}

func (t *announcements) add(e endpoint, a announcement) {
	if len(t.byEndpoint.Newer) >= maxAnnouncements {
		for _, old := range t.byEndpoint.Older {
			if old.isValidAt(a.at) {
				t.dropped++
			}
		}
		t.byEndpoint.Rotate()
	}
	t.byEndpoint.Set(e, a)
}

// announce says that the packet's connection expects another at an address and a port, from a
// peer or from anywhere if that is the zero Addr. It passes over an address or a port that is missing.
func (p *packet) announce(a announcement, addr netip.Addr, port uint16, peer netip.Addr) {
	if !addr.IsValid() || addr.IsUnspecified() || port == 0 {
		return
	}
	table, e := &p.finder.announcements, endpoint{addr.As16(), peer.As16(), port, a.kind.protocol()}
	a.at, a.lifetime, a.parents[0] = p.time, lifetime, p.id
	p.connection.announces = a.kind
	if a.kind == media {
		if before := table.find(e, p.time); before.kind == media && p.time.Sub(before.at) <= relayTime {
			copy(a.parents[1:], slices.DeleteFunc(before.parents[:], func(id connectionID) bool { return id == p.id }))
		}
	}
	table.add(e, a)
	table.ports[port] = true
}

// announceAddress says that the packet's receiver has looked up an address.
func (p *packet) announceAddress(addr netip.Addr, ttl time.Duration) {
	a := announcement{kind: lookedUp, at: p.time, lifetime: addressLifetime(ttl), parents: [3]connectionID{p.id}}
	p.finder.announcements.add(endpoint{addr: addr.As16(), peer: p.receiver().As16()}, a)
}
