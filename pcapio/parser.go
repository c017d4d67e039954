package pcapio

import (
	"errors"
	"fmt"
	"math"
	"math/bits"

	"github.com/capsplit/capsplit/internal/memory"
)

// The limits on an input.
const (
	maxRecordBytes = 16 << 20
	maxInterfaces  = 1 << 16
)

const magicBytes = 4

// A Parser turns the bytes of a capture into packets and blocks, without any I/O. Captures
// that are joined end to end are sections of one. The zero Parser expects a file header.
type Parser struct {
	section    *Section
	interfaces []*Interface
	offset     int64

	// need is how many bytes the next call must have to get any further.
	need int
	// lookingAhead says that those bytes lie past a record and only help to check it.
	lookingAhead bool
	// moreComing says that more of the input is on its way, and atEOF that the data
	// is all that is left of it. On a stream that has paused, neither is set.
	moreComing, atEOF bool

	// skipChecks accepts every record whose framing is right.
	skipChecks bool
	history    recordHistory
	// nextRecord, unless 0, is where a record begins inside the one that was just refused.
	nextRecord int
	// unit probes the time unit of the current classic section, and nextUnit that of
	// a section whose header has not been consumed yet.
	unit, nextUnit unitProbe
	// probeLimit, unless 0, is how far a probe may look.
	probeLimit int
	// probeTimedOut makes a probe decide without waiting for more bytes.
	probeTimedOut bool
	// Each of these completes a sentence that begins with the input's name.
	warnings, notes []string
}

// Parse appends to batch the whole records and blocks at the start of data, up
// to maxPackets packets, and returns their size. They point into data. The rest
// must be offered again, with more bytes behind it.
//
// An error is a *DamageError without a Name, whose Offset counts all that the
// parser has consumed. What came before the damage has been appended.
func (p *Parser) Parse(data []byte, batch *Batch, maxPackets int) (consumed int, err error) {
	return p.runSteps(p.step, data, batch, maxPackets)
}

// ParseStored is Parse for records that were accepted once, and may since have
// been edited or put in another order. It goes by their framing alone.
func (p *Parser) ParseStored(data []byte, batch *Batch) (consumed int, err error) {
	p.skipChecks = true
	return p.Parse(data, batch, math.MaxInt)
}

// Interfaces returns those of the current section, by Index. The list is valid until the next call.
func (p *Parser) Interfaces() []*Interface { return p.interfaces }

// A step parses something at the start of data and returns its size, or sets
// Parser.need, or fails.
type step func(data []byte, batch *Batch, maxPackets int) (size int, err error)

func (p *Parser) runSteps(take step, data []byte, batch *Batch, maxPackets int) (consumed int, err error) {
	p.need = 0
	p.lookingAhead = false
	first := len(batch.Packets)
	for p.need == 0 && err == nil && len(batch.Packets)-first < maxPackets {
		var size int
		size, err = take(data[consumed:], batch, maxPackets-(len(batch.Packets)-first))
		consumed += size
		p.offset += int64(size)
	}
	if err != nil {
		return consumed, &DamageError{Offset: p.offset, Cause: err.Error()}
	}
	return consumed, nil
}

// step takes a run of ordinary packets on the fast path, or else one record or block on
// the general path.
func (p *Parser) step(data []byte, batch *Batch, maxPackets int) (int, error) {
	switch {
	case p.section == nil:
		return p.parseFileHeader(data, batch)
	case p.section.Pcapng:
		if size := p.scanPacketBlocks(data, batch, maxPackets); size > 0 {
			return size, nil
		}
		return p.parseBlock(data, batch)
	case !p.skipChecks && (!p.unit.done || p.unit.nanos):
		return 0, p.checkTimeUnit(data)
	}
	if size := p.scanRecords(data, batch, maxPackets); size > 0 {
		return size, nil
	}
	return p.parseRecord(data, batch)
}

// A scan prefetches the bytes prefetchDistance in front of it, prefetchStep at a time.
const (
	prefetchDistance = 2 << 10
	prefetchStep     = 1 << 10
)

