package repair

import (
	"cmp"
	"context"
	"encoding/binary"
	"errors"
	"io"
	"slices"
	"time"

	"github.com/capsplit/capsplit/pcapio"
)

const (
	// maxRuns of one level are merged into one of the next, which keeps the memory
	// for reading them flat.
	maxRuns        = 128
	runBufferBytes = 64 << 10
	reordering     = "--reorder"
)

// A sorter is a stable external merge sort of packets by time. It sorts as many as fit
// in memory into a run, spills the runs, and merges them.
type sorter struct {
	memoryBytes int
	interfaces  interfaceTable
	buffer      sortBuffer
	spill       *spill
	runs        cursorHeap[run]
	runCount    int
}

// A run describes a sorted series of packets.
type run struct {
	level int
	// flushed is when the run was made, which is after its last packet arrived.
	flushed time.Time
}

func (s *sorter) add(ctx context.Context, p pcapio.Packet, t pcapio.Time, input int) error {
	if s.buffer.size()+len(p.Record) > s.memoryBytes {
		if err := s.flush(ctx); err != nil {
			return err
		}
	}
	s.buffer.add(p.Record, s.interfaces.idOf(p.Interface), uint32(input), t, s.memoryBytes)
	return nil
}

func (s *sorter) isEmpty() bool { return len(s.runs) == 0 && len(s.buffer.entries) == 0 }

// flush sorts the buffered packets, and spills them as a run.
func (s *sorter) flush(ctx context.Context) error {
	if len(s.buffer.entries) == 0 {
		return nil
	}
	if s.spill == nil {
		s.spill = newSpill(reordering, &s.interfaces)
	}
	start := s.spill.size
	s.buffer.sort()
	for _, e := range s.buffer.entries {
		record, id, input := s.buffer.record(e)
		if err := s.spill.add(record, id, 0, input); err != nil {
			return errors.Join(err, s.spill.readerFrom(start, 0).Close())
		}
	}
	s.buffer.bytes, s.buffer.entries = s.buffer.bytes[:0], s.buffer.entries[:0]
	if err := s.addRun(ctx, s.spill.readerFrom(start, runBufferBytes), s.nextPosition(), run{flushed: time.Now()}); err != nil {
		return err
	}
	return s.compact(ctx, 0)
}

// finish makes the buffered packets the last run, without spilling them. Nothing may be
// added afterwards.
func (s *sorter) finish(ctx context.Context) error {
	s.buffer.sort()
	return s.addRun(ctx, &sortBufferSource{buffer: &s.buffer, interfaces: s.interfaces.list}, s.nextPosition(), run{})
}

func (s *sorter) nextPosition() int {
	s.runCount++
	return s.runCount
}

// addRun takes a source of sorted packets, whose batches are not empty.
func (s *sorter) addRun(ctx context.Context, source pcapio.Source, position int, r run) error {
	c := &cursor{source: source, position: position}
	if err := c.nextBatch(ctx); err != nil {
		return errors.Join(unlessEOF(err), c.close())
	}
	c.time = c.batch.Packets[0].Time()
	s.runs = append(s.runs, heapEntry[run]{c, r})
	s.runs.heapify()
	return nil
}

// compact merges the runs of a level if there are too many. They are the latest
// runs, so the order of equal times survives.
func (s *sorter) compact(ctx context.Context, level int) error {
	var merged, others cursorHeap[run]
	result := run{level: level + 1}
	for _, r := range s.runs {
		if r.owner.level != level {
			others = append(others, r)
			continue
		}
		merged = append(merged, r)
		if r.owner.flushed.After(result.flushed) {
			result.flushed = r.owner.flushed
		}
	}
	if len(merged) < maxRuns {
		return nil
	}
	target := newSpill(reordering, &s.interfaces)
	merged.heapify()
	var err error
	for len(merged) > 0 && err == nil {
		err = target.addPacket(merged[0].cursor)
		if err == nil {
			err = advance(ctx, &merged)
		}
	}
	s.runs = slices.Concat(others, merged)
	s.spill = nil
	if err := errors.Join(err, s.addRun(ctx, target.readerFrom(0, runBufferBytes), s.nextPosition(), result)); err != nil {
		return err
	}
	return s.compact(ctx, level+1)
}

// advance moves past the earliest packet of some runs.
func advance(ctx context.Context, runs *cursorHeap[run]) error {
	c := (*runs)[0].cursor
	c.packet++
	if c.packet == len(c.batch.Packets) {
		if err := c.nextBatch(ctx); err != nil {
			runs.pop()
			return errors.Join(unlessEOF(err), c.close())
		}
	}
	runs.updateFront()
	return nil
}

func (s *sorter) close() (err error) {
	for _, r := range s.runs {
		err = errors.Join(err, r.close())
	}
	s.runs = nil
	s.buffer = sortBuffer{}
	return err
}

// A sortBuffer holds packets in memory until they are sorted. Each has this form in
// bytes:
//
//	size | interface | input | record
type sortBuffer struct {
	bytes   []byte
	entries []sortEntry
}

type sortEntry struct {
	seconds int64
	nanos   int32
	offset  uint32
}

const sortHeaderBytes, sortEntryBytes = 12, 16

func (p *sortBuffer) size() int { return len(p.bytes) + sortEntryBytes*len(p.entries) }

// add appends a record. Once the buffer is over 1 MiB, it grows to its limit in one
// step, because several steps would leave several times as much garbage.
func (p *sortBuffer) add(record []byte, id, input uint32, t pcapio.Time, limit int) {
	const small = 1 << 20
	if need := len(p.bytes) + sortHeaderBytes + len(record); need > cap(p.bytes) && need > small {
		p.bytes = append(make([]byte, 0, max(need, limit+sortHeaderBytes)), p.bytes...)
	}
	p.entries = append(p.entries, sortEntry{t.Seconds, t.Nanos, uint32(len(p.bytes))})
	p.bytes = binary.LittleEndian.AppendUint64(p.bytes, uint64(id)<<32|uint64(len(record)))
	p.bytes = append(binary.LittleEndian.AppendUint32(p.bytes, input), record...)
}

func (p *sortBuffer) record(e sortEntry) (record []byte, id, input uint32) {
	header := binary.LittleEndian.Uint64(p.bytes[e.offset:])
	return p.bytes[e.offset+sortHeaderBytes:][:uint32(header)], uint32(header >> 32), binary.LittleEndian.Uint32(p.bytes[e.offset+8:])
}

func (p *sortBuffer) sort() {
	slices.SortFunc(p.entries, func(a, b sortEntry) int {
		switch {
		case a.seconds != b.seconds:
			return cmp.Compare(a.seconds, b.seconds)
		case a.nanos != b.nanos:
			return int(a.nanos - b.nanos)
		}
		return cmp.Compare(a.offset, b.offset)
	})
}

// A sortBufferSource yields the packets of a sorted buffer.
type sortBufferSource struct {
	buffer     *sortBuffer
	interfaces []*pcapio.Interface
	next       int
}

func (s *sortBufferSource) Next(_ context.Context, batch *pcapio.Batch) error {
	const batchPackets = 512
	batch.Release()
	rest := s.buffer.entries[s.next:]
	if len(rest) == 0 {
		return io.EOF
	}
	for _, e := range rest[:min(len(rest), batchPackets)] {
		record, id, input := s.buffer.record(e)
		batch.SetInput(len(batch.Packets), int(input))
		batch.Packets = append(batch.Packets, pcapio.Packet{Record: record, Interface: s.interfaces[id]})
	}
	s.next += len(batch.Packets)
	return nil
}

func (*sortBufferSource) Close() error { return nil }
