package names

import (
	"bytes"
)

// A fallback says what is zeroed of a segment when the bytes before it are missing,
// so that it cannot be parsed. Each zeroes more than those before it.
type fallback uint8

const (
	noFallback    fallback = iota
	zeroWords              // what looks like a name
	zeroFirstLine          // the first line, which may continue a header
	zeroHandshake          // all bytes, as far as a handshake can reach
	zeroAll                // all bytes, since a name may come at any time
)

// fallbackReach is how many bytes a fallback other than zeroAll lasts, unless a message begins first.
const fallbackReach = 64 << 10

// A StreamMask zeroes the names in one direction of a TCP connection, a segment at
// a time. It never waits for a segment, so one that comes early, late or twice may
// lose more than its names. The zero value has seen nothing.
type StreamMask struct {
	scanner  streamScanner
	follower Follower
	// first is the sequence number of the byte after the SYN, if opened is set.
	first uint32
	// namesEnd is a sequence number from which the bytes seen so far hold no name.
	namesEnd uint32
	// afterHole applies from a hole until a segment begins a message. sinceHole counts those bytes.
	sinceHole uint32
	afterHole fallback
	// earlier applies to a late or repeated segment from before namesEnd.
	earlier         fallback
	started, opened bool
}

// Open notes a SYN, given the sequence number of the byte after it.
func (m *StreamMask) Open(first uint32) {
	if !m.opened || m.first != first {
		*m = StreamMask{follower: Follower{Next: first}, first: first, namesEnd: first, started: true, opened: true}
	}
}

// Zero zeroes the names in a segment, and reports whether it may have had any.
func (m *StreamMask) Zero(ports Ports, sequence uint32, data []byte) bool {
	const largestWindow = 1 << 26 // a segment that is further away belongs to another connection
	var e eraser
	earlier, fresh, ahead := m.follower.Place(sequence, data)
	switch {
	case !m.started || ahead > largestWindow || ahead < -largestWindow:
		*m = StreamMask{started: true}
		fresh = data
		if ports.areDNS() {
			m.skipTo(sequence, zeroAll)
		} else {
			m.skipTo(sequence, zeroWords)
		}
	case ahead > 0 && m.afterHole != noFallback:
		m.skipTo(sequence, max(m.afterHole, min(m.scanner.fallback(), zeroFirstLine)))
	case ahead > 0:
		m.skipTo(sequence, m.scanner.fallback())
	case ahead < 0:
		m.zeroEarlier(&e, ports, sequence, earlier)
	}
	if len(fresh) > 0 {
		m.zeroFresh(&e, ports, fresh)
	}
	return e.found
}

// skipTo passes over a hole.
func (m *StreamMask) skipTo(sequence uint32, level fallback) {
	m.scanner = streamScanner{
		scanned:      identifyingBytes,
		lines:        lineScanner{sawHTTP: m.scanner.lines.sawHTTP},
		inCiphertext: level == noFallback,
	}
	m.follower.Next = sequence
	m.afterHole, m.sinceHole = level, 0
	if level != noFallback {
		m.namesEnd = sequence
		m.earlier = max(m.earlier, level)
	}
}

// zeroFresh is for the bytes that follow all that have been seen.
func (m *StreamMask) zeroFresh(e *eraser, ports Ports, data []byte) {
	m.follower.Next += uint32(len(data))
	hasExpired := m.afterHole != zeroAll && m.sinceHole >= fallbackReach
	if m.afterHole != noFallback && (hasExpired || beginsMessage(ports, data)) {
		m.afterHole = noFallback
	}
	var inFresh eraser
	if m.afterHole == zeroHandshake {
		if end := bytes.Index(data, []byte(changeCipherSpec)); end >= 0 {
			inFresh.erase(data[:end])
			data = data[end:]
			m.afterHole = noFallback
		}
	}
	m.scanner.zero(&inFresh, ports, data, m.afterHole)
	m.sinceHole += uint32(len(data))
	if m.afterHole == zeroFirstLine { // the scanner can parse again from the end of that line
		m.afterHole = noFallback
	}
	if !inFresh.found {
		return
	}
	e.found = true
	m.namesEnd = m.follower.Next
	m.earlier = max(m.earlier, m.afterHole, m.scanner.fallback(), zeroFirstLine)
	if m.scanner.protocol == tlsProtocol {
		m.earlier = max(m.earlier, zeroHandshake)
	}
}

// zeroEarlier is for bytes that fill a hole, or have been seen before.
func (m *StreamMask) zeroEarlier(e *eraser, ports Ports, sequence uint32, data []byte) {
	scanner := streamScanner{scanned: identifyingBytes}
	isFirst := m.opened && sequence == m.first
	if isFirst {
		scanner.scanned = 0
	}
	canParse := isFirst || beginsMessage(ports, data)
	level := m.earlier
	if canParse || int32(sequence-m.namesEnd) >= 0 {
		level = noFallback
	}
	scanner.zero(e, ports, data, level)
	if !canParse {
		return
	}
	// The start of a message shows the protocol of the bytes after it.
	learnt := scanner.fallback()
	m.earlier = max(m.earlier, learnt)
	if m.afterHole != noFallback && (learnt > m.afterHole || isFirst && learnt != noFallback) {
		m.afterHole = learnt
	}
}