// prefetchAhead prefetches from where the last call ended, and returns where this one
// does. It leaves out the bytes that a long record has skipped.
func prefetchAhead(data []byte, at, prefetched int) int {
	until := at + prefetchDistance + prefetchStep
	memory.Prefetch(data[min(max(at, prefetched), len(data)):min(until, len(data))])
	return until
}

// needs reports whether data is shorter than size, and sets p.need if so.
func (p *Parser) needs(data []byte, size int) bool {
	if len(data) < size {
		p.need = size
	}
	return len(data) < size
}

// needsLookahead is needs for bytes past a record. It is false if they are not on their
// way, and the caller must then do without them.
func (p *Parser) needsLookahead(data []byte, size int) bool {
	p.lookingAhead = p.moreComing && p.needs(data, size)
	return p.lookingAhead
}

// needsMoreLookahead is needsLookahead for a scan that starts again when more bytes have
// come. It asks for twice as many, so that all the scans together take linear time.
func (p *Parser) needsMoreLookahead(data []byte, size int) bool {
	return len(data) < size && p.needsLookahead(data, 2*size)
}

func (p *Parser) parseFileHeader(data []byte, batch *Batch) (int, error) {
	if p.needs(data, magicBytes) {
		return 0, nil
	}
	if startsSection(data) {
		return p.parseBlock(data, batch)
	}
	if !StartsCapture(data) {
		return 0, errors.New("no pcap or pcapng file header")
	}
	if p.needs(data, classicHeader) {
		return 0, nil
	}
	format, err := ParseClassicHeader(data)
	if err != nil {
		return 0, err
	}
	// The header waits for the probe, so that it comes in one batch with the first records.
	if _, mayBeFiner := format.InNanoseconds(); mayBeFiner && !p.skipChecks {
		p.probe(&p.nextUnit, &format, data, classicHeader)
		if !p.nextUnit.done {
			return 0, nil
		}
	}
	p.beginClassic(format, data[:classicHeader], batch)
	if p.nextUnit.records > 0 { // a quiet stream is probed at its first record
		p.unit = p.nextUnit
	}
	p.nextUnit = unitProbe{}
	return classicHeader, nil
}

// beginClassic starts a classic section. It keeps the Section and the Interface if the
// header is the same as the last, so that writers treat such joined captures as one.
func (p *Parser) beginClassic(format ClassicFormat, header []byte, batch *Batch) {
	if p.section == nil || p.section.Pcapng || p.interfaces[0].classic != format {
		only := format.newInterface()
		p.section = only.Section
		p.interfaces = []*Interface{only}
		p.history = recordHistory{}
	}
	_, mayBeFiner := format.InNanoseconds()
	p.unit = unitProbe{done: !mayBeFiner}
	batch.Blocks = append(batch.Blocks, Block{
		Type: SectionBlock, Before: len(batch.Packets), Bytes: header, Section: p.section, Interface: p.interfaces[0],
	})
}

func startsSection(data []byte) bool { return BlockType(byteOrder{}.uint32(data)) == SectionBlock }

// StartsCapture reports whether data begins as a pcap or pcapng file does.
func StartsCapture(data []byte) bool {
	if len(data) < magicBytes {
		return false
	}
	_, _, classic := classicMagic(data)
	return classic || startsSection(data)
}

// startsJoinedCapture tells a file header from a record whose time looks like a
// magic number. Data has at least the bytes of a record's header.
func startsJoinedCapture(data []byte) bool {
	if startsSection(data) {
		mark := byteOrder{}.uint32(data[blockBody:])
		return mark == byteOrderMagic || bits.ReverseBytes32(mark) == byteOrderMagic
	}
	_, o, classic := classicMagic(data)
	if !classic || o.uint16(data[headerVersion:]) != 2 || o.uint16(data[headerVersion+2:]) > 4 {
		return false
	}
	// A header has two reserved words where a record has its lengths.
	for _, o := range [...]byteOrder{{}, {big: true}} {
		if captured := o.uint32(data[classicCaptured:]); captured > 0 && captured <= o.uint32(data[classicWire:]) {
			return false
		}
	}
	return true
}

func tooLarge(what string, size uint32) error {
	return fmt.Errorf("a %s of %d bytes is over the limit of %d MiB", what, size, maxRecordBytes>>20)
}
