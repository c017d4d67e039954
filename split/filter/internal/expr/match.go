package expr

import (
	"encoding/binary"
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

const linkEthernet = 1

// A packet is what the tests read.
type packet struct {
	pcapio.Packet
	frame  []byte
	layers *dissect.Layers
	// outer is the outermost network header.
	outer header
	// cut is set if the frame ends before it says what outer is.
	cut bool
}

// A header is a network header, with the rest of the frame.
type header struct {
	family families
	bytes  []byte
}

// Match reports whether the expression keeps a packet, which layers describes.
func (n *Node) Match(record pcapio.Packet, layers *dissect.Layers) bool {
	p := packet{Packet: record, frame: record.Frame(), layers: layers}
	if layers.Flow.Version != 0 {
		p.outer = p.ipHeaderAt(layers.OuterIP)
	} else {
		link := p.link()
		p.outer, p.cut = header{familyOf(link.Type), p.frame[link.Network:]}, link.Cut
	}
	return n.test(&p) == yes
}

func (p *packet) link() (link dissect.Link) {
	link.Read(p.Interface.LinkType, p.frame)
	return link
}

func (p *packet) ipHeaderAt(start uint32) header {
	b := p.frame[start:]
	return header{familyOfVersion(b[0] >> 4), b}
}

func familyOfVersion(version uint8) families {
	if version == 4 {
		return ipv4
	}
	return ipv6
}

func (n *Node) test(p *packet) verdict {
	switch n.op {
	case allOf, anyOf:
		undecided := verdictOf(n.op == allOf)
		for _, part := range n.parts {
			if v := part.test(p); v != undecided {
				return v
			}
		}
		return undecided
	case not:
		v := n.parts[0].test(p)
		if v == rejected {
			return v
		}
		return verdictOf(v == no)
	case hasMAC:
		return n.testMAC(p)
	case hasTag, hasEtherType:
		return n.testLink(p)
	}
	if p.cut && (n.op != compares || len(n.comparison.needs) > 0) {
		return rejected
	}
	v := n.testHeader(p, &p.outer)
	if l := p.layers; v == no && (l.IP != l.OuterIP || l.Fragment&dissect.LaterFragment != 0) {
		return n.testSession(p)
	}
	return v
}

// testSession tests the IP header of a session that may be inside a tunnel.
func (n *Node) testSession(p *packet) verdict {
	flow := &p.layers.Flow
	own := (&dissect.Layers{Flow: *flow, OuterIP: p.layers.IP}).Hosts(p.frame)
	if own.Src == flow.Src && own.Dst == flow.Dst && own.Version == flow.Version {
		inner := p.ipHeaderAt(p.layers.IP)
		return n.testHeader(p, &inner)
	}
	// This is a later fragment of a tunnel. The header is in the first fragment,
	// and only its flow is known here.
	if n.families&familyOfVersion(flow.Version) == 0 {
		return no
	}
	switch n.op {
	case hasProtocol:
		return verdictOf(n.number == uint16(flow.Protocol))
	case hasAddress:
		return n.testEnds(n.testAddress(flow.Src[:], 0), n.testAddress(flow.Dst[:], 0))
	}
	return yes
}

func (n *Node) testHeader(p *packet, h *header) verdict {
	switch {
	case n.op == hasPort:
		return n.testPorts(h)
	case n.op == compares:
		return n.comparison.test(p, h)
	case n.families&h.family == 0:
		return no
	case n.op == hasProtocol:
		return h.carries(uint8(n.number))
	case n.op == hasAddress:
		src, dst := h.addressPlaces()
		return n.testEnds(n.testAddress(h.bytes, src), n.testAddress(h.bytes, dst))
	}
	return yes
}

// testEnds joins the verdicts on a source and a destination, as if the second
// were only read when the first leaves the answer open.
func (n *Node) testEnds(src, dst verdict) verdict {
	if n.ends == destination || n.ends == eitherEnd && src == no || n.ends == bothEnds && src == yes {
		return dst
	}
	return src
}

// Places in IP headers.
const (
	ipv4Fragment   = 6
	ipv4Protocol   = 9
	ipv6NextHeader = 6
	ipv6Size       = 40
)

func (h *header) addressPlaces() (src, dst int) {
	switch h.family {
	case ipv4:
		return 12, 16
	case ipv6:
		return 8, 24
	}
	return 14, 24
}

func (n *Node) testAddress(b []byte, at int) verdict {
	if at+len(n.address) <= len(b) {
		return verdictOf(equalUnder(n.mask, b[at:], n.address))
	}
	// An IPv6 address is read four bytes at a time, until some differ.
	if captured := (len(b) - at) &^ 3; n.families == ipv6 && captured > 0 && !equalUnder(n.mask[:captured], b[at:], n.address) {
		return no
	}
	return rejected
}

// equalUnder reports whether the start of b, in the bits of mask, is want.
func equalUnder(mask, b, want []byte) bool {
	for ; len(mask) >= 4; mask, b, want = mask[4:], b[4:], want[4:] {
		if binary.NativeEndian.Uint32(b)&binary.NativeEndian.Uint32(mask) != binary.NativeEndian.Uint32(want) {
			return false
		}
	}
	for i := range mask {
		if b[i]&mask[i] != want[i] {
			return false
		}
	}
	return true
}

func (h *header) byteIs(at int, want uint8) verdict {
	if at >= len(h.bytes) {
		return rejected
	}
	return verdictOf(h.bytes[at] == want)
}

// carries tests an IP header's protocol. Of IPv6's extensions, libpcap looks
// only past a fragment header that comes first.
func (h *header) carries(number uint8) verdict {
	const fragmentHeader = 44
	if h.family == ipv4 {
		return h.byteIs(ipv4Protocol, number)
	}
	v := h.byteIs(ipv6NextHeader, number)
	if v == no && h.bytes[ipv6NextHeader] == fragmentHeader {
		return h.byteIs(ipv6Size, number)
	}
	return v
}

// transport returns the protocol whose header directly follows an IP header,
// and where. The verdict is no if there is no such header.
func (h *header) transport() (number uint8, at int, v verdict) {
	switch b := h.bytes; {
	case h.family == ipv4 && len(b) > ipv4Protocol:
		isLaterFragment := binary.BigEndian.Uint16(b[ipv4Fragment:])&0x1fff != 0
		return b[ipv4Protocol], 4 * int(b[0]&0xf), verdictOf(!isLaterFragment)
	case h.family == ipv6 && len(b) > ipv6NextHeader:
		return b[ipv6NextHeader], ipv6Size, yes
	case h.family&(ipv4|ipv6) != 0:
		return 0, 0, rejected
	}
	return 0, 0, no
}

func (n *Node) testPorts(h *header) verdict {
	number, at, v := h.transport()
	switch {
	case v != yes:
		return v
	case !hasPorts(number) || n.number != 0 && n.number != uint16(number):
		return no
	}
	return n.testEnds(n.testPort(h.bytes, at), n.testPort(h.bytes, at+2))
}

func (n *Node) testPort(b []byte, at int) verdict {
	if at+2 > len(b) {
		return rejected
	}
	return verdictOf(n.spans(binary.BigEndian.Uint16(b[at:])))
}

func (n *Node) spans(number uint16) bool { return number-n.first <= n.last-n.first }

func (n *Node) testMAC(p *packet) verdict {
	if p.Interface.LinkType == linkEthernet {
		return n.testEnds(n.testAddress(p.frame, 6), n.testAddress(p.frame, 0))
	}
	src, dst, count := dissect.MACs(p.Interface.LinkType, p.frame)
	return n.testEnds(
		verdictOf(count >= 1 && equalUnder(n.mask, src[:], n.address)),
		verdictOf(count == 2 && equalUnder(n.mask, dst[:], n.address)))
}

func (n *Node) testLink(p *packet) verdict {
	link := p.link()
	switch tags := link.Tags(); {
	case n.op == hasEtherType && slices.Contains(link.Types(), n.number):
		return yes
	case n.op == hasTag && int(n.number) < len(tags):
		return verdictOf(n.spans(tags[n.number]))
	case link.Cut:
		return rejected
	}
	return no
}
