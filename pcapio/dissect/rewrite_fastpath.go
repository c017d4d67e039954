package dissect

import "encoding/binary"

// This file is the fast path of masks and pseudonyms. It works from the offsets that
// Dissect has found, and gives the same bytes as the rewriter.

// canRewriteFast reports whether a dissected frame can be rewritten without the walker.
// It must be untagged Ethernet with no trailer but zeros, IP without options, and a
// whole header of TCP, or of UDP that is no tunnel.
func canRewriteFast(linkType uint16, frame []byte, tunnel Tunnel, l *Layers) bool {
	ipSize := uint32(ipv4Size)
	if l.Flow.Version == 6 {
		ipSize = ipv6Size
	}
	if linkType != linkEthernet || l.IP != ethernetSize || l.Transport != ethernetSize+ipSize || l.Fragment != 0 {
		return false
	}
	if int(l.End) < len(frame) && sumOf(frame[l.End:]) != 0 {
		return false
	}
	segment := frame[l.Transport:l.End]
	size := int(l.Payload - l.Transport)
	switch l.Flow.Protocol {
	case TCP:
		return size >= tcpSize && size == tcpHeaderSize(segment)
	case UDP:
		return size == udpSize && tunnel.inUDP(be16(segment), be16(segment[2:]), segment[udpSize:]) == none
	}
	return false
}

// mayHideAddresses reports whether a frame on the fast path has rare TCP options or an
// unknown tunnel, either of which may hold an address.
func mayHideAddresses(frame []byte, l *Layers) bool {
	if l.Flow.Protocol == UDP {
		_, found := findNetworkHeader(frame[l.Payload:l.End])
		return found != none
	}
	options := frame[l.Transport+tcpSize : l.Payload]
	return len(options) > 0 && !hasOnlyUsualOptions(options)
}

// maskFast masks a frame that passed canRewriteFast. It changes nothing and returns
// false if the frame needs the rewriter after all.
func (m *Masker) maskFast(frame []byte, l *Layers) bool {
	fields := m.Fields
	ip := frame[ethernetSize:]
	segment := frame[l.Transport:l.Payload]
	if fields.Identifies() && mayHideAddresses(frame, l) {
		return false
	}
	if l.Flow.Version == 6 && fields&MaskMAC != 0 && (holdsMAC(ip[8:24]) || holdsMAC(ip[24:ipv6Size])) {
		return false
	}
	var covers Fields
	if fields&MaskName != 0 && m.ZeroNames != nil && m.ZeroNames(payloadOf(l.Hosts(frame), l.Flow.Protocol, segment, frame[l.Payload:l.End])) {
		covers = MaskName
	}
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
	covers |= udpChecksumCovers | MaskChecksum
	checksum := udpChecksum
	if l.Flow.Protocol == TCP {
		covers |= tcpChecksumCovers
		checksum = tcpChecksum
		fields.clear(MaskSequence, segment[4:12])
		fields.clear(MaskWindow, segment[14:16])
		if len(segment) > tcpSize {
			(&rewriter{mask: fields &^ opaque}).tcpOptions(segment[tcpSize:])
		}
	}
	fields.clear(MaskPort, segment[:4])
	fields.clear(covers, segment[checksum:checksum+2])
	return true
}

func (f Fields) clear(kinds Fields, field []byte) {
	if f&kinds != 0 {
		clear(field)
	}
}

// pseudonymizeFast rewrites a frame that passed canRewriteFast, and whose flow already
// has its pseudonyms. It changes nothing and returns false if the frame needs the
// rewriter after all: it may hide addresses, or has no IP length.
func (p *Pseudonymizer) pseudonymizeFast(frame []byte, l *Layers) bool {
	ip := frame[ethernetSize:]
	segment := frame[l.Transport:l.Payload]
	at := udpChecksum
	if mayHideAddresses(frame, l) {
		return false
	}
	if l.Flow.Protocol == TCP {
		at = tcpChecksum
	}
	var addresses sumChange
	var length sum
	if l.Flow.Version == 4 {
		if be16(ip[2:]) == 0 {
			return false
		}
		src, dst := be32(l.Flow.Src[:]), be32(l.Flow.Dst[:])
		addresses = sumChange{sum(be32(ip[12:])) + sum(be32(ip[16:])), sum(src) + sum(dst)}
		length = sum(be16(ip[2:])) - ipv4Size
		// All zeros or all ones is a checksum left to the card, unless it happens to be right.
		old := be16(ip[10:])
		if old != 0 && old != modulus || (sum(be32(ip))+sum(be32(ip[4:]))+sum(be32(ip[8:]))+addresses.before)%modulus == 0 {
			binary.BigEndian.PutUint16(ip[10:], correctForAddresses(old, addresses))
		}
		binary.BigEndian.PutUint64(ip[12:], uint64(src)<<32|uint64(dst))
	} else {
		length = sum(be16(ip[4:]))
		if length == 0 {
			return false
		}
		addresses = sumChange{sumOf(ip[8:ipv6Size]), sumOf(l.Flow.Src[:]) + sumOf(l.Flow.Dst[:])}
		*(*Addr)(ip[8:]), *(*Addr)(ip[24:]) = l.Flow.Src, l.Flow.Dst
	}
	old := be16(segment[at:])
	protocol := sum(l.Flow.Protocol)
	next := correctForAddresses(old, addresses)
	switch covered := part(frame, int(l.Transport), int(length)); {
	case old == 0:
		if protocol == UDP || (sumOf(covered)+addresses.before+protocol+length)%modulus != 0 {
			next = 0
		}
	case next == 0 || looksOffloaded(old, addresses.before+protocol, length):
		c := checksum{covered: covered, addresses: addresses, protocol: protocol, length: length, zeroMeansNone: protocol == UDP}
		next = c.corrected(old, 0)
	}
	binary.BigEndian.PutUint16(segment[at:], next)
	p.Pseudonyms.macPair((*[12]byte)(frame))
	return true
}

// correctForAddresses corrects a real checksum, under which only two addresses have
// changed.
func correctForAddresses(old uint16, addresses sumChange) uint16 {
	const enough = modulus << 20 // to keep the difference above zero
	return uint16((enough + sum(old) + addresses.before - addresses.after) % modulus)
}

// hasOnlyUsualOptions reports whether all TCP options are of known kinds and sizes, and
// so hold no address.
func hasOnlyUsualOptions(b []byte) bool {
	const paddedTimestamps = 0x0101080a
	if len(b) == 12 && be32(b) == paddedTimestamps {
		return true
	}
	option, rest := nextOption(b)
	for ; option != nil; option, rest = nextOption(rest) {
		switch kind := option[0]; {
		case kind > optionSACK && kind != optionTimestamps,
			kind == optionSACKPermitted && len(option) > 2,
			kind < optionSACKPermitted && len(option) > smallestAddress:
			return false
		}
	}
	return sumOf(rest) == 0
}
