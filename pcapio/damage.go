package pcapio

import (
	"errors"
	"fmt"
	"math"
)

// This file detects damaged records in classic pcap. A record has no magic number and no
// checksum, and every rule about its header is broken by some undamaged capture. So an
// odd record is checked against its neighbours. It is damaged if no record begins where
// it ends, or if one begins where its wire length would end it.

const (
	// maxMicroFraction allows for writers that forget to carry a second. Others
	// never carry, so their fractions keep growing, in steps of at most maxFractionStep.
	maxMicroFraction     = 1_999_999
	maxUncarriedFraction = 9_999_999
	maxFractionStep      = 100_000
	nanosPerSecond       = 1_000_000_000
	// nearSeconds is how far apart two times may be and still confirm each other.
	nearSeconds = 24 * 60 * 60
	// sectorBytes is the least that a disk loses at a time.
	sectorBytes = 512
)

// A recordHistory says what the records of a classic section have been like so far.
type recordHistory struct {
	// snapped says that a record was shorter than both its frame and the snap length.
	snapped bool
	// overlong says that a record was longer than its frame.
	overlong bool
	// uncarried says that fractions have passed maxMicroFraction in small steps.
	uncarried bool

	// hasRecord says that there has been a record other than zeros.
	hasRecord                 bool
	lastSeconds, lastFraction uint32
	// zerosAhead is how many all-zero records have been accepted but not yet parsed.
	zerosAhead int
}

// maxFraction returns the largest fraction of a second that is normal in this section.
func (h *recordHistory) maxFraction(format *ClassicFormat) uint32 {
	switch {
	case format.magic == nanoMagic:
		return nanosPerSecond
	case h.uncarried:
		return maxUncarriedFraction
	}
	return maxMicroFraction
}

// observe takes note of a record's time, and reports whether its fraction is too
// large for microseconds.
func (h *recordHistory) observe(seconds, fraction uint32) (large bool) {
	crossesLimit := fraction > maxMicroFraction && h.lastFraction <= maxMicroFraction
	if crossesLimit && fraction-h.lastFraction < maxFractionStep {
		h.uncarried = true
	}
	h.hasRecord = true
	h.lastSeconds, h.lastFraction = seconds, fraction
	if h.uncarried {
		return fraction > maxUncarriedFraction
	}
	return fraction > maxMicroFraction
}

// recordLimits describes the records that are accepted without a look at their
// neighbours.
type recordLimits struct{ maxFraction, minSnapped uint32 }

// isSnapped reports whether a record is shorter than its frame in a way that is normal
// in this section.
func (l *recordLimits) isSnapped(captured, wire uint32) bool {
	return captured < wire && captured >= l.minSnapped && wire <= maxRecordBytes
}

func (p *Parser) recordLimits() recordLimits {
	from := p.interfaces[0]
	if p.skipChecks {
		return recordLimits{maxFraction: math.MaxUint32}
	}
	limits := recordLimits{maxFraction: p.history.maxFraction(&from.classic), minSnapped: from.SnapLength}
	if p.history.snapped {
		limits.minSnapped = 0
	} else if from.SnapLength == 0 {
		limits.minSnapped = usualSnapLength
	}
	return limits
}

func nearInTime(a, b uint32) bool { return max(a, b)-min(a, b) <= nearSeconds }

// checkRecord returns an error if the record at the start of data is damaged. If it
// needs more bytes to tell, it sets p.need.
func (p *Parser) checkRecord(data []byte, head recordHeader) error {
	size := p.interfaces[0].headerSize + int(head.captured)
	limits := p.recordLimits()
	switch {
	case head.hasImpossibleLength():
		return head.badLength()
	case head == recordHeader{}:
		return p.checkZeros(data)
	case p.atEOF && len(data) < size && !p.isCutOff(data, head):
		return head.badLength()
	case p.needs(data, size):
		return nil
	}
	// A header that is read one byte out of step still has two equal lengths, so the time counts too.
	largeFraction := head.fraction > limits.maxFraction
	oddTime := head.fraction > nanosPerSecond || largeFraction && !nearInTime(head.seconds, p.history.lastSeconds)
	oddLength := head.captured == 0 || head.captured != head.wire && !limits.isSnapped(head.captured, head.wire)
	if oddTime || oddLength {
		if err := p.checkOddRecord(data, head); err != nil || p.need > 0 {
			return err
		}
		p.history.snapped = p.history.snapped || head.captured < head.wire
		p.history.overlong = p.history.overlong || head.captured > head.wire
	}
	history := p.history
	if history.observe(head.seconds, head.fraction) && largeFraction && head.fraction < nanosPerSecond {
		return fmt.Errorf("a record's time has %d microseconds", head.fraction)
	}
	p.history = history
	return nil
}

