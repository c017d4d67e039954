package dissect

import (
	"encoding/binary"
	"hash/crc32"
)

// A Decapsulated is a frame that has been taken out of its tunnels.
type Decapsulated struct {
	Frame      []byte
	WireLength uint32
}

// Decapsulate builds in buffer the innermost frame of all tunnels. It reports false if
// there is no tunnel, or if the link type cannot hold what it carries. It does not enter
// an IP fragment. Only the added ports of tunnel matter, and not its depth.
//
// The result has the link type of the frame, since a capture may have only one. On
// Ethernet, an inner Ethernet frame stays as it is, and any other packet gets the nearest
// addresses and VLAN tags around it. On other links, it gets the frame's own link header.
func Decapsulate(buffer []byte, linkType uint16, frame []byte, wireLength uint32, tunnel Tunnel) (_ Decapsulated, ok bool) {
	var w walker
	var own, inner carried
	w.begin(linkType, frame, Tunnel{innerDepth, tunnel.added})
	hasSwitchTag := w.switchLink != plainLink
	if !w.nextCarried(&own) {
		return Decapsulated{}, false
	}
	hasFCS := w.hasFCS
	for c := own; w.nextCarried(&c); ok = true {
		inner = c
	}
	if !ok {
		return Decapsulated{}, false
	}
	start, end := inner.packet.start, inner.packet.limit
	switch isEthernet := own.ethernet.kind != none && !hasSwitchTag; {
	case isEthernet && inner.ethernet.kind != none:
		buffer = append(buffer[:0], frame[:own.ethernet.start]...)
		start, end = inner.ethernet.start, inner.ethernet.limit
		// The mirroring switch has added Cisco's timestamp, and few tools can read past it.
		const ciscoTimeSize = 8
		if tag := start + len(inner.addresses) + len(inner.tags); tag+ciscoTimeSize < end && be16(frame[tag:]) == typeCiscoTime {
			buffer, start = append(buffer, frame[start:tag]...), tag+ciscoTimeSize
		}
	case isEthernet:
		buffer = append(buffer[:0], frame[:own.ethernet.start]...)
		buffer = append(append(buffer, inner.addresses[:]...), inner.tags...)
		buffer = binary.BigEndian.AppendUint16(buffer, inner.etherType)
	default:
		buffer = append(buffer[:0], frame[:own.packet.start]...)
		if inner.ethernet.kind != none && own.setEtherType(buffer, be16(frame[inner.ethernet.start+12:])) {
			start, end = inner.ethernet.start+ethernetSize, inner.ethernet.limit // with its tags
		} else if inner.packet.kind == none || !own.setProtocol(buffer, inner.etherType) {
			return Decapsulated{}, false
		}
	}
	linkEnd := len(buffer)
	buffer = append(buffer, frame[start:end]...)
	missing := 0
	if end == len(frame) {
		missing = int(max(min(inner.declaredEnd, int64(wireLength))-int64(end), 0))
	}
	if hasFCS {
		buffer, missing = appendFCS(linkType, buffer, missing)
	}
	setLinkLengths(linkType, buffer, linkEnd, missing)
	return Decapsulated{buffer, uint32(len(buffer) + missing)}, true
}

// setEtherType puts a type into a copy of the link headers, if they have a field for one.
func (c *carried) setEtherType(link []byte, etherType uint16) bool {
	field := part(link, max(len(link)-2, 0), 2)
	if c.last.kind == cooked2 {
		field = link[c.last.start:]
	}
	if etherType <= maxEthernetLength || len(field) < 2 || be16(field) != c.etherType || c.last.kind == loopback {
		return false
	}
	binary.BigEndian.PutUint16(field, etherType)
	return true
}

// setProtocol makes a copy of the link headers announce another type of packet, if they can.
func (c *carried) setProtocol(link []byte, etherType uint16) bool {
	if etherType == c.etherType || c.setEtherType(link, etherType) {
		return true
	}
	if etherType == typeARP {
		return false
	}
	byVersion := func(v4, v6 uint8) uint8 {
		if etherType == typeIPv4 {
			return v4
		}
		return v6
	}
	const familyIPv4, familyLinuxIPv6, familyBSDIPv6 = 2, 10, 24
	switch last := link[c.last.start:]; c.last.kind {
	case none, mpls: // the packet's own version tells
	case ppp:
		last[len(last)-1] = byVersion(0x21, 0x57)
	case frameRelay:
		last[len(last)-1] = byVersion(nlpidIPv4, nlpidIPv6)
	case pflog:
		last[1] = byVersion(familyIPv4, familyBSDIPv6)
	case nflog:
		last[0] = byVersion(familyIPv4, familyLinuxIPv6)
		if at, size := nflogAttribute(last, nflogPacketHeader); size >= 2 && be16(last[at:]) != 0 {
			binary.BigEndian.PutUint16(last[at:], etherType)
		}
	case loopback:
		at := 3
		if last[0] != 0 { // little-endian
			at = 0
		}
		clear(last)
		last[at] = byVersion(familyIPv4, familyBSDIPv6)
	default:
		return false
	}
	return true
}

// appendFCS ends an 802.11 frame with the check sequence that its radio header announces.
// If bytes are missing from the frame, the check sequence is one more of those.
func appendFCS(linkType uint16, frame []byte, missing int) (_ []byte, nowMissing int) {
	if missing > 0 {
		return frame, missing + fcsSize
	}
	var w walker
	link := w.stepToLink(linkType, frame)
	return binary.LittleEndian.AppendUint32(frame, crc32.ChecksumIEEE(frame[link.start:])), 0
}

// setLinkLengths corrects the lengths in the link headers before linkEnd, after what follows
// them has been replaced. So many bytes of that were not captured.
func setLinkLengths(linkType uint16, frame []byte, linkEnd, missing int) {
	const erfRecordLength, pppoeLength, pppoeSize = 10, 4, 6
	var w walker
	put := func(field []byte, length int) { binary.BigEndian.PutUint16(field, uint16(length)) }
	for w.begin(linkType, frame, TunnelOuter); w.next != none && w.at < linkEnd; {
		h := w.step()
		w.end = len(frame) // the old length may be too short
		switch b := frame[h.start:]; {
		case w.next == none:
		case h.kind == erf:
			put(b[erfRecordLength:], len(b))
			put(b[erfWireLength:], len(frame)+missing-w.at)
		case h.kind == pppoe:
			put(b[pppoeLength:], len(b)+missing-pppoeSize)
		case h.kind == wifiSubframe:
			put(b[12:], len(b)+missing-ethernetSize)
		case w.next == llc && (h.kind == ethernet || h.kind == vlan):
			put(frame[w.at-2:], typeJumboLLC) // which stands for any length
		case h.kind == nflog:
			length := frame[w.at-4:]
			put(length, len(length))
			if isLittleEndian := length[2] == nflogPayload; isLittleEndian {
				length[0], length[1] = length[1], length[0]
			}
		}
	}
}
