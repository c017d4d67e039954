package dissect

import "encoding/binary"

// This file has the short cuts of masks and pseudonyms. Each gives the same
// bytes as the rewriter.

// isPlain reports whether a frame is of the commonest kind, which needs no walk:
// Ethernet with no check sequence, IP with no options, and a whole header of TCP,
// or of UDP that is no tunnel.
func isPlain(linkType uint16, frame []byte, tunnel Tunnel, l *Layers) bool {
	ipSize := uint32(ipv4Size)
	if l.Flow.Version == 6 {
		ipSize = ipv6Size
	}
	if linkType != linkEthernet || l.IP != ethernetSize || l.Transport != ethernetSize+ipSize || l.Fragment != 0 {
		return false
	}
	if trailer := frame[l.End:]; len(trailer) >= fcsSize && le32(trailer[len(trailer)-fcsSize:]) != 0 {
		return false
	}
	segment, size := frame[l.Transport:l.End], int(l.Payload-l.Transport)
	switch l.Flow.Protocol {
	case TCP:
		return size >= tcpSize && size == tcpHeaderSize(segment)
	case UDP:
		return size == udpSize && tunnel.inUDP(be16(segment), be16(segment[2:]), segment[udpSize:]) == none
	}
	return false
}

func (m *Masker) maskPlain(frame []byte, l *Layers) {
	fields, ip, segment := m.Fields, frame[ethernetSize:], frame[l.Transport:l.Payload]
	if fields&MaskMAC != 0 {
		clear(frame[:12])
	}
	if l.Flow.Version == 4 {
		fields.clear(MaskID, ip[4:6])
		fields.clear(MaskTTL, ip[8:9])
		fields.clear(ipv4ChecksumCovers|MaskChecksum, ip[10:12])
		fields.clear(MaskIP, ip[12:20])
	} else {
		(&rewriter{mask: fields}).ipv6(ip)
	}
	covers, checksum := udpChecksumCovers|MaskChecksum, udpChecksum
	if l.Flow.Protocol == TCP {
		covers, checksum = tcpChecksumCovers|MaskChecksum, tcpChecksum
		fields.clear(MaskSequence, segment[4:12])
		fields.clear(MaskWindow, segment[14:16])
		if len(segment) > tcpSize {
			(&rewriter{mask: fields &^ opaque}).tcpOptions(segment[tcpSize:])
		}
	}
	if payload := frame[l.Payload:l.End]; fields&MaskName != 0 && m.ZeroNames != nil && len(payload) > 0 &&
		m.ZeroNames(l.Flow.Protocol, be16(segment), be16(segment[2:]), payload) {
		covers |= MaskName
	}
	fields.clear(MaskPort, segment[:4])
	fields.clear(covers, segment[checksum:checksum+2])
}

func (f Fields) clear(kinds Fields, field []byte) {
	if f&kinds != 0 {
		clear(field)
	}
}

// pseudonymizePlain does nothing and reports false for a frame that needs the
// rewriter after all: one with rare TCP options, or no IP length. The flow
// must already have its pseudonyms.
func (p *Pseudonymizer) pseudonymizePlain(frame []byte, l *Layers) bool {
	ip, segment := frame[ethernetSize:], frame[l.Transport:l.Payload]
	c, at := checksum{protocol: sum(l.Flow.Protocol), zeroMeansNone: true}, udpChecksum
	if l.Flow.Protocol == TCP {
		if c.zeroMeansNone, at = false, tcpChecksum; len(segment) > tcpSize && !hasOnlyUsualOptions(segment[tcpSize:]) {
			return false
		}
	}
	var length uint16
	if l.Flow.Version == 4 {
		length = be16(ip[2:])
		c.addresses = sums{sum(be32(ip[12:])) + sum(be32(ip[16:])), sum(be32(l.Flow.Src[:])) + sum(be32(l.Flow.Dst[:]))}
		c.length = sum(length) - ipv4Size
	} else {
		length = be16(ip[4:])
		c.addresses = sums{sumOf(ip[8:ipv6Size]), sumOf(l.Flow.Src[:]) + sumOf(l.Flow.Dst[:])}
		c.length = sum(length)
	}
	if length == 0 {
		return false
	}
	c.covered = frame[l.Transport:min(len(frame), int(l.Transport)+int(c.length))]
	binary.BigEndian.PutUint16(segment[at:], c.corrected(be16(segment[at:]), 0))
	if l.Flow.Version == 4 {
		*(*[4]byte)(ip[12:]), *(*[4]byte)(ip[16:]) = [4]byte(l.Flow.Src[:]), [4]byte(l.Flow.Dst[:])
		header := checksum{covered: ip[:ipv4Size]}
		binary.BigEndian.PutUint16(ip[10:], header.corrected(be16(ip[10:]), c.addresses.change()))
	} else {
		*(*Addr)(ip[8:]), *(*Addr)(ip[24:]) = l.Flow.Src, l.Flow.Dst
	}
	p.Map.MAC(frame[:6])
	p.Map.MAC(frame[6:12])
	return true
}

// hasOnlyUsualOptions reports whether TCP options plainly hold no address and
// nothing opaque.
func hasOnlyUsualOptions(b []byte) bool {
	const paddedTimestamps = 0x0101080a
	if len(b) == 12 && be32(b) == paddedTimestamps {
		return true
	}
	option, rest := nextOption(b)
	for ; option != nil; option, rest = nextOption(rest) {
		if kind := option[0]; kind > optionSACK && kind != optionTimestamps || kind == optionSACKPermitted && len(option) > 2 {
			return false
		}
	}
	return sumOf(rest) == 0
}
