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

// A sorter gives back packets in order of time, and equal times in the order in
// which they came. It sorts as many as fit in memory into a run, keeps runs on
// shelves, and merges them.
type sorter struct {
	memoryBytes int
	interfaces  interfaceTable
	pile        pile
	shelf       *shelf
	runs        queue[run]
	made        int
}

// A run is what is known of a cursor over sorted packets.
type run struct {
	level int
	// sealed is when its last packet had come.
	sealed time.Time
}

func (s *sorter) add(ctx context.Context, p pcapio.Packet, t pcapio.Time, input int) error {
	if s.pile.size()+len(p.Record) > s.memoryBytes {
		if err := s.seal(ctx); err != nil {
			return err
		}
	}
	s.pile.add(p.Record, s.interfaces.idOf(p.Interface), uint32(input), t, s.memoryBytes)
	return nil
}

func (s *sorter) isEmpty() bool { return len(s.runs) == 0 && len(s.pile.entries) == 0 }

// seal makes a run on a shelf of the packets that are in memory.
func (s *sorter) seal(ctx context.Context) error {
	if len(s.pile.entries) == 0 {
		return nil
	}
	if s.shelf == nil {
		s.shelf = newShelf(reordering, &s.interfaces)
	}
	start := s.shelf.size
	s.pile.sort()
	for _, e := range s.pile.entries {
		record, id, input := s.pile.record(e)
		if err := s.shelf.add(record, id, 0, input); err != nil {
			return errors.Join(err, s.shelf.since(start, 0).Close())
		}
	}
	s.pile.bytes, s.pile.entries = s.pile.bytes[:0], s.pile.entries[:0]
	if err := s.addRun(ctx, s.shelf.since(start, runBufferBytes), s.nextPosition(), run{sealed: time.Now()}); err != nil {
		return err
	}
	return s.compact(ctx, 0)
}

// finish makes the last run where it lies. Nothing may be added afterwards.
func (s *sorter) finish(ctx context.Context) error {
	s.pile.sort()
	return s.addRun(ctx, &pileSource{pile: &s.pile, interfaces: s.interfaces.list}, s.nextPosition(), run{})
}

func (s *sorter) nextPosition() int {
	s.made++
	return s.made
}

// addRun takes a source of sorted packets, whose batches are not empty.
func (s *sorter) addRun(ctx context.Context, source pcapio.Source, position int, r run) error {
	c := &cursor{source: source, position: position}
	if err := c.nextBatch(ctx); err != nil {
		return errors.Join(unlessEOF(err), c.close())
	}
	c.time = c.batch.Packets[0].Time()
	s.runs = append(s.runs, queued[run]{c, r})
	s.runs.arrange()
	return nil
}

// compact merges the runs of a level if there are too many. They are the latest
// runs, so the order of equal times survives.
func (s *sorter) compact(ctx context.Context, level int) error {
	var merged, others queue[run]
	result := run{level: level + 1}
	for _, r := range s.runs {
		if r.owner.level != level {
			others = append(others, r)
		} else if merged = append(merged, r); r.owner.sealed.After(result.sealed) {
			result.sealed = r.owner.sealed
		}
	}
	if len(merged) < maxRuns {
		return nil
	}
	target := newShelf(reordering, &s.interfaces)
	merged.arrange()
	var err error
	for len(merged) > 0 && err == nil {
		if err = target.addPacket(merged[0].cursor); err == nil {
			err = advance(ctx, &merged)
		}
	}
	s.runs, s.shelf = slices.Concat(others, merged), nil
	if err := errors.Join(err, s.addRun(ctx, target.since(0, runBufferBytes), s.nextPosition(), result)); err != nil {
		return err
	}
	return s.compact(ctx, level+1)
}

// advance passes the packet in front of some runs.
func advance(ctx context.Context, runs *queue[run]) error {
	c := (*runs)[0].cursor
	c.packet++
	if c.packet == len(c.batch.Packets) {
		if err := c.nextBatch(ctx); err != nil {
			runs.pop()
			return errors.Join(unlessEOF(err), c.close())
		}
	}
	runs.retime()
	return nil
}

func (s *sorter) close() (err error) {
	for _, r := range s.runs {
		err = errors.Join(err, r.close())
	}
	s.runs, s.pile = nil, pile{}
	return err
}

// A pile is packets in memory, in no order until it is sorted.
//
//	size | interface | input | record
type pile struct {
	bytes   []byte
	entries []pileEntry
}

type pileEntry struct {
	seconds int64
	nanos   int32
	offset  uint32
}

const pileLabelBytes, pileEntryBytes = 12, 16

func (p *pile) size() int { return len(p.bytes) + pileEntryBytes*len(p.entries) }

// add grows the pile to its limit in one step, once it is clear that it is not a
// small one. Steps would leave several times as much as garbage.
func (p *pile) add(record []byte, id, input uint32, t pcapio.Time, limit int) {
	const small = 1 << 20
	if need := len(p.bytes) + pileLabelBytes + len(record); need > cap(p.bytes) && need > small {
		p.bytes = append(make([]byte, 0, max(need, limit+pileLabelBytes)), p.bytes...)
	}
	p.entries = append(p.entries, pileEntry{t.Seconds, t.Nanos, uint32(len(p.bytes))})
	p.bytes = binary.LittleEndian.AppendUint64(p.bytes, uint64(id)<<32|uint64(len(record)))
	p.bytes = append(binary.LittleEndian.AppendUint32(p.bytes, input), record...)
}

func (p *pile) record(e pileEntry) (record []byte, id, input uint32) {
	label := binary.LittleEndian.Uint64(p.bytes[e.offset:])
	return p.bytes[e.offset+pileLabelBytes:][:uint32(label)], uint32(label >> 32), binary.LittleEndian.Uint32(p.bytes[e.offset+8:])
}

func (p *pile) sort() {
	slices.SortFunc(p.entries, func(a, b pileEntry) int {
		switch {
		case a.seconds != b.seconds:
			return cmp.Compare(a.seconds, b.seconds)
		case a.nanos != b.nanos:
			return int(a.nanos - b.nanos)
		}
		return cmp.Compare(a.offset, b.offset)
	})
}

// A pileSource yields the packets of a sorted pile.
type pileSource struct {
	pile       *pile
	interfaces []*pcapio.Interface
	next       int
}

func (s *pileSource) Next(_ context.Context, batch *pcapio.Batch) error {
	const batchPackets = 512
	batch.Release()
	rest := s.pile.entries[s.next:]
	if len(rest) == 0 {
		return io.EOF
	}
	for _, e := range rest[:min(len(rest), batchPackets)] {
		record, id, input := s.pile.record(e)
		batch.SetInput(len(batch.Packets), int(input))
		batch.Packets = append(batch.Packets, pcapio.Packet{Record: record, Interface: s.interfaces[id]})
	}
	s.next += len(batch.Packets)
	return nil
}

func (*pileSource) Close() error { return nil }
