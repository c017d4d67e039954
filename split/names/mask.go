package names

// An eraser zeroes names in place, and notes whether there was one. Where it cannot
// tell a name from other bytes, it zeroes both. It does not allocate.
type eraser struct{ found bool }

func (e *eraser) erase(name []byte) {
	e.found = e.found || len(name) > 0
	clear(name)
}

// ZeroInDatagram zeroes the names in a UDP payload, and reports whether it had any.
func ZeroInDatagram(ports Ports, payload []byte) bool {
	const netBIOSDatagrams, dhcp, dhcpv6 = 138, 67, 547
	var e eraser
	switch {
	case (ports.areDNS() || ports.has(netBIOSNamePort)) && mayBeDNS(payload), beginsWithQuestion(payload):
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

// inUnknownBytes zeroes what looks like a domain name. It also zeroes a first word
// that ends as a name does in a hello or a header, since that may be the rest of one.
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

// looksLikeDomain reports whether a word has a label, a dot, and two lower-case letters after it.
func looksLikeDomain(word []byte) bool {
	isLower := func(c byte) bool { return 'a' <= c && c <= 'z' }
	for i := 2; i+2 < len(word); i++ {
		if word[i] == '.' && isLower(word[i+1]) && isLower(word[i+2]) {
			return true
		}
	}
	return false
}
