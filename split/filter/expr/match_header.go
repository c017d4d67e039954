package expr

import (
	"bytes"
	"encoding/binary"

	"github.com/capsplit/capsplit/pcapio/dissect"
)

// A header is a network header, with the rest of the frame.
type header struct {
	family families
	bytes  []byte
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
		return h.testProtocol(uint8(n.number))
	case n.op == hasAddress:
		src, dst := h.addressOffsets()
		return n.combineEnds(n.testAddress(h.bytes, src), n.testAddress(h.bytes, dst))
	}
	return yes
}

// combineEnds joins the verdicts on a source and a destination, as if the second
// were only read when the first leaves the answer open.
func (n *Node) combineEnds(src, dst verdict) verdict {
	if n.ends == destination || n.ends == eitherEnd && src == no || n.ends == bothEnds && src == yes {
		return dst
	}
	return src
}

// Offsets and sizes in IP headers.
const (
	ipv4Fragment   = 6
	ipv4Protocol   = 9
	ipv4Size       = 20
	ipv6NextHeader = 6
	ipv6Size       = 40
)

func (h *header) addressOffsets() (src, dst int) {
	switch h.family {
	case ipv4:
		return 12, 16
	case ipv6:
		return 8, 24
	}
	return 14, 24 // ARP for IPv4 over Ethernet
}

// testAddress tests the address at an offset in b.
func (n *Node) testAddress(b []byte, at int) verdict {
	if at+len(n.address) <= len(b) {
		return verdictOf(equalMasked(n.mask, b[at:], n.address))
	}
	// libpcap reads an IPv6 address four bytes at a time, and stops when they differ.
	captured := (len(b) - at) &^ 3
	if n.families == ipv6 && captured > 0 && !equalMasked(n.mask[:captured], b[at:], n.address) {
		return no
	}
	return rejected
}

// equalMasked reports whether the start of b, in the bits of mask, is want.
func equalMasked(mask, b, want []byte) bool {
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

// testProtocol tests an IP header's protocol. Of IPv6's extensions, libpcap looks
// only past a fragment header that comes first.
func (h *header) testProtocol(number uint8) verdict {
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
	return n.combineEnds(n.testPort(h.bytes, at), n.testPort(h.bytes, at+2))
}

func (n *Node) testPort(b []byte, at int) verdict {
	if at+2 > len(b) {
		return rejected
	}
	return verdictOf(n.inRange(binary.BigEndian.Uint16(b[at:])))
}

func (n *Node) inRange(number uint16) bool { return number-n.first <= n.last-n.first }

// hasHosts reports whether a whole IP header has the addresses of a flow.
func (h *header) hasHosts(flow *dissect.Flow) bool {
	src, dst := h.addressOffsets()
	size := dst - src
	return h.family == familyOfVersion(flow.Version) &&
		bytes.Equal(h.bytes[src:][:size], flow.Src[:size]) && bytes.Equal(h.bytes[dst:][:size], flow.Dst[:size])
}
