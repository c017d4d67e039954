package names

import "bytes"

// A DTLS record with a fragment of a handshake message. Frozen: it is DTLS's.
//
//	22 | 254, minor | epoch (2) | sequence (6) | length (2) |
//	type | length (3) | message number (2) | offset (3) | fragment length (3) | fragment
const (
	dtlsMajor          = 254
	dtlsRecordHeader   = 13
	dtlsFragmentHeader = 12
)

func isDTLSRecord(data []byte) bool {
	const dtls10, dtls12, beforeTheRFC = 0xfeff, 0xfefd, 0x0100
	if len(data) < dtlsRecordHeader || data[0] < changeCipherRecord || data[0] > dataRecord {
		return false
	}
	version := be16(data[1:])
	return (version == dtls10 || version == dtls12 || version == beforeTheRFC && data[0] == handshakeRecord) &&
		data[3] == 0 && be16(data[dtlsRecordHeader-2:]) <= maxRecord
}

// isDTLSHello recognises a record that begins with any fragment of a client hello.
func isDTLSHello(data []byte) bool {
	if !isDTLSRecord(data) || data[0] != handshakeRecord || data[4] != 0 || len(data) < dtlsRecordHeader+dtlsFragmentHeader {
		return false
	}
	m := data[dtlsRecordHeader:]
	size := be24(m[1:])
	return m[0] == clientHello && minHello <= size && size <= maxHello && be24(m[6:])+be24(m[9:]) <= size &&
		dtlsFragmentHeader+be24(m[9:]) <= be16(data[dtlsRecordHeader-2:])
}

// readDTLS reads the records of a datagram.
func (p *Parser) readDTLS(d *Datagrams, datagram []byte) {
	for records := (fields{rest: datagram}); isDTLSRecord(records.rest); {
		isHello := isDTLSHello(records.rest)
		records.take(dtlsRecordHeader - 2)
		content := fields{rest: records.takeAtMost(records.uint16())}
		for isHello && len(content.rest) >= dtlsFragmentHeader && content.rest[0] == clientHello {
			header := content.take(dtlsFragmentHeader)
			p.readDTLSFragment(d, header, content.takeAtMost(be24(header[9:])))
		}
	}
}

func (p *Parser) readDTLSFragment(d *Datagrams, header, fragment []byte) {
	message, size, offset := header[:6], be24(header[1:]), be24(header[6:])
	if offset == 0 && len(fragment) >= size {
		p.reportHello(DTLS, fragment, size)
		return
	}
	if h := p.holds.get(d.hold); h != nil && !bytes.Equal(h.owner, message) {
		p.holds.release(&d.hold)
	}
	h := p.holds.need(&d.hold)
	h.owner = append(h.owner[:0], message...)
	h.place(offset, fragment)
	p.message = h.beginning(p.message)
	p.reportHello(DTLS, p.message, size)
	if p.hello.Whole {
		p.holds.release(&d.hold)
	}
}
