package pcapio

// A classic record has no mark and no checksum, and sound captures break every
// rule about its header. So a record that is odd is judged by its neighbours: it
// is damaged if no record begins where it ends, or if one begins where its other
// length would end it.

import (
	"errors"
	"fmt"
	"math"
)

const (
	// maxMicroFraction allows for writers that forget to carry a second. Others
	// never carry, and their fractions creep on in small steps.
	maxMicroFraction               = 1_999_999
	maxCreptFraction, maxCreepStep = 9_999_999, 100_000
	nanosPerSecond                 = 1_000_000_000
	// nearSeconds is how far apart two times may be to vouch for each other.
	nearSeconds = 24 * 60 * 60
	// sectorBytes is the least that a disk loses at a time.
	sectorBytes = 512
)

// habits is what the records of a classic section have been like so far.
type habits struct {
	// snapped records are shorter than both their frames and the snap length, and
	// overlong ones longer than their frames.
	snapped, overlong bool
	// crept says that fractions have passed maxMicroFraction in small steps.
	crept bool

	// began says that there has been a record other than zeros.
	began                     bool
	lastSeconds, lastFraction uint32
	// zerosAhead is how many records of zeros have been judged and not yet taken.
	zerosAhead int
}

// maxFraction returns the largest fraction of a second that is no surprise.
func (h *habits) maxFraction(format *ClassicFormat) uint32 {
	switch {
	case format.magic == nanoMagic:
		return nanosPerSecond
	case h.crept:
		return maxCreptFraction
	}
	return maxMicroFraction
}

// follow takes note of a record's time, and reports whether its fraction is too
// large for microseconds.
func (h *habits) follow(seconds, fraction uint32) (large bool) {
	h.crept = h.crept || fraction > maxMicroFraction && h.lastFraction <= maxMicroFraction && fraction-h.lastFraction < maxCreepStep
	h.began, h.lastSeconds, h.lastFraction = true, seconds, fraction
	return fraction > maxCreptFraction || fraction > maxMicroFraction && !h.crept
}

// usualRecords describes the records that need no judging.
type usualRecords struct{ maxFraction, minSnapped uint32 }

func (u *usualRecords) isSnapped(captured, wire uint32) bool {
	return captured < wire && captured >= u.minSnapped && wire <= maxRecordBytes
}

func (p *Parser) usualRecords() usualRecords {
	from := p.interfaces[0]
	if p.trusting {
		return usualRecords{maxFraction: math.MaxUint32}
	}
	usual := usualRecords{maxFraction: p.habits.maxFraction(&from.classic), minSnapped: from.SnapLength}
	if p.habits.snapped {
		usual.minSnapped = 0
	} else if from.SnapLength == 0 {
		usual.minSnapped = usualSnapLength
	}
	return usual
}

func nearInTime(a, b uint32) bool { return max(a, b)-min(a, b) <= nearSeconds }

// doubtRecord fails, or notes a need, or accepts a record that data holds whole.
func (p *Parser) doubtRecord(data []byte, head recordHead) error {
	size, usual := p.interfaces[0].recordHeader+int(head.captured), p.usualRecords()
	switch {
	case head.captured > usualSnapLength && head.captured > head.wire:
		return head.badLength()
	case head == recordHead{}:
		return p.doubtZeros(data)
	case p.final && len(data) < size && !p.isCutOff(data, head):
		return head.badLength()
	case p.lacks(data, size):
		return nil
	}
	// One byte out of step, a header still has two equal lengths.
	oddTime := head.fraction > nanosPerSecond || head.fraction > usual.maxFraction && !nearInTime(head.seconds, p.habits.lastSeconds)
	if head.captured == 0 || oddTime || head.captured != head.wire && !usual.isSnapped(head.captured, head.wire) {
		if err := p.doubtOddRecord(data, head); err != nil || p.need > 0 {
			return err
		}
		p.habits.snapped = p.habits.snapped || head.captured < head.wire
		p.habits.overlong = p.habits.overlong || head.captured > head.wire
	}
	seen := p.habits
	if seen.follow(head.seconds, head.fraction) && head.fraction > usual.maxFraction && head.fraction < nanosPerSecond {
		return fmt.Errorf("a record's time has %d microseconds", head.fraction)
	}
	p.habits = seen
	return nil
}

