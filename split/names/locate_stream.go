package names

import "bytes"

// A streamProtocol is what a direction of a TCP connection speaks at some point.
type streamProtocol uint8

const (
	speaksText streamProtocol = iota // or anything that is not known
	speaksTLS
	speaksHTTP2
	speaksDNS
)

// A streamScanner zeroes the names in bytes that come in order, however they are divided.
type streamScanner struct {
	lines    lineScanner
	tls      tlsScanner
	http2    http2Scanner
	dns      dnsScanner
	protocol streamProtocol
	// scanned counts the bytes up to a few that tell the protocol.
	scanned uint8
	// inCiphertext is set after a hole in encrypted records, until a segment begins a message.
	inCiphertext bool
}

// tellingBytes is how much of a direction shows what it speaks.
const tellingBytes = 24

func (s *streamScanner) scan(e *eraser, ports Ports, data []byte) {
	f := fields{rest: data}
	if s.protocol == speaksText {
		s.recognise(e, ports, &f)
	}
	for len(f.rest) > 0 {
		goesOn := true
		switch s.protocol {
		case speaksTLS:
			goesOn = s.tls.scan(e, &f)
		case speaksHTTP2:
			goesOn = s.http2.scan(e, &f)
		case speaksDNS:
			goesOn = s.dns.scan(e, &f)
		case speaksText:
			s.scanText(e, &f)
		}
		if !goesOn {
			s.protocol, s.lines = speaksText, lineScanner{sawHTTP: s.lines.sawHTTP}
			s.lines.scanLine(e, &f)
			s.noteHTTP2Preface()
		}
	}
	s.scanned = uint8(min(int(s.scanned)+len(data), tellingBytes))
}

// recognise looks for another protocol at the start of a segment, or after a preamble there.
func (s *streamScanner) recognise(e *eraser, ports Ports, f *fields) {
	switch data := f.rest; {
	case len(data) > 0 && data[0] == handshakeRecord && mayBeRecord(data), beginsOtherRecord(data):
		s.protocol, s.tls = speaksTLS, tlsScanner{}
	case beginsDNSMessage(ports, data), ports.areDNS() && s.scanned == 0 && !beginsHTTP(data):
		s.protocol, s.dns = speaksDNS, dnsScanner{}
	case areHTTP2Frames(data):
		s.protocol, s.http2 = speaksHTTP2, http2Scanner{confirmed: true}
	default:
		if at := findRecord(data, beginsHandshake); at > 0 {
			for preamble := (fields{rest: f.take(at)}); len(preamble.rest) > 0 && s.lines.part != http2Preface; {
				s.lines.scanLine(e, &preamble)
			}
			s.protocol, s.tls = speaksTLS, tlsScanner{}
		}
	}
}

// scanText takes a line, unless another protocol begins there, as after CONNECT or an upgrade.
func (s *streamScanner) scanText(e *eraser, f *fields) {
	switch atStart := s.lines.part == lineStart; {
	case atStart && f.rest[0] == handshakeRecord && mayBeRecord(f.rest):
		s.protocol, s.tls = speaksTLS, tlsScanner{}
	case atStart && (s.scanned == 0 || s.lines.sawHTTP) && mayBeSettings(f.rest):
		s.protocol, s.http2 = speaksHTTP2, http2Scanner{}
	default:
		s.lines.scanLine(e, f)
		s.noteHTTP2Preface()
	}
}

// noteHTTP2Preface has the rest of a client's preface checked, if its first word has been read.
func (s *streamScanner) noteHTTP2Preface() {
	if s.lines.part == http2Preface {
		s.protocol, s.http2 = speaksHTTP2, http2Scanner{preface: uint8(len(http2ClientPreface) - len("PRI "))}
	}
}

// A doubt says what is zeroed of a segment when the bytes before it are not known.
// Each includes those before it.
type doubt uint8

const (
	noDoubt       doubt = iota
	doubtWords          // what looks like a name
	doubtLine           // the first line, which may continue a header
	doubtNearby         // all, as far as a handshake can reach
	doubtAllBytes       // all, since a name may come at any time
)

// doubtReach is how many bytes a doubt lasts, unless it is of all or a message begins first.
const doubtReach = 64 << 10

// doubt returns what a hole at this point leaves unknown.
func (s *streamScanner) doubt() doubt {
	switch {
	case s.protocol == speaksHTTP2, s.protocol == speaksDNS:
		return doubtAllBytes
	case s.inCiphertext, s.protocol == speaksTLS && s.tls.encrypted:
		return noDoubt
	case s.protocol == speaksTLS, s.scanned < tellingBytes:
		return doubtNearby
	case s.lines.sawHTTP:
		return doubtLine
	}
	return doubtWords
}

// beginsMessage reports whether a segment can be scanned without the bytes before it.
func beginsMessage(ports Ports, data []byte) bool {
	return beginsHandshake(data) || beginsOtherRecord(data) || beginsHTTP(data) || beginsDNSMessage(ports, data) || areHTTP2Frames(data)
}

