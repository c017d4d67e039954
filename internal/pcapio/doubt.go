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
	// largeFractions are too large for microseconds.
	largeFractions bool
	// crept says that fractions have passed maxMicroFraction in small steps.
	crept    bool
	zeroRuns bool

	// began says that there has been a record other than zeros.
	began                     bool
	lastSeconds, lastFraction uint32
	// zerosAhead is how many records of zeros have been judged and not yet taken.
	zerosAhead int
}

// maxFraction returns the largest fraction of a second that is no surprise.
func (h *habits) maxFraction(format *ClassicFormat) uint32 {
	switch {
	case format.magic == nanoMagic || h.largeFractions:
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
	if p.habits.follow(head.seconds, head.fraction) && head.fraction > usual.maxFraction && head.fraction < nanosPerSecond {
		p.habits.largeFractions = true
		p.warnings = append(p.warnings, largeFractionWarning(head.fraction))
	}
	return nil
}

func largeFractionWarning(fraction uint32) string {
	return fmt.Sprintf("has a time with %d microseconds, so it seems to hold nanoseconds under a microsecond header, "+
		"and its times are up to 17 minutes late; use --salvage to read them as nanoseconds", fraction)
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

// isCutOff judges a record that runs past the end of the input. If it only has a
// wrong length, the records after it lie inside it.
func (p *Parser) isCutOff(data []byte, head recordHead) bool {
	from, usual := p.interfaces[0], p.usualRecords()
	fits := head.captured == head.wire || usual.isSnapped(head.captured, head.wire)
	inTime := !p.habits.began || nearInTime(head.seconds, p.habits.lastSeconds)
	switch {
	case head.captured > head.wire && !p.habits.overlong, !fits && !inTime, head.fraction > usual.maxFraction && !inTime:
		return false
	case head.captured == head.wire && head.captured <= min(from.SnapLength, math.MaxUint16):
		return true // its payload may well be a capture
	}
	for at := from.recordHeader; at < len(data); at++ {
		if p.surelyFollows(data[at:], head) {
			next := at + from.recordHeader + int(from.classic.headOf(data[at:]).captured)
			if next == len(data) || next < len(data) && p.surelyFollows(data[next:], head) {
				return false
			}
		}
	}
	return true
}

// doubtZeros tells empty packets without a time from the zeros that a crash or
// a lost block leaves. Those seldom end where a record could, and are mostly at
// least a sector. A split may fill a whole file with such packets.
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
	if size >= limit || !sound || count > 1 && len(rest) > 0 && len(rest) < header {
		return errors.New("zeros stand where a record should begin")
	}
	if count > 1 && p.habits.began && !p.habits.zeroRuns {
		p.habits.zeroRuns = true
		p.warnings = append(p.warnings, fmt.Sprintf("has %d bytes of zeros at byte %d, which are read as %d empty packets; "+
			"if a crash left them, use --salvage to pass over them", size, p.offset, count))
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

// endsSooner reports whether a block that runs past the end of the input only has
// a wrong length: its closing length, or other blocks, lie inside the data.
func endsSooner(o byteOrder, data []byte) bool {
	const maxOptions = 1 << 10
	kind := BlockType(o.uint32(data))
	first, holdsFrame := kind.smallest(), kind == enhancedPacketBlock && len(data) >= packetFrame
	if holdsFrame {
		first += padded(int(min(o.uint32(data[packetCaptured:]), maxRecordBytes)))
	}
	for end := first; end <= len(data); end += 4 {
		if o.uint32(data[end-blockTrailer:]) != uint32(end) {
			continue
		}
		// The last number before a cut may happen to be its own offset.
		isLast := end == len(data) && holdsFrame && optionsAt(o, data, first-blockTrailer).isSound()
		if isLast || framedBlock(o, data[end:]) > 0 {
			return true
		}
	}
	if holdsFrame && o.uint32(data[blockSize:])-uint32(first) <= maxOptions || kind == simplePacketBlock {
		return false // its payload may well be a capture
	}
	for at := blockBody; at+smallestPacketBlock <= len(data); at++ {
		if size := framedBlock(o, data[at:]); size >= smallestPacketBlock && BlockType(o.uint32(data[at:])) == enhancedPacketBlock {
			return true
		}
	}
	return false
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

// HasLargeFractions reports whether a batch has a time that a Reader would warn
// of, as nanoseconds under a microsecond header.
func HasLargeFractions(batch *Batch) bool {
	for _, p := range batch.Packets {
		if !p.isClassic() || p.Interface.classic.magic == nanoMagic {
			continue
		}
		if fraction := p.order().uint32(p.Record[classicFraction:]); fraction > maxCreptFraction && fraction < nanosPerSecond {
			return true
		}
	}
	return false
}
