package names

import "bytes"

// The files locate*.go find the names in payloads, and zero them in place. They
// do not allocate. Where they cannot tell a name from other bytes, they zero both.

// An eraser zeroes names, and notes whether there was one.
type eraser struct{ found bool }

func (e *eraser) erase(name []byte) {
	e.found = e.found || len(name) > 0
	clear(name)
}

// A bigEndian is a number whose bytes may come in several segments.
type bigEndian struct {
	value uint64
	have  uint8
}

// read takes bytes from f until the number has size of them, and then returns it
// and starts anew. Of more than 8 bytes, it keeps the last.
func (n *bigEndian) read(f *fields, size uint8) (value uint64, whole bool) {
	for _, c := range f.takeAtMost(int(size - n.have)) {
		n.value, n.have = n.value<<8|uint64(c), n.have+1
	}
	if n.have < size {
		return 0, false
	}
	value, *n = n.value, bigEndian{}
	return value, true
}

// takeCounted takes up to left bytes from f, and counts them off.
func takeCounted(f *fields, left *uint32) []byte {
	taken := f.takeAtMost(int(min(uint64(*left), uint64(len(f.rest)))))
	*left -= uint32(len(taken))
	return taken
}

// ZeroInDatagram zeroes the names in a UDP payload, and reports whether it had any.
func ZeroInDatagram(ports Ports, payload []byte) bool {
	const netBIOSNames, netBIOSDatagrams, dhcp, dhcpv6 = 137, 138, 67, 547
	var e eraser
	switch {
	case (ports.areDNS() || ports.has(netBIOSNames)) && mayBeDNS(payload), beginsWithQuestion(payload):
		e.inDNS(payload)
	case ports.has(netBIOSDatagrams):
		const header = 14 // the names of both ends follow, and then the announcement of a host
		e.erase(payload[min(header, len(payload)):])
	case ports.has(dhcp):
		e.inDHCP(payload)
	case ports.has(dhcpv6):
		e.inDHCPv6(payload)
	}
	e.inQUIC(payload)
	e.inDTLS(payload)
	var s streamScanner // for HTTP, SIP and TLS that travel in datagrams
	s.scan(&e, Ports{}, payload)
	e.inServerNameExtensions(payload)
	return e.found
}

// inQUIC zeroes all that is encrypted in Initial packets, whose keys anyone can
// derive, and the clear hello and its rejection in Google's early versions.
func (e *eraser) inQUIC(datagram []byte) {
	var packet longPacket
	for rest, ok := packet.parse(datagram); ok; rest, ok = packet.parse(rest) {
		if packet.initial {
			e.erase(packet.protected)
		}
	}
	const longestHeader, tagSize = 80, 4
	for _, tag := range [...]string{"CHLO", "REJ\x00"} {
		at := bytes.Index(datagram[:min(len(datagram), longestHeader)], []byte(tag))
		// The count of tags, and two bytes of padding, follow.
		if at >= 0 && at+2*tagSize <= len(datagram) && be24(datagram[at+tagSize+1:]) == 0 {
			e.erase(datagram[at+tagSize:])
		}
	}
}

// inServerNameExtensions finds server names by the three lengths before them,
// which must agree. That needs no hello around them, which may be wrapped in
// another protocol or have begun in a segment that was not captured.
//
//	0, 0 | n+5 (2) | n+3 (2) | 0 | n (2) | name
func (e *eraser) inServerNameExtensions(data []byte) {
	const header = 9
	for {
		at := bytes.Index(data, []byte{0, 0})
		if at < 0 {
			return
		}
		for at+3 < len(data) && data[at+2]|data[at+3] == 0 {
			at++
		}
		data = data[at:]
		if len(data) < header {
			return
		}
		size := be16(data[header-2:])
		if size <= maxName && be16(data[2:]) == size+5 && be16(data[4:]) == size+3 && data[6] == 0 {
			e.erase(data[header:min(len(data), header+size)])
		}
		data = data[1:]
	}
}

// inUnknownBytes zeroes what looks like a domain name, and a first word that ends
// as a name does in a hello or a header.
func (e *eraser) inUnknownBytes(data []byte) {
	if word := firstWordOf(data); len(word) < len(data) && (data[len(word)] == 0 || data[len(word)] == '\r') {
		e.erase(word)
	}
	e.inText(data)
}

// inText zeroes the words that look like domain names.
func (e *eraser) inText(text []byte) {
	for len(text) > 0 {
		word := firstWordOf(text)
		if looksLikeDomain(word) {
			e.erase(word)
		}
		text = text[min(len(word)+1, len(text)):]
	}
}

// firstWordOf returns the bytes at the start of data that a domain name can have.
func firstWordOf(data []byte) []byte {
	for i, c := range data {
		if !isLetter(c) && !isDigit(c) && c != '-' && c != '.' && c != '_' {
			return data[:i]
		}
	}
	return data
}

// looksLikeDomain reports whether a word has a label, a dot, and two small letters after it.
func looksLikeDomain(word []byte) bool {
	isSmall := func(c byte) bool { return 'a' <= c && c <= 'z' }
	for i := 2; i+2 < len(word); i++ {
		if word[i] == '.' && isSmall(word[i+1]) && isSmall(word[i+2]) {
			return true
		}
	}
	return false
}
