package expr

import (
	"slices"

	"github.com/capsplit/capsplit/pcapio"
	"github.com/capsplit/capsplit/pcapio/dissect"
)

// A verdict is the result of a test.
type verdict uint8

const (
	no verdict = iota
	yes
	// rejected ends the whole expression, whatever encloses the test. It comes
	// of reading past the captured bytes or dividing by zero.
	rejected
)

func verdictOf(holds bool) verdict {
	if holds {
		return yes
	}
	return no
}

const linkEthernet, ethernetSize = 1, 14

// A packet is what the tests read.
type packet struct {
	*pcapio.Packet
	layers *dissect.Layers
	// plain is set if the flow says all that the headers do, so that most tests
	// need not touch the frame.
	plain bool
}

// isPlain reports whether ports directly follow the only IP header.
func isPlain(l *dissect.Layers) bool {
	size := uint32(ipv4Size)
	if l.Flow.Version == 6 {
		size = ipv6Size
	}
	return l.Flow.Ports == dissect.RealPorts && l.Transport-l.OuterIP == size && l.IP == l.OuterIP && l.Fragment == 0
}

func (p *packet) readLink(link *dissect.Link) { link.Read(p.Interface.LinkType, p.Frame()) }

// outer returns the outermost network header. It reports false if the frame ends
// before it says what that is.
func (p *packet) outer() (header, bool) {
	if p.layers.Flow.Version != 0 {
		return p.ipHeaderAt(p.layers.OuterIP), true
	}
	var link dissect.Link
	p.readLink(&link)
	return header{familyOf(link.Type), p.Frame()[link.Network:]}, !link.Cut
}

func (p *packet) ipHeaderAt(start uint32) header {
	b := p.Frame()[start:]
	return header{familyOfVersion(b[0] >> 4), b}
}

func familyOfVersion(version uint8) families {
	if version == 4 {
		return ipv4
	}
	return ipv6
}

// testHeaders tries a leaf on the outermost network header, and then on the session's.
func (n *Node) testHeaders(p *packet) verdict {
	outer, known := p.outer()
	if !known && (n.op != compares || len(n.comparison.needs) > 0) {
		return rejected
	}
	l := p.layers
	v := n.testHeader(p, &outer)
	isOnlyHeader := l.IP == l.OuterIP && l.Fragment&dissect.LaterFragment == 0
	if v != no || isOnlyHeader {
		return v
	}
	// A later IPv6 fragment may name any protocol. That of its first fragment counts.
	if n.op == hasProtocol && isInnermost(uint8(n.number)) && n.number != uint16(l.Flow.Protocol) {
		return no
	}
	if inner := p.ipHeaderAt(l.IP); inner.hasHosts(&l.Flow) {
		return n.testHeader(p, &inner)
	}
	// This is a later fragment of a tunnel. The session's header is in the first
	// fragment, and only its flow is known here.
	if n.op == hasPort || n.op == compares {
		return no
	}
	return n.testFlow(&l.Flow)
}

// testFlow tries a leaf on the dissected flow, without reading the frame.
func (n *Node) testFlow(flow *dissect.Flow) verdict {
	switch {
	case n.op == hasPort:
		if n.number != 0 && n.number != uint16(flow.Protocol) {
			return no
		}
		return n.combineEnds(verdictOf(n.inRange(flow.SrcPort)), verdictOf(n.inRange(flow.DstPort)))
	case n.families&familyOfVersion(flow.Version) == 0:
		return no
	case n.op == hasProtocol:
		return verdictOf(n.number == uint16(flow.Protocol))
	case n.op == hasAddress:
		return n.combineEnds(n.testAddress(flow.Src[:], 0), n.testAddress(flow.Dst[:], 0))
	}
	return yes
}

func (n *Node) testMAC(p *packet) verdict {
	if p.Interface.LinkType == linkEthernet {
		return n.combineEnds(n.testAddress(p.Frame(), 6), n.testAddress(p.Frame(), 0))
	}
	src, dst, count := dissect.MACs(p.Interface.LinkType, p.Frame())
	return n.combineEnds(
		verdictOf(count >= 1 && equalMasked(n.mask, src[:], n.address)),
		verdictOf(count == 2 && equalMasked(n.mask, dst[:], n.address)))
}

// testLink tests a VLAN tag or an EtherType other than those of IP and ARP.
func (n *Node) testLink(p *packet) verdict {
	if p.layers.OuterIP == ethernetSize && p.Interface.LinkType == linkEthernet {
		return no // IP directly follows the Ethernet header
	}
	var link dissect.Link
	p.readLink(&link)
	switch tags := link.Tags(); {
	case n.op == hasEtherType && slices.Contains(link.Types(), n.number):
		return yes
	case n.op == hasTag && int(n.number) < len(tags):
		return verdictOf(n.inRange(tags[n.number]))
	case link.Cut:
		return rejected
	}
	return no
}
