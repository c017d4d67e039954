package names

import "bytes"

// Locate calls use with each stretch of one packet's payload that holds a name,
// so that it can be overwritten. It keeps no state, and does not allocate.
//
// The stretches are a hello's server name; the host in an HTTP request's target
// and Host header; the labels of every name in a DNS message's questions and
// records; and all that is encrypted in a QUIC Initial packet, whose keys anyone
// can derive. It knows a server name and a Host header by their own form, so it
// finds them in any segment.
//
// It reports whether a name, or a DNS message, runs on beyond the payload. That
// part will not be found, since nothing tells it from other bytes.
func Locate(isTCP bool, ports Ports, payload []byte, use func(name []byte)) (runsOn bool) {
	if isTCP {
		runsOn = locateInDNSStream(ports, payload, use)
	} else {
		if ports.areDNS() && mayBeDNS(payload) || isStrayDNS(payload, ports) {
			locateInDNS(payload, use)
		}
		var packet longPacket
		for rest, ok := packet.parse(payload); ok; rest, ok = packet.parse(rest) {
			if packet.initial {
				use(packet.protected)
			}
		}
	}
	nameRunsOn := locateServerNames(payload, use)
	hostRunsOn := locateHosts(payload, use) && isTCP
	return runsOn || nameRunsOn || hostRunsOn
}

// LocateInFragment is Locate for the data of an IP fragment that is not the first,
// given the ports of the first. The records of DNS cannot be told apart there, so
// all of them are one stretch.
func LocateInFragment(ports Ports, data []byte, use func(name []byte)) {
	if ports.areDNS() {
		use(data)
		return
	}
	locateServerNames(data, use)
	locateHosts(data, use)
}

func locateInDNSStream(ports Ports, data []byte, use func([]byte)) (runsOn bool) {
	if ports.areDNS() && isStrayDNS(data, ports) { // its length was sent in a segment of its own
		locateInDNS(data, use)
		return false
	}
	for len(data) > dnsLengthSize {
		end := dnsLengthSize + be16(data)
		message := data[dnsLengthSize:min(end, len(data))]
		switch {
		case ports.areDNS() && mayBeDNS(message), isStrayDNS(message, ports):
			locateInDNS(message, use)
		case !ports.areDNS() || len(message) >= dnsHeader:
			return false
		}
		if end > len(data) {
			return true
		}
		data = data[end:]
	}
	return false
}

// A server name is known by the three lengths before it, which must agree.
//
//	0, 0 | n+5 (2) | n+3 (2) | 0 | n (2) | name
//
// If the end of a segment falls among them, the first six bytes are enough to
// say that a name follows, and the last four to find it.
const (
	serverNameHeader = 9
	serverNameSign   = 6
)

func headerOfServerName(size int) [serverNameHeader]byte {
	return [...]byte{0, 0, byte((size + 5) >> 8), byte(size + 5), byte((size + 3) >> 8), byte(size + 3), 0, byte(size >> 8), byte(size)}
}

func locateServerNames(data []byte, use func([]byte)) (runsOn bool) {
	const maxSize = 255
	for lost := 1; lost < serverNameSign && serverNameHeader-lost < len(data); lost++ {
		start := serverNameHeader - lost
		size := be16(data[start-2:])
		name, header := data[start:min(len(data), start+size)], headerOfServerName(size)
		if size > 0 && size <= maxSize && bytes.HasPrefix(data, header[lost:]) && isText(name) {
			use(name)
			runsOn = len(name) < size
		}
	}
	for {
		at := bytes.Index(data, []byte{0, 0})
		if at < 0 {
			return runsOn
		}
		for at+3 < len(data) && data[at+2]|data[at+3] == 0 {
			at++
		}
		if data = data[at:]; len(data) < serverNameSign {
			return runsOn
		}
		size := be16(data[2:]) - 5
		if size > 0 && size <= maxSize && be16(data[4:]) == size+3 {
			start := min(len(data), serverNameHeader)
			if header := headerOfServerName(size); bytes.HasPrefix(data, header[:start]) {
				name := data[start:min(len(data), start+size)]
				use(name)
				runsOn = runsOn || len(name) < size
			}
		}
		data = data[1:]
	}
}

func isText(data []byte) bool {
	for _, c := range data {
		if c < ' ' || c > '~' {
			return false
		}
	}
	return true
}

func locateHosts(data []byte, use func([]byte)) (runsOn bool) {
	const header = "host:"
	var previous []byte
	for line := range bytes.Lines(data) {
		line, isWhole := bytes.CutSuffix(line, []byte{'\n'})
		host, isHeader := headerValue(line, header)
		if isHeader {
			host, runsOn = withoutPort(host), !isWhole && !bytes.HasSuffix(line, []byte{'\r'})
		} else if space := bytes.IndexByte(line[:min(len(line), maxMethod+1)], ' '); space > 0 && mayBeRequest(line) {
			if _, isRequest := parseRequestLine(line); isRequest || len(line) == len(data) {
				host = hostOfTarget(line, line[space+1:])
				runsOn = !isWhole && len(host) > 0 && bytes.HasSuffix(line, host)
			}
		} else if !isWhole && len(line) < len(header) {
			runsOn = hasPrefixFold(line, header[:len(line)]) && endsHeaderLine(previous)
		}
		if previous = line; len(host) > 0 {
			use(host)
		}
	}
	return runsOn
}

// endsHeaderLine is strict, because one letter after it is taken for the start
// of a Host header, and random bytes must not pass.
func endsHeaderLine(line []byte) bool {
	const enough = 8
	text, ok := bytes.CutSuffix(line, []byte{'\r'})
	return ok && (len(text) >= enough || bytes.Contains(text, []byte(": "))) && isText(text[max(len(text)-2*enough, 0):])
}

func locateInDNS(message []byte, use func([]byte)) {
	at := dnsHeader
	for range be16(message[4:]) {
		if at = locateLabels(message, at, use); at < 0 {
			return
		}
		at += dnsQuestionTail
	}
	for range be16(message[6:]) + be16(message[8:]) + be16(message[10:]) {
		if at = locateLabels(message, at, use); at < 0 || at+dnsRecordTail > len(message) {
			return
		}
		skip, count := namesInRecord(be16(message[at:]))
		start := at + dnsRecordTail
		at = start + be16(message[start-2:])
		for inside := start + skip; count > 0 && inside >= 0; count-- {
			inside = locateLabels(message[:min(at, len(message))], inside, use)
		}
	}
}

// namesInRecord says how many names a type of record holds, after how many other bytes.
func namesInRecord(kind int) (skip, count int) {
	const ns, cname, soa, ptr, mx, srv, dname, rrsig, nsec, svcb, https = 2, 5, 6, 12, 15, 33, 39, 46, 47, 64, 65
	switch kind {
	case ns, cname, ptr, dname, nsec:
		return 0, 1
	case soa:
		return 0, 2
	case mx, svcb, https:
		return 2, 1
	case srv:
		return 6, 1
	case rrsig:
		return 18, 1
	}
	return 0, 0
}

// locateLabels returns where the name ends, or -1.
func locateLabels(message []byte, at int, use func([]byte)) int {
	end := skipDNSName(message, at)
	for at+1 < len(message) && 0 < message[at] && message[at] <= maxLabel {
		next := at + 1 + int(message[at])
		use(message[at+1 : min(next, len(message))])
		at = next
	}
	return end
}
