package session

import (
	"github.com/capsplit/capsplit/pcapio"
	"github.com/capsplit/capsplit/pcapio/dissect"
)

// A Connection knows enough of a TCP connection to recognise the handshake of
// the next one. The zero value has seen nothing.
type Connection struct {
	ends   [2]endpoint
	closed bool
}

// An endpoint is one side of a connection.
type endpoint struct {
	// first is the sequence number of the first byte known to be sent.
	first    uint32
	evidence evidence
}

// evidence says how an endpoint's first sequence number became known.
type evidence uint8

const (
	unknown     evidence = iota
	midstream            // from an ordinary segment; the SYN lies somewhere before
	bareSYN              // from its SYN
	synWithData          // from a Fast Open SYN, whose data the peer may acknowledge
)

// Follow takes the next segment, and reports whether it begins a new connection.
func (c *Connection) Follow(packet *pcapio.Packet, layers *dissect.Layers) (reused bool) {
	sender, peer := &c.ends[0], &c.ends[1]
	bothKnown := sender.evidence != unknown && peer.evidence != unknown
	if bothKnown && layers.TCPFlags&(dissect.SYN|dissect.FIN|dissect.RST) == 0 {
		return false
	}
	header, ok := dissect.ReadTCP(packet.Frame(), layers)
	if !ok {
		return false
	}
	if layers.Flow.Reversed() {
		sender, peer = peer, sender
	}
	if header.Has(dissect.RST) { // its sequence number may be 0 or a guess
		c.closed = true
		return false
	}
	switch {
	case header.Has(dissect.SYN):
		reused = !c.ownsSYN(header, sender, peer)
		if reused {
			*c = Connection{}
		}
		sender.open(header.DataSeq(), layers.End > layers.Payload)
	case sender.evidence == unknown:
		*sender = endpoint{header.Seq, midstream}
	}
	if peer.evidence == unknown && header.Has(dissect.ACK) {
		*peer = endpoint{header.Ack, midstream}
	}
	c.closed = c.closed || header.Has(dissect.FIN)
	return reused
}

// ownsSYN reports whether a SYN belongs to this connection, even if it is late or repeated.
func (c *Connection) ownsSYN(header dissect.TCPHeader, sender, peer *endpoint) bool {
	// lead is how far the first byte that is known lies after the SYN's.
	lead := sender.first - header.DataSeq()
	switch {
	case sender.evidence == unknown || lead == 0:
		return true
	case c.closed:
		return false
	case sender.evidence == midstream:
		return lead <= dissect.FirstFlight
	default:
		// A server that keeps no state answers a repeated SYN with a new number.
		return header.Has(dissect.ACK) && peer.isAnsweredBy(header.Ack)
	}
}

// open takes the endpoint's SYN. A retransmission without data does not undo a Fast Open.
func (e *endpoint) open(first uint32, withData bool) {
	switch {
	case withData:
		*e = endpoint{first, synWithData}
	case e.evidence != synWithData || e.first != first:
		*e = endpoint{first, bareSYN}
	}
}

func (e *endpoint) isAnsweredBy(ack uint32) bool {
	return ack == e.first || e.evidence == synWithData && ack-e.first <= dissect.FirstFlight
}