// A StreamMask zeroes the names in one direction of a TCP connection, a segment at
// a time. It never waits for a segment, so one that comes early, late or twice may
// lose more than its names. The zero value has seen nothing.
type StreamMask struct {
	scanner streamScanner
	// first and next are the sequence numbers of the first byte after the SYN, and of
	// the byte after the last one seen. Those from namesEnd to next are known to be of no name.
	first, next, namesEnd uint32
	// lost is set from a hole until a segment begins a message. lostFor counts the bytes since.
	lostFor uint32
	lost    doubt
	// earlier is the greatest doubt that a byte before namesEnd needs.
	earlier         doubt
	started, opened bool
}

// Open notes a SYN, given the sequence number of the byte after it.
func (m *StreamMask) Open(first uint32) {
	if !m.opened || m.first != first {
		*m = StreamMask{first: first, next: first, namesEnd: first, started: true, opened: true}
	}
}

// Zero zeroes the names in a segment, and reports whether it may have had any.
func (m *StreamMask) Zero(ports Ports, sequence uint32, data []byte) bool {
	const largestWindow = 1 << 26 // further away, a segment is of another connection
	var e eraser
	switch ahead := int(int32(sequence - m.next)); {
	case !m.started || ahead > largestWindow || ahead < -largestWindow:
		*m = StreamMask{started: true, scanner: streamScanner{scanned: tellingBytes}}
		if ports.areDNS() {
			m.skipTo(sequence, doubtAllBytes)
		} else {
			m.skipTo(sequence, doubtWords)
		}
	case ahead > 0 && m.lost != noDoubt:
		m.skipTo(sequence, max(m.lost, min(m.scanner.doubt(), doubtLine)))
	case ahead > 0:
		m.skipTo(sequence, m.scanner.doubt())
	case ahead < 0:
		repeated := min(-ahead, len(data))
		m.zeroEarlier(&e, ports, sequence, data[:repeated])
		data = data[repeated:]
	}
	if len(data) > 0 {
		m.zeroNext(&e, ports, data)
	}
	return e.found
}

// skipTo passes over a hole.
func (m *StreamMask) skipTo(sequence uint32, d doubt) {
	m.scanner = streamScanner{scanned: tellingBytes, lines: lineScanner{sawHTTP: m.scanner.lines.sawHTTP}, inCiphertext: d == noDoubt}
	m.next, m.lost, m.lostFor = sequence, d, 0
	if d != noDoubt {
		m.namesEnd, m.earlier = sequence, max(m.earlier, d)
	}
}

func (m *StreamMask) zeroNext(e *eraser, ports Ports, data []byte) {
	if m.lost != noDoubt && (beginsMessage(ports, data) || m.lost != doubtAllBytes && m.lostFor >= doubtReach) {
		m.lost = noDoubt
	}
	var own eraser
	if m.lost == doubtNearby {
		if at := bytes.Index(data, []byte(changeCipherOfTLS12)); at >= 0 { // which ends the clear handshake
			own.erase(data[:at])
			data, m.next, m.lost = data[at:], m.next+uint32(at), noDoubt
		}
	}
	m.scanner.zero(&own, ports, data, m.lost)
	m.next, m.lostFor = m.next+uint32(len(data)), m.lostFor+uint32(len(data))
	if m.lost == doubtLine { // the scanner is in step again at the end of that line
		m.lost = noDoubt
	}
	if own.found {
		e.found, m.namesEnd = true, m.next
		m.earlier = max(m.earlier, m.lost, m.scanner.doubt(), doubtLine)
		if m.scanner.protocol == speaksTLS {
			m.earlier = max(m.earlier, doubtNearby)
		}
	}
}

// zeroEarlier is for bytes that fill a hole, or have been seen before.
func (m *StreamMask) zeroEarlier(e *eraser, ports Ports, sequence uint32, data []byte) {
	scanner, d := streamScanner{scanned: tellingBytes}, m.earlier
	isFirst := m.opened && sequence == m.first
	if isFirst {
		scanner.scanned = 0
	}
	isKnown := isFirst || beginsMessage(ports, data)
	if isKnown || int32(sequence-m.namesEnd) >= 0 {
		d = noDoubt
	}
	scanner.zero(e, ports, data, d)
	if !isKnown {
		return
	}
	// The start of a message tells what the bytes after it are.
	learnt := scanner.doubt()
	m.earlier = max(m.earlier, learnt)
	if m.lost != noDoubt && (learnt > m.lost || isFirst && learnt != noDoubt) {
		m.lost = learnt
	}
}

// zero is scan for a segment of which there is some doubt.
func (s *streamScanner) zero(e *eraser, ports Ports, data []byte, d doubt) {
	switch {
	case d >= doubtNearby:
		e.erase(data)
		return
	case d == doubtLine && mayContinueHeader(data):
		s.lines.part, s.lines.folds = erasedValue, true
	}
	s.inCiphertext = s.inCiphertext && !beginsMessage(ports, data)
	if s.inCiphertext {
		return
	}
	wasEncrypted := s.doubt() == noDoubt
	s.scan(e, ports, data)
	if wasEncrypted && s.doubt() == noDoubt {
		return
	}
	e.inServerNameExtensions(data)
	if d == doubtWords {
		e.inUnknownBytes(data)
	}
}
