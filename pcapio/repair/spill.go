package repair

import (
	"bytes"
	"context"
	"encoding/binary"
	"io"

	"github.com/capsplit/capsplit/internal/fsys"
	"github.com/capsplit/capsplit/pcapio"
)

// An interfaceTable numbers interfaces, so that records can be stored without pointers.
// Interfaces with the same declaration share a number.
type interfaceTable struct {
	list      []*pcapio.Interface
	byContent map[interfaceContent]uint32
	recent    map[*pcapio.Interface]uint32
	last      *pcapio.Interface
	lastID    uint32
}

type interfaceContent struct {
	index       uint32
	bigEndian   bool
	declaration string
}

func (t *interfaceTable) idOf(i *pcapio.Interface) uint32 {
	if i != t.last {
		t.last, t.lastID = i, t.find(i)
	}
	return t.lastID
}

func (t *interfaceTable) find(i *pcapio.Interface) uint32 {
	const maxRecent = 1024
	id, known := t.recent[i]
	if known {
		return id
	}
	if t.list == nil {
		t.byContent = map[interfaceContent]uint32{}
		t.recent = map[*pcapio.Interface]uint32{}
	}
	content := interfaceContent{i.Index, i.Section.BigEndian, string(i.Block)}
	if !i.Section.Pcapng {
		content.declaration = string(i.Section.Header)
	}
	id, known = t.byContent[content]
	if !known {
		id = uint32(len(t.list))
		t.byContent[content] = id
		t.list = append(t.list, i)
	}
	if len(t.recent) == maxRecent {
		clear(t.recent)
	}
	t.recent[i] = id
	return id
}

// In a spill, each packet or block follows a header of four words.
//
//	size | interface, or noInterface | flags | a block's type, or a packet's input
const (
	spillHeaderBytes = 16
	noInterface      = 1<<32 - 1

	isBlock     = 1
	isPcapng    = 2
	isBigEndian = 4
)

// A spill holds packets and blocks in a temporary file. Any number of parts of it can be
// read at once, with one descriptor and little memory.
type spill struct {
	spool      *fsys.Spool
	interfaces *interfaceTable
	header     [spillHeaderBytes]byte
	// size is where the last whole packet or block ends, and failure why nothing more can be added.
	size    int64
	failure error
	// readers counts the open spillReaders. The last to close empties the spill.
	readers int
}

// spillMemory is how much a spill holds before it needs a file.
const spillMemory = 1 << 20

func newSpill(purpose string, interfaces *interfaceTable) *spill {
	return &spill{spool: fsys.NewSpool(purpose, spillMemory), interfaces: interfaces}
}

// addPacket adds the packet that a cursor is at.
func (s *spill) addPacket(c *cursor) error {
	p := c.batch.Packets[c.packet]
	return s.add(p.Record, s.interfaces.idOf(p.Interface), 0, uint32(c.input()))
}

func (s *spill) addBlock(b pcapio.Block) error {
	id, flags := uint32(noInterface), uint32(isBlock)
	if b.Interface != nil {
		id = s.interfaces.idOf(b.Interface)
	}
	if b.Section.Pcapng {
		flags |= isPcapng
	}
	if b.Section.BigEndian {
		flags |= isBigEndian
	}
	return s.add(b.Bytes, id, flags, uint32(b.Type))
}

func (s *spill) add(data []byte, id, flags, detail uint32) error {
	for i, word := range [...]uint32{uint32(len(data)), id, flags, detail} {
		binary.LittleEndian.PutUint32(s.header[4*i:], word)
	}
	if s.failure == nil && s.spool.Size() != s.size {
		s.failure = pcapio.ErrShrunk // a fault interrupted the previous write
	}
	for _, part := range [...][]byte{s.header[:], data} {
		if s.failure == nil {
			_, s.failure = s.spool.Write(part)
		}
	}
	if s.failure == nil {
		s.size = s.spool.Size()
	}
	return s.failure
}

// readerFrom returns a source of all that has been added from an offset on.
func (s *spill) readerFrom(start int64, bufferBytes int) *spillReader {
	s.readers++
	return &spillReader{spill: s, offset: start, limit: s.size, bufferBytes: bufferBytes, end: io.EOF}
}

