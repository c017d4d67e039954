package names

import (
	"github.com/capsplit/capsplit/internal/tlswire"
	"github.com/capsplit/capsplit/split/names/signature"
)

// Datagrams is a Parser's state for one direction of a UDP session. The zero value has
// seen nothing. It converts from a Stream, so that one field can hold either.
type Datagrams Stream

// A direction is given up after so many unknown datagrams in a row. More are allowed
// once it has carried a message, since another QUIC connection may use the same port.
const (
	maxDatagramMisses     = 32
	maxMissesAfterMessage = 255
)

func (d *Datagrams) finished() bool { return d.state == finished }

// InMessage reports whether the direction has a part of a hello, and awaits the rest.
func (d *Datagrams) InMessage() bool { return d.buffer != 0 }

// ReadDatagram reads the payload of a direction's next datagram, which may be cut short.
func (p *Parser) ReadDatagram(d *Datagrams, ports Ports, payload []byte) {
	if d.finished() || len(payload) == 0 {
		return
	}
	p.buffers.checkEvicted(&d.buffer)
	switch {
	case p.recogniseDatagram(d, ports, payload):
		(*Stream)(d).noteMessage()
	case !signature.IsSTUN(payload): // any number of those come before DTLS in a call
		d.misses++
	}
	if d.misses >= maxMissesAfterMessage || d.misses >= maxDatagramMisses && d.flags&sawMessage == 0 {
		d.state = finished
		p.buffers.release(&d.buffer)
	}
	p.buffers.charge(d.buffer)
}

// ResetDatagrams frees a direction's buffer, and makes it ready for another session.
func (p *Parser) ResetDatagrams(d *Datagrams) { p.ResetStream((*Stream)(d)) }

// recogniseDatagram tries the protocols in order, and reports whether one could read the payload.
func (p *Parser) recogniseDatagram(d *Datagrams, ports Ports, payload []byte) bool {
	switch {
	case ports.areDNS() && len(payload) >= dnsHeader && dnsQuestionCount(payload) > 0 && p.readDNS(payload):
	case p.readQUIC(d, payload):
		p.reportApp(QUIC)
	case p.readDTLS(d, payload):
		p.reportApp(DTLS)
	// QUIC and DTLS also use the port of DNS, where they may look like a message without a question.
	case (ports.areDNS() || isWholeDNSMessage(payload, ports)) && p.readDNS(payload):
	case p.readHTTPDatagram(payload):
	case p.readWrappedHello(d, payload):
	default:
		return false
	}
	return true
}

// readWrappedHello reports whether there is a client hello after the header of another protocol.
func (p *Parser) readWrappedHello(d *Datagrams, payload []byte) bool {
	const maxMissesBefore = 8 // a handshake comes early
	if d.misses >= maxMissesBefore {
		return false
	}
	hello := findHello(payload)
	if message, isTLS := tlswire.FirstMessage(hello); isTLS {
		p.readMessage(TLS, message)
		return true
	}
	return p.readDTLS(d, hello)
}