func (h recordHead) badLength() error {
	if h.captured == h.wire {
		return fmt.Errorf("a record claims %d bytes, but others begin inside it", h.captured)
	}
	return fmt.Errorf("a record claims %d bytes of a frame of %d", h.captured, h.wire)
}

func (p *Parser) doubtOddRecord(data []byte, head recordHead) error {
	header := p.interfaces[0].recordHeader
	size, overlong := header+int(head.captured), head.captured > head.wire
	if p.awaits(data, size+header) {
		return nil
	}
	leadsOn := p.mayFollow(data[size:], head)
	if head.captured != head.wire && head.wire <= usualSnapLength && (overlong || !leadsOn || len(data) < size+header) {
		other := header + int(head.wire)
		if p.awaits(data, other+header) {
			return nil
		}
		// A stream that has gone quiet may end anywhere.
		if other <= len(data) && p.surelyFollows(data[other:], head) || other == len(data) && p.final {
			return head.badLength()
		}
	}
	switch {
	case leadsOn:
		return nil
	case overlong && !p.habits.overlong:
		return head.badLength()
	case p.habits.began && !nearInTime(head.seconds, p.habits.lastSeconds):
		return errors.New("what should be a record fits neither the one before nor the one after")
	}
	return nil // the damage begins after it
}

// mayFollow reports whether data could be what comes after a record.
func (p *Parser) mayFollow(data []byte, before recordHead) bool {
	from := p.interfaces[0]
	if len(data) < from.recordHeader || startsJoinedCapture(data) {
		return true
	}
	head := from.classic.headOf(data)
	switch {
	case head == recordHead{}: // they are judged in their turn, and vouch for no length
		return before.captured <= before.wire
	case head.captured > maxRecordBytes || head.captured > usualSnapLength && head.captured > head.wire:
		return false
	}
	return nearInTime(head.seconds, before.seconds) || head.captured > 0 && head.captured <= head.wire && head.wire <= usualSnapLength
}

// surelyFollows reports whether data begins with a record that has nothing odd
// about it, at about the time of the one before.
func (p *Parser) surelyFollows(data []byte, before recordHead) bool {
	from := p.interfaces[0]
	if len(data) < from.recordHeader {
		return false
	}
	head := from.classic.headOf(data)
	return head.captured-1 < usualSnapLength && head.fraction < nanosPerSecond && nearInTime(head.seconds, before.seconds) &&
		(head.captured == head.wire || head.captured < head.wire && head.captured == from.SnapLength)
}

// doubtZeros tells empty packets without a time from the zeros that a crash or
// a lost block leaves. Those seldom end where a record could, and are longer than
// one header. A split may fill a whole file with such packets.
func (p *Parser) doubtZeros(data []byte) error {
	if p.habits.zerosAhead > 0 {
		p.habits.zerosAhead--
		return nil
	}
	header, limit := p.interfaces[0].recordHeader, sectorBytes
	if !p.habits.began {
		limit = maxRecordBytes
	}
	size := header
	for size < limit && size+header <= len(data) && allZero(data[size:size+classicRecord]) {
		size += header
	}
	if size < limit && p.awaitsMore(data, size+header) || p.lacks(data, header) {
		return nil
	}
	rest, count := data[size:], size/header
	sound := len(rest) == 0 || size < sectorBytes && p.mayFollow(rest, recordHead{seconds: p.habits.lastSeconds})
	if size >= limit || !sound || count > 1 && (p.habits.began || len(rest) > 0 && len(rest) < header) {
		return errors.New("zeros stand where a record should begin")
	}
	p.habits.zerosAhead = count - 1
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

// framedBlock returns the size of the block that data begins with, or 0 unless
// its two lengths agree.
func framedBlock(o byteOrder, data []byte) int {
	if len(data) < smallestBlock {
		return 0
	}
	declared := o.uint32(data[blockSize:])
	size := padded(int(min(declared, maxRecordBytes+1)))
	if size < smallestBlock || size > len(data) || o.uint32(data[size-blockTrailer:]) != declared {
		return 0
	}
	return size
}