// A spillReader is a Source of a part of a spill. Each batch must be released before the
// next is read. Except in a section header, a block's Section gives only its format and
// byte order.
type spillReader struct {
	spill         *spill
	offset, limit int64
	bufferBytes   int
	buffer        []byte

	// These repeat what the spilled source reported.
	skipped       uint64
	progress      int64
	end, closeErr error
}

func (s *spillReader) Next(_ context.Context, batch *pcapio.Batch) error {
	batch.Release()
	if s.offset == s.limit && s.skipped == 0 {
		return s.end
	}
	batch.Skipped, batch.Progress, s.skipped = s.skipped, s.progress, 0
	for size := s.bufferBytes; s.offset < s.limit && len(batch.Packets)+len(batch.Blocks) == 0; {
		size = int(min(int64(size), s.limit-s.offset))
		if size > cap(s.buffer) || cap(s.buffer) > s.bufferBytes {
			s.buffer = make([]byte, size)
		}
		data := s.buffer[:size]
		if _, err := s.spill.spool.ReadAt(data, s.offset); err != nil {
			return err
		}
		for len(data) >= spillHeaderBytes {
			size = spillHeaderBytes + int(binary.LittleEndian.Uint32(data))
			if size > len(data) {
				break
			}
			s.unpack(data[:size], batch)
			data = data[size:]
			s.offset += int64(size)
		}
	}
	return nil
}

func (s *spillReader) unpack(entry []byte, batch *pcapio.Batch) {
	var from *pcapio.Interface
	if id := binary.LittleEndian.Uint32(entry[4:]); id != noInterface {
		from = s.spill.interfaces.list[id]
	}
	data := entry[spillHeaderBytes:]
	flags := binary.LittleEndian.Uint32(entry[8:])
	detail := binary.LittleEndian.Uint32(entry[12:])
	if flags&isBlock == 0 {
		batch.SetInput(len(batch.Packets), int(detail))
		batch.Packets = append(batch.Packets, pcapio.Packet{Record: data, Interface: from})
		return
	}
	block := pcapio.Block{
		Type: pcapio.BlockType(detail), Before: len(batch.Packets), Bytes: data, Interface: from,
		Section: &pcapio.Section{Pcapng: flags&isPcapng != 0, BigEndian: flags&isBigEndian != 0},
	}
	if block.Type == pcapio.SectionBlock {
		block.Section.Header = bytes.Clone(data)
	}
	batch.Blocks = append(batch.Blocks, block)
}

func (s *spillReader) Close() error {
	s.spill.readers--
	if s.spill.readers == 0 {
		s.spill.size, s.spill.failure = 0, nil
		_ = s.spill.spool.Close() // nothing more is read from it
	}
	return s.closeErr
}

// A blockQueue holds the blocks that are emitted ahead of the packets.
type blockQueue struct {
	spill *spill
	// front is nil until the blocks are taken. None is added from then on until
	// all have been.
	front *cursor
}

// moveTo adds the blocks to a batch, and reports whether it had room for them all.
func (q *blockQueue) moveTo(ctx context.Context, b *pcapio.Builder, unifier *pcapio.Unifier) (done bool, err error) {
	const bufferBytes = 64 << 10
	if q.front == nil && q.spill.size > 0 {
		q.front = &cursor{source: q.spill.readerFrom(0, bufferBytes)}
	}
	for c := q.front; c != nil; {
		if b.Full() {
			return false, nil
		}
		if c.atBlock() {
			unifier.AddBlock(b, c.batch.Blocks[c.block])
			c.block++
		} else if err := c.nextBatch(ctx); err != nil {
			q.front = nil
			_ = c.close() // closing a spillReader does not fail
			return true, unlessEOF(err)
		}
	}
	return true, nil
}

// unlessEOF returns nil for the end of a source, but not for an error that only wraps
// io.EOF.
func unlessEOF(err error) error {
	if err == io.EOF { //nolint:errorlint // sources return io.EOF itself
		return nil
	}
	return err
}
