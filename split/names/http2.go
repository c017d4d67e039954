package names

import (
	"strings"

	"golang.org/x/net/http2/hpack"

	"github.com/capsplit/capsplit/split/names/signature"
)

// http2PrefaceLine begins the client's preface, and has the form of a request line of HTTP/1.
const http2PrefaceLine = "PRI * HTTP/2.0\r"

// http2Signature tells HTTP/2 whose preface was not captured.
var http2Signature = signature.Signature{First: "\x00", TCP: func(m *signature.Message) signature.Evidence {
	const lastSetting = 9
	data := m.Data
	hasSettings := len(data) > http2FrameHeader+1 && data[2] > 0 && mayBeSettings(data) && uint(be16(data[http2FrameHeader:])-1) < lastSetting
	return max(signature.Proof.If(hasSettings), signature.Echo.If(areHTTP2Frames(data)))
}}

// http2Requests follows the requests of a client. It needs no values of HPACK's dynamic
// table, since a host that is taken from there was reported when it was put in.
type http2Requests struct {
	http2Reader
	// hostEntries has a bit for each of the newest entries of that table, which is set if its name is that of a host.
	hostEntries uint64
	// spellsHost says that the last name that was spelt out is that of a host.
	spellsHost bool
}

// beginHTTP2 reports whether a line begins the preface, which also follows an Upgrade.
func (p *Parser) beginHTTP2(s *Stream, line []byte) bool {
	if string(line) != http2PrefaceLine {
		return false
	}
	s.noteMessage()
	s.state = inHTTP2
	s.flags |= sawHTTP2
	p.reportApp(HTTP2)
	return true
}

// resumeHTTP2 reports whether data is frames again, after a hole.
func (p *Parser) resumeHTTP2(s *Stream, data []byte) bool {
	if s.flags&sawHTTP2 == 0 || !areHTTP2Frames(data) {
		return false
	}
	s.noteMessage()
	s.state = inHTTP2
	p.buffers.need(&s.buffer).http2 = &http2Requests{http2Reader: http2Reader{confirmed: true}}
	return true
}

// readHTTP2 reads the next bytes of a client's frames.
func (p *Parser) readHTTP2(s *Stream, data []byte) {
	b := p.buffers.need(&s.buffer)
	if b.http2 == nil {
		b.http2 = &http2Requests{http2Reader: http2Reader{preface: uint8(len(http2ClientPreface) - len(http2PrefaceLine+"\n"))}}
	}
	for c := (cursor{rest: data}); len(c.rest) > 0; {
		content, isHTTP2 := b.http2.next(&c)
		if !isHTTP2 {
			p.loseTrack(s)
			return
		}
		if b.http2.inHeaders() && b.http2.hasBlock {
			p.readHeaderBlock(b, cursor{rest: content})
		}
	}
}

// readHeaderBlock reports the hosts in the next bytes of a block. The buffer's data is the text that is being read.
func (p *Parser) readHeaderBlock(b *buffer, c cursor) {
	const maxText = 4 * maxName // Huffman's longest code has 30 bits
	r := b.http2
	for {
		part, data, ok := r.block.next(&c)
		if !ok {
			return
		}
		if part != hpackName && part != hpackValue {
			b.data = b.data[:0]
			continue
		}
		isHost := part == hpackValue && r.isHostField()
		if isHost || part == hpackName {
			b.data = append(b.data, data[:min(len(data), maxText-len(b.data))]...)
		}
		if r.block.left > 0 {
			continue
		}
		if part == hpackName {
			name := r.decode(b.data)
			r.spellsHost = name == ":authority" || strings.EqualFold(name, "host")
			continue
		}
		if r.block.isIndexing {
			r.hostEntries <<= 1
			if isHost {
				r.hostEntries |= 1
			}
		}
		if isHost {
			authority := r.decode(b.data)
			p.reportName(HTTP2, withoutPort([]byte(authority[strings.LastIndexByte(authority, '@')+1:])))
		}
	}
}

func (r *http2Requests) isHostField() bool {
	const spelt, authority, host, firstDynamic = 0, 1, 38, 62
	switch index := r.block.nameIndex; {
	case index == spelt:
		return r.spellsHost
	case index < firstDynamic:
		return index == authority || index == host
	default:
		return r.hostEntries>>(index-firstDynamic)&1 != 0
	}
}

// decode returns the text that has just ended, or "" if it is malformed.
func (r *http2Requests) decode(text []byte) string {
	if !r.block.isCoded {
		return string(text)
	}
	decoded, _ := hpack.HuffmanDecodeToString(text)
	return decoded
}