// hasImpossibleLength reports whether a record is both huge and longer than its frame.
func (h recordHeader) hasImpossibleLength() bool {
	return h.captured > usualSnapLength && h.captured > h.wire
}

// hasConsistentLengths reports whether a record holds all of its frame, or as much
// as the snap length allows.
func (h recordHeader) hasConsistentLengths(snapLength uint32) bool {
	return h.captured == h.wire || h.captured < h.wire && h.captured == snapLength
}

func (h recordHeader) badLength() error {
	if h.captured == h.wire {
		return fmt.Errorf("a record claims %d bytes, but others begin inside it", h.captured)
	}
	return fmt.Errorf("a record claims %d bytes of a frame of %d", h.captured, h.wire)
}

// checkOddRecord checks a record with an unusual time or length against what follows it.
func (p *Parser) checkOddRecord(data []byte, head recordHeader) error {
	headerSize := p.interfaces[0].headerSize
	size := headerSize + int(head.captured)
	if p.needsLookahead(data, size+headerSize) {
		return nil
	}
	overlong := head.captured > head.wire
	isFollowed := p.mayFollow(data[size:], head)
	isUnconfirmed := overlong || !isFollowed || len(data) < size+headerSize
	if isUnconfirmed && head.captured != head.wire && head.wire <= usualSnapLength {
		// If the record ends where its wire length says, its captured length is wrong.
		wireSize := headerSize + int(head.wire)
		if p.needsLookahead(data, wireSize+headerSize) {
			return nil
		}
		// The end of the data proves nothing on a stream that has only paused.
		endsInput := wireSize == len(data) && p.atEOF
		if endsInput || wireSize <= len(data) && p.surelyFollows(data[wireSize:], head) {
			return head.badLength()
		}
	}
	switch {
	case isFollowed:
		return nil
	case overlong && !p.history.overlong:
		return head.badLength()
	case p.history.hasRecord && !nearInTime(head.seconds, p.history.lastSeconds):
		return errors.New("what should be a record fits neither the one before nor the one after")
	}
	return nil // the damage begins after this record
}

// mayFollow reports whether data could be what comes after a record.
func (p *Parser) mayFollow(data []byte, before recordHeader) bool {
	from := p.interfaces[0]
	if len(data) < from.headerSize || startsJoinedCapture(data) {
		return true
	}
	head := from.classic.readHeader(data)
	switch {
	case head == recordHeader{}: // checkZeros gets to these, and they confirm no length
		return before.captured <= before.wire
	case head.captured > maxRecordBytes || head.hasImpossibleLength():
		return false
	case nearInTime(head.seconds, before.seconds):
		return true
	}
	return head.captured > 0 && head.captured <= head.wire && head.wire <= usualSnapLength
}

// surelyFollows reports whether data begins with a record that has nothing odd
// about it, at about the time of the one before.
func (p *Parser) surelyFollows(data []byte, before recordHeader) bool {
	from := p.interfaces[0]
	if len(data) < from.headerSize {
		return false
	}
	head := from.classic.readHeader(data)
	usualLength := head.captured > 0 && head.captured <= usualSnapLength && head.hasConsistentLengths(from.SnapLength)
	return usualLength && head.fraction < nanosPerSecond && nearInTime(head.seconds, before.seconds)
}

// checkZeros tells an empty packet without a time, whose header is all zeros, from the
// zeros that a crash or a lost disk block leaves. Those are longer than one header, and
// seldom end where a record could. A split may fill a whole file with such packets.
func (p *Parser) checkZeros(data []byte) error {
	if p.history.zerosAhead > 0 {
		p.history.zerosAhead--
		return nil
	}
	headerSize := p.interfaces[0].headerSize
	limit := sectorBytes
	if !p.history.hasRecord {
		limit = maxRecordBytes
	}
	size := headerSize
	for size < limit && size+headerSize <= len(data) && allZero(data[size:size+classicRecord]) {
		size += headerSize
	}
	if size < limit && p.needsMoreLookahead(data, size+headerSize) || p.needs(data, headerSize) {
		return nil
	}
	rest := data[size:]
	count := size / headerSize
	endsWell := len(rest) == 0 || size < sectorBytes && p.mayFollow(rest, recordHeader{seconds: p.history.lastSeconds})
	endsInsideHeader := len(rest) > 0 && len(rest) < headerSize
	tooMany := size >= limit || count > 1 && (p.history.hasRecord || endsInsideHeader)
	if tooMany || !endsWell {
		return errors.New("zeros stand where a record should begin")
	}
	p.history.zerosAhead = count - 1
	return nil
}

func allZero(data []byte) bool {
	for _, b := range data {
		if b != 0 {
			return false
		}
	}
	return true
}
