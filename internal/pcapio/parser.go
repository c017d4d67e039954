package pcapio

import (
	"errors"
	"fmt"

	"github.com/capsplit/capsplit/internal/prefetch"
)

// The limits on an input.
const (
	maxRecordBytes = 16 << 20
	maxInterfaces  = 1 << 16
)

const magicBytes = 4

// A Parser turns the bytes of one capture into packets and blocks. The zero
// Parser expects a file header.
type Parser struct {
	section    *Section
	interfaces []*Interface
	offset     int64

	// need is how many bytes the next call must have to get any further.
	need int
	// unfinished says that the data is a stretch of an input that may go on.
	unfinished bool
}

// Parse appends to batch the whole records and blocks at the start of data, up
// to maxPackets packets, and returns their size. They point into data. The rest
// must be offered again, with more bytes behind it.
//
// An error is a *DamageError without a Name, whose Offset counts all that the
// parser has consumed. What came before the damage has been appended.
func (p *Parser) Parse(data []byte, batch *Batch, maxPackets int) (consumed int, err error) {
	p.need = 0
	first := len(batch.Packets)
	for p.need == 0 && err == nil && len(batch.Packets)-first < maxPackets {
		var size int
		size, err = p.step(data[consumed:], batch, maxPackets-(len(batch.Packets)-first))
		consumed += size
	}
	p.offset += int64(consumed)
	if err != nil {
		return consumed, &DamageError{Offset: p.offset, Cause: err.Error()}
	}
	return consumed, nil
}

// step takes a run of ordinary packets in a tight loop, or else one thing of
// any kind with every check.
func (p *Parser) step(data []byte, batch *Batch, maxPackets int) (int, error) {
	switch {
	case p.section == nil:
		return p.parseFileHeader(data, batch)
	case p.section.Pcapng:
		if size := p.scanPacketBlocks(data, batch, maxPackets); size > 0 {
			return size, nil
		}
		return p.parseBlock(data, batch)
	}
	if size := scanRecords(data, p.interfaces[0], batch, maxPackets); size > 0 {
		return size, nil
	}
	size, err := p.parseRecord(data, batch)
	if err != nil && startsCapture(data) {
		err = errJoined
	}
	return size, err
}

var errJoined = errors.New("another capture's header follows; captures are joined with --merge, not end to end")

// A scan asks for the bytes lookAhead in front of it, prefetchStep at a time.
const (
	lookAhead    = 2 << 10
	prefetchStep = 1 << 10
)

// askAhead prefetches past what was asked for, and returns how far it got. What
// a long record has skipped is not fetched.
func askAhead(data []byte, at, asked int) int {
	until := at + lookAhead + prefetchStep
	prefetch.Bytes(data[min(max(at, asked), len(data)):min(until, len(data))])
	return until
}

// lacks reports whether data is shorter than size, and notes the need if so.
func (p *Parser) lacks(data []byte, size int) bool {
	if len(data) < size {
		p.need = size
	}
	return len(data) < size
}

func (p *Parser) parseFileHeader(data []byte, batch *Batch) (int, error) {
	if p.lacks(data, magicBytes) {
		return 0, nil
	}
	if startsSection(data) {
		return p.parseBlock(data, batch)
	}
	if !startsCapture(data) {
		return 0, errors.New("no pcap or pcapng file header")
	}
	if p.lacks(data, classicHeader) {
		return 0, nil
	}
	format, err := ParseClassicHeader(data)
	if err != nil {
		return 0, err
	}
	only := format.newInterface()
	p.section, p.interfaces = only.Section, []*Interface{only}
	batch.Blocks = append(batch.Blocks, Block{
		Type: SectionBlock, Before: len(batch.Packets), Bytes: data[:classicHeader], Section: p.section, Interface: only,
	})
	return classicHeader, nil
}

func startsSection(data []byte) bool { return BlockType(order{}.uint32(data)) == SectionBlock }

func startsCapture(data []byte) bool {
	if len(data) < magicBytes {
		return false
	}
	_, _, classic := classicMagic(data)
	return classic || startsSection(data)
}

func tooLarge(what string, size uint32) error {
	return fmt.Errorf("a %s of %d bytes is over the limit of %d MiB", what, size, maxRecordBytes>>20)
}
