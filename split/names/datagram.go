package names

// Datagrams is the state of one direction of a UDP session. The zero value has seen
// nothing. It converts from a Stream, so that one place can keep either.
type Datagrams Stream

// A direction is given up after so many misses. Once it has spoken QUIC or DNS there
// may be more, as before another connection from the same port.
const maxDatagramMisses, maxMissesAfterSpeaking = 32, 255

// Finished reports whether the direction is taken to hold no more names.
func (d *Datagrams) Finished() bool { return d.state == finished }

// isSTUN recognises what comes before DTLS in a call, for any length of time.
func isSTUN(payload []byte) bool {
	return len(payload) >= 20 && string(payload[4:8]) == "\x21\x12\xa4\x42"
}

// ReadDatagram takes the payload of a direction's next datagram, which may be cut short.
func (p *Parser) ReadDatagram(d *Datagrams, ports Ports, payload []byte) {
	if d.Finished() || len(payload) == 0 {
		return
	}
	p.holds.isLost(&d.hold)
	switch {
	case p.recogniseDatagram(d, ports, payload):
		d.misses, d.flags = 0, d.flags|spoke
	case !isSTUN(payload):
		d.misses++
	}
	if d.misses >= maxMissesAfterSpeaking || d.misses >= maxDatagramMisses && d.flags&spoke == 0 {
		d.state = finished
		p.holds.release(&d.hold)
	}
	p.holds.charge(d.hold)
}

// ResetDatagrams frees what is held for a direction, and makes it ready for another session.
func (p *Parser) ResetDatagrams(d *Datagrams) {
	p.holds.release(&d.hold)
	*d = Datagrams{}
}

func (p *Parser) recogniseDatagram(d *Datagrams, ports Ports, payload []byte) bool {
	// A handshake inside another protocol comes early.
	const maxMissesBeforePreamble = 8
	switch {
	case ports.areDNS() && len(payload) >= dnsHeader && be16(payload[4:]) > 0 && p.readDNS(payload):
	case p.readQUIC(d, payload):
		p.reportApp(QUIC)
	case isDTLSRecord(payload):
		p.readDTLS(d, payload)
		p.reportApp(DTLS)
	case ports.areDNS() && p.readDNS(payload), isStrayDNS(payload, ports) && p.readDNS(payload):
	case p.readHTTPDatagram(payload):
	case d.misses >= maxMissesBeforePreamble:
		return false
	default:
		hello := findHello(payload)
		if isDTLSHello(hello) {
			p.readDTLS(d, hello)
		} else {
			p.readHandshake(TLS, recordContent(hello))
		}
		return hello != nil
	}
	return true
}
