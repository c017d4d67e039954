package names

import "bytes"

// Locate calls use with each stretch of one packet's payload that holds a name,
// so that it can be overwritten. It keeps no state, and does not allocate.
//
// The stretches are a hello's server name; the host in an HTTP request's target
// and Host header; the labels of every name in a DNS message's questions and
// records; and all that is encrypted in a QUIC Initial packet, whose keys anyone
// can derive. It knows a server name and a Host header by their own form, so it
// finds them in any segment. Of a name that is itself cut by the end of a
// segment, it finds only the first part.
func Locate(isTCP bool, ports Ports, payload []byte, use func(name []byte)) {
	message := payload
	if isTCP {
		message = payload[min(len(payload), dnsLengthSize):]
	}
	if ports.areDNS() && mayBeDNS(message) || isStrayDNS(message, ports) {
		locateInDNS(message, use)
		for isTCP && dnsLengthSize+be16(payload) < len(payload) {
			if payload = payload[dnsLengthSize+be16(payload):]; len(payload) < dnsLengthSize || !mayBeDNS(payload[dnsLengthSize:]) {
				break
			}
			locateInDNS(payload[dnsLengthSize:], use)
		}
	}
	if !isTCP {
		var packet longPacket
		for rest, ok := packet.parse(payload); ok; rest, ok = packet.parse(rest) {
			if packet.initial {
				use(packet.protected)
			}
		}
	}
	locateServerNames(payload, use)
	locateHosts(payload, use)
}

// locateServerNames looks for an extension whose three lengths agree.
//
//	0, 0 | n+5 (2) | n+3 (2) | 0 | n (2) | name
func locateServerNames(data []byte, use func([]byte)) {
	const header = 9
	for {
		at := bytes.Index(data, []byte{0, 0, 0})
		if at < 0 {
			return
		}
		for at+3 < len(data) && data[at+3] == 0 {
			at++
		}
		if data = data[at:]; len(data) <= header {
			return
		}
		if n := be16(data[7:]); n > 0 && be16(data[2:]) == n+5 && be16(data[4:]) == n+3 && data[6] == 0 {
			use(data[header:min(len(data), header+n)])
		}
		data = data[3:]
	}
}

func locateHosts(data []byte, use func([]byte)) {
	for line := range bytes.Lines(data) {
		line = bytes.TrimSuffix(line, []byte{'\n'})
		host, isHeader := headerValue(line, "host:")
		if isHeader {
			host = withoutPort(host)
		} else if space := bytes.IndexByte(line[:min(len(line), maxMethod+1)], ' '); space > 0 && mayBeRequest(line) {
			if _, isRequest := parseRequestLine(line); isRequest || len(line) == len(data) {
				host = hostOfTarget(line, line[space+1:])
			}
		}
		if len(host) > 0 {
			use(host)
		}
	}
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
