package related

import "bytes"

// sip announces the media that the SDP in its messages describes (RFC 3261).
func sip() protocol {
	sip := protocol{keywords: []string{"SIP/2.0 ", "INVITE ", "ACK ", "PRACK ", "UPDATE ", "REGISTER "}}
	sip.newLineReader = func() lineReader { return new(sipReader) }
	sip.readDatagram = func(p *packet, payload []byte) {
		if !p.finder.streams.mayOpenLines(payload) || !sip.hasKeyword(payload) {
			return
		}
		var body sdpReader
		for line := range bytes.Lines(payload) {
			body.readLine(p, line)
		}
		body.endMedia(p)
	}
	return sip
}

// A sipReader finds where the bodies in a stream end. No header looks like a line of
// SDP, so it need not know which bodies or parts of them are SDP.
type sipReader struct {
	body sdpReader
	// left is the length of the body that is yet to be read.
	left   int
	inBody bool
}

func (r *sipReader) readLine(p *packet, line []byte) {
	r.body.readLine(p, line)
	switch name, value, _ := bytes.Cut(line, []byte(":")); {
	case r.inBody:
		r.left -= len(line)
	case len(bytes.TrimSpace(line)) == 0:
		r.inBody = true
	case isHeader(name, "Content-Length") || isHeader(name, "l"):
		r.left = int(parsePort(value)) // which has the same range as a message's length
	}
	if r.inBody && r.left <= 0 {
		r.body.endMedia(p)
		*r = sipReader{}
	}
}

func isHeader(name []byte, want string) bool {
	return bytes.EqualFold(bytes.TrimSpace(name), []byte(want))
}
