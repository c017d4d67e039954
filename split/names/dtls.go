package names

import (
	"bytes"

	"github.com/capsplit/capsplit/internal/tlswire"
)

// readDTLS reads the client hellos in a datagram, and reports whether it is DTLS.
func (p *Parser) readDTLS(d *Datagrams, datagram []byte) (isDTLS bool) {
	for {
		record, rest, ok := tlswire.CutDTLSRecord(datagram)
		if !ok {
			return isDTLS
		}
		if tlswire.IsDTLSClientHello(datagram) {
			p.readDTLSHello(d, record.Content)
		}
		isDTLS = true
		datagram = rest
	}
}

// readDTLSHello reads the fragments of a client hello that begin a record's content.
func (p *Parser) readDTLSHello(d *Datagrams, content []byte) {
	for {
		fragment, rest, ok := tlswire.CutFragment(content)
		if !ok || fragment.Type != tlswire.ClientHello {
			return
		}
		p.readDTLSFragment(d, &fragment)
		content = rest
	}
}

func (p *Parser) readDTLSFragment(d *Datagrams, fragment *tlswire.Fragment) {
	if fragment.Offset == 0 && len(fragment.Data) >= fragment.MessageSize {
		p.readHello(DTLS, fragment.Data, fragment.MessageSize)
		return
	}
	if b := p.buffers.get(d.buffer); b != nil && !bytes.Equal(b.messageID, fragment.MessageID) {
		p.buffers.release(&d.buffer)
	}
	b := p.buffers.need(&d.buffer)
	b.messageID = append(b.messageID[:0], fragment.MessageID...)
	b.place(fragment.Offset, fragment.Data)
	p.message = b.contiguousPrefix(p.message)
	p.readHello(DTLS, p.message, fragment.MessageSize)
	if p.hello.whole {
		p.buffers.release(&d.buffer)
	}
}
