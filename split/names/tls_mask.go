package names

import (
	"bytes"

	"github.com/capsplit/capsplit/internal/tlswire"
)

// changeCipherSpec is the whole record that ends the clear handshake in TLS 1.2 and 1.3.
const changeCipherSpec = "\x14\x03\x03\x00\x01\x01"

// isNameless reports whether a type of handshake message is known to hold no name.
// A certificate is zeroed whole, since its key and its serial number lead to its names too.
func isNameless(messageType byte) bool {
	switch messageType {
	case tlswire.HelloRequest, tlswire.ServerHello, tlswire.HelloVerifyRequest, tlswire.NewSessionTicket,
		tlswire.ServerKeyExchange, tlswire.ServerHelloDone, tlswire.CertificateVerify, tlswire.ClientKeyExchange:
		return true
	}
	return false
}

// beginsHandshake reports whether data surely is a record that begins a hello or a certificate.
func beginsHandshake(data []byte) bool {
	record, _, ok := tlswire.CutRecord(data)
	if !ok || record.Type != tlswire.Handshake || len(record.Content) <= tlswire.MessageHeader {
		return false
	}
	message, _, _ := tlswire.CutMessage(record.Content)
	isHello := message.Type == tlswire.ClientHello || message.Type == tlswire.ServerHello
	hasVersion := record.Content[tlswire.MessageHeader] == tlswire.Major
	return message.Size < tlswire.MaxHello && (isHello && hasVersion || message.Type == tlswire.Certificate)
}

// beginsOtherRecord reports whether data begins with a record that is not of the handshake.
func beginsOtherRecord(data []byte) bool {
	return tlswire.IsRecord(data) && data[0] != tlswire.Handshake
}

// A tlsScanner zeroes the names in the TLS records of one direction.
type tlsScanner struct {
	hello    helloReader
	messages tlswire.MessageStream
	records  tlswire.RecordStream
	// encrypted is set once the clear handshake has ended. Only another hello can hold a name then.
	encrypted bool
}

// scan stops, and reports false, at bytes that are not a record.
func (s *tlsScanner) scan(e *eraser, c *cursor) (isTLS bool) {
	for len(c.rest) > 0 {
		content, rest, ok := s.records.Next(c.rest)
		c.rest = rest
		if !ok {
			return false
		}
		switch kind := s.records.Type(); {
		case s.records.InHeader():
		case kind == tlswire.Handshake:
			s.scanMessages(e, content)
		case kind == tlswire.ChangeCipherSpec, kind == tlswire.ApplicationData:
			s.encrypted = true
			s.messages = tlswire.MessageStream{}
		}
	}
	return true
}

func (s *tlsScanner) scanMessages(e *eraser, content []byte) {
	for len(content) > 0 {
		body, rest, begins := s.messages.Next(content)
		content = rest
		isHello := s.messages.Type() == tlswire.ClientHello
		if begins && isHello {
			s.hello = helloReader{}
			// TLS 1.3 may ask for a second hello, which follows a change of cipher.
			s.encrypted = s.encrypted && s.messages.Size() >= tlswire.MaxHello
		}
		switch {
		case s.encrypted, isNameless(s.messages.Type()):
		case isHello:
			e.inHello(&s.hello, body)
		default:
			e.erase(body)
		}
	}
}

// inHello zeroes the server name and the certificate authorities in the next bytes of
// a client hello. Unlike the Parser, it reads on past the stated end of the extensions.
func (e *eraser) inHello(reader *helloReader, body []byte) {
	// The lengths and the type before a server name stay, so that the hello still decodes.
	const nameHeader = 5
	for c := (cursor{rest: body}); ; {
		data, ok := reader.next(&c)
		switch {
		case !ok:
			return
		case reader.field != extensionField:
		case reader.extension == serverNameExtension:
			offset := int(reader.size-reader.left) - len(data)
			e.erase(data[min(max(nameHeader-offset, 0), len(data)):])
		case reader.extension == authoritiesExtension:
			e.erase(data)
		}
	}
}

// inDTLS zeroes the names in the clear handshake records of a datagram, which may have a preamble.
func (e *eraser) inDTLS(datagram []byte) {
	if !tlswire.IsDTLSRecord(datagram) {
		datagram = findRecord(datagram, tlswire.IsDTLSRecord)
	}
	for tlswire.IsDTLSRecord(datagram) {
		record, rest, _ := tlswire.CutDTLSRecord(datagram)
		if record.Type == tlswire.Handshake && record.Epoch == 0 {
			e.inDTLSFragments(record.Content)
		}
		datagram = rest
	}
}

// inDTLSFragments zeroes all of a fragment that does not begin a hello, since
// fragments may come in any order.
func (e *eraser) inDTLSFragments(content []byte) {
	for fragment, rest, ok := tlswire.CutFragment(content); ok; fragment, rest, ok = tlswire.CutFragment(rest) {
		switch {
		case isNameless(fragment.Type):
		case fragment.Type == tlswire.ClientHello && fragment.Offset == 0:
			e.inHello(&helloReader{isDTLS: true}, fragment.Data)
		default:
			e.erase(fragment.Data)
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
