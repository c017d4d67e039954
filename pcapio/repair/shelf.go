package repair

import (
	"bytes"
	"context"
	"encoding/binary"
	"io"

	"github.com/capsplit/capsplit/internal/fsys"
	"github.com/capsplit/capsplit/pcapio"
)

// An interfaceTable numbers interfaces, so that records can be stored without
// pointers. Those whose records are read in the same way share a number.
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
		t.byContent, t.recent = map[interfaceContent]uint32{}, map[*pcapio.Interface]uint32{}
	}
	content := interfaceContent{i.Index, i.Section.BigEndian, string(i.Block)}
	if !i.Section.Pcapng {
		content.declaration = string(i.Section.Header)
	}
	id, known = t.byContent[content]
	if !known {
		id = uint32(len(t.list))
		t.byContent[content], t.list = id, append(t.list, i)
	}
	if len(t.recent) == maxRecent {
		clear(t.recent)
	}
	t.recent[i] = id
	return id
}

// On a shelf, each packet or block follows a label.
//
//	size | interface, or noInterface | flags | a block's type, or a packet's input
const (
	labelBytes  = 16
	noInterface = 1<<32 - 1

	isBlock     = 1
	isPcapng    = 2
	isBigEndian = 4
)

// A shelf is a spool of packets and blocks. Any number of stretches of it can be
// read at once, with one descriptor and little memory.
type shelf struct {
	spool      *fsys.Spool
	interfaces *interfaceTable
	label      [labelBytes]byte
	// size is where the last whole packet or block ends, and failure why no more is added.
	size    int64
	failure error
	// readers counts the stretches that are open. The last to close empties the shelf.
	readers int
}

// shelfMemory is how much a shelf holds before it needs a file.
const shelfMemory = 1 << 20

func newShelf(purpose string, interfaces *interfaceTable) *shelf {
	return &shelf{spool: fsys.NewSpool(purpose, shelfMemory), interfaces: interfaces}
}

// addPacket adds the packet that a cursor is at.
func (s *shelf) addPacket(c *cursor) error {
	p := c.batch.Packets[c.packet]
	return s.add(p.Record, s.interfaces.idOf(p.Interface), 0, uint32(c.input()))
}

func (s *shelf) addBlock(b pcapio.Block) error {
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

func (s *shelf) add(data []byte, id, flags, detail uint32) error {
	for i, word := range [...]uint32{uint32(len(data)), id, flags, detail} {
		binary.LittleEndian.PutUint32(s.label[4*i:], word)
	}
	if s.failure == nil && s.spool.Size() != s.size {
		s.failure = pcapio.ErrShrunk // it struck in the middle of a copy
	}
	for _, part := range [...][]byte{s.label[:], data} {
		if s.failure == nil {
			_, s.failure = s.spool.Write(part)
		}
	}
	if s.failure == nil {
		s.size = s.spool.Size()
	}
	return s.failure
}

// since returns a source of what has been added since the shelf had a size.
func (s *shelf) since(start int64, bufferBytes int) *stretch {
	s.readers++
	return &stretch{shelf: s, offset: start, limit: s.size, bufferBytes: bufferBytes, end: io.EOF}
}

// A stretch is a Source of a part of a shelf. Each batch must be released before
// the next, and a block's Section only tells its format, unless it begins one.
type stretch struct {
	shelf         *shelf
	offset, limit int64
	bufferBytes   int
	buffer        []byte

	// What the source that was shelved reported.
	skipped      uint64
	progress     int64
	end, closing error
}

func (s *stretch) Next(_ context.Context, batch *pcapio.Batch) error {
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
		if _, err := s.shelf.spool.ReadAt(data, s.offset); err != nil {
			return err
		}
		for len(data) >= labelBytes {
			size = labelBytes + int(binary.LittleEndian.Uint32(data))
			if size > len(data) {
				break
			}
			s.unpack(data[:size], batch)
			data, s.offset = data[size:], s.offset+int64(size)
		}
	}
	return nil
}

func (s *stretch) unpack(labelled []byte, batch *pcapio.Batch) {
	var from *pcapio.Interface
	if id := binary.LittleEndian.Uint32(labelled[4:]); id != noInterface {
		from = s.shelf.interfaces.list[id]
	}
	data, flags := labelled[labelBytes:], binary.LittleEndian.Uint32(labelled[8:])
	detail := binary.LittleEndian.Uint32(labelled[12:])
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

func (s *stretch) Close() error {
	s.shelf.readers--
	if s.shelf.readers == 0 {
		s.shelf.size, s.shelf.failure = 0, nil
		_ = s.shelf.spool.Close() // all that mattered of it has been read
	}
	return s.closing
}

// A blockQueue holds blocks that go ahead of the packets.
type blockQueue struct {
	shelf *shelf
	// front is nil until the blocks are taken. None is added from then on until
	// all have been.
	front *cursor
}

// moveTo adds the blocks to a batch, and reports whether it had room for them all.
func (q *blockQueue) moveTo(ctx context.Context, b *pcapio.Builder, unifier *pcapio.Unifier) (done bool, err error) {
	const bufferBytes = 64 << 10
	if q.front == nil && q.shelf.size > 0 {
		q.front = &cursor{source: q.shelf.since(0, bufferBytes)}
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
			_ = c.close() // a stretch's own Close does not fail
			return true, unlessEOF(err)
		}
	}
	return true, nil
}

// unlessEOF passes over the end of a source, but not a fault that wraps io.EOF.
func unlessEOF(err error) error {
	if err == io.EOF { //nolint:errorlint // sources return io.EOF itself
		return nil
	}
	return err
}
