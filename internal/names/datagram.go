package names

// Datagrams is the state of one direction of a UDP session. The zero value has seen
// nothing. It converts from a Stream, so that one place can keep either.
type Datagrams Stream

// maxDatagramMisses allows for the STUN that comes before DTLS in a call, and
// for another QUIC connection from the same port.
const maxDatagramMisses = 255

// Finished reports whether the direction is taken to hold no more names.
func (d *Datagrams) Finished() bool { return d.misses == maxDatagramMisses }

// ReadDatagram takes the payload of a direction's next datagram, which may be cut short.
func (p *Parser) ReadDatagram(d *Datagrams, ports Ports, payload []byte) {
	switch {
	case d.Finished(), len(payload) == 0:
		return
	case p.recogniseDatagram(d, ports, payload), ports.areDNS():
		d.misses = 0
	default:
		d.misses++
	}
	if d.Finished() {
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
	const maxMissesBeforePreamble = 32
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
