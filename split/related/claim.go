package related

import (
	"net/netip"
	"slices"
	"time"

	"github.com/capsplit/capsplit/pcapio/dissect"
)

// callGap is the least silence between two calls on the same ports.
const callGap = time.Second

// claimByLookup links a new connection to its client's latest lookup of the server's address.
func (f *Finder) claimByLookup(p *packet) {
	client, server := p.sender().As16(), p.receiver().As16()
	a := f.announcements.find(endpoint{addr: server, peer: client}, p.time)
	// Unless TCP is seen from its SYN, the first packet may be the server's.
	if !a.exists() && p.flow.Protocol == dissect.TCP && p.layers.TCPFlags&dissect.ACK != 0 {
		a = f.announcements.find(endpoint{addr: client, peer: server}, p.time)
	}
	if a.exists() {
		f.link(a.parents[0], p, lookedUp)
	}
}

func (a *announcement) exists() bool { return a.parents[0] != none }

// claimByPort links a connection to those that have announced one of its ends. Any packet
// can do that, since a connection may be captured before its announcement.
func (f *Finder) claimByPort(p *packet) {
	isAnnounced := p.connection.isAnnounced()
	if p.flow.Protocol == dissect.TCP && (isAnnounced || p.layers.TCPFlags&(dissect.FIN|dissect.RST) != 0) {
		return
	}
	a, isAgreed := agree(
		f.announcedAt(p, p.receiver(), p.flow.DstPort, p.sender()),
		f.announcedAt(p, p.sender(), p.flow.SrcPort, p.receiver()),
	)
	// A server may use one port for all calls, so one end alone takes no media from its call.
	if !a.exists() || isAnnounced && (a.kind == media && !isAgreed || f.isLinked(a.parents[0], p.id)) {
		return
	}
	isAfterSilence := p.silence > lifetime || isAnnounced && p.silence > callGap
	if p.flow.Protocol == dissect.UDP && isAfterSilence && p.time.Sub(a.at) < p.silence {
		f.divide(p)
	}
	for _, parent := range a.parents {
		if parent != none && !f.isLinked(parent, p.id) {
			f.link(parent, p, a.kind)
		}
	}
}

// announcedAt returns the announcement for one end of a packet, if the packet fits it.
func (f *Finder) announcedAt(p *packet, addr netip.Addr, port uint16, peer netip.Addr) announcement {
	table := &f.announcements
	if !table.ports[port] {
		return announcement{}
	}
	anyPeer := endpoint{addr: addr.As16(), port: port, protocol: p.flow.Protocol}
	ownPeer := anyPeer
	ownPeer.peer = peer.As16()
	a := table.find(anyPeer, p.time)
	if !a.exists() {
		a = table.find(ownPeer, p.time)
	}
	switch {
	case !a.exists(), f.connection(a.parents[0]).session == p.connection.session:
		return announcement{}
	case a.kind == media && !mayBeMedia(p.flow), a.kind == tftpTransfer && !isTFTPTransfer(p.payload()):
		return announcement{}
	case a.kind == ftpData && p.layers.TCPFlags&dissect.SYN != 0: // each transfer has its own announcement
		table.byEndpoint.Delete(ownPeer)
	}
	return a
}

// mayBeMedia rules out the system ports, so that most UDP needs no search for the signalling of other hosts.
func mayBeMedia(flow *dissect.Flow) bool {
	return flow.Protocol == dissect.UDP && min(flow.SrcPort, flow.DstPort) >= 1024
}

// agree joins the announcements for the two ends of a connection, and reports whether they
// have a parent in common. If not, an offer and its answer may have come in different sessions.
func agree(a, b announcement) (_ announcement, isAgreed bool) {
	if !a.exists() || b.exists() && b.at.Compare(a.at) > 0 {
		a, b = b, a
	}
	if !b.exists() {
		return a, false
	}
	isOther := func(id connectionID) bool { return id == none || !slices.Contains(b.parents[:], id) }
	switch common := a; {
	case len(slices.DeleteFunc(common.parents[:], isOther)) > 0:
		return common, true
	case a.isWeak:
		return b, false
	case !b.isWeak && a.kind == b.kind:
		a.parents = [3]connectionID{a.parents[0], b.parents[0], a.parents[1]}
	}
	return a, false
}
