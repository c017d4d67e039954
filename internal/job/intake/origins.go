package intake

import (
	"context"
	"sync"

	"github.com/capsplit/capsplit/pcapio"
)

// An origin says which packet of which file a packet is. The file is nil for a stream.
// The number counts from 1, in the order in which the file's packets are recorded.
type origin struct {
	file   *file
	number uint64
}

func (o origin) isStored() bool { return o.file != nil && o.number <= o.file.stored() }

// A span is consecutive origins in one file.
type span struct {
	origin
	count uint64
}

// end returns the origin after the last one.
func (s *span) end() origin { return origin{s.file, s.number + s.count} }

// An originQueue holds the origins of packets that are under way. It is safe for concurrent use.
type originQueue struct {
	mu    sync.Mutex
	spans []span
}

func (q *originQueue) push(origins []origin) {
	q.mu.Lock()
	defer q.mu.Unlock()
	for _, from := range origins {
		if last := len(q.spans) - 1; last >= 0 && q.spans[last].end() == from {
			q.spans[last].count++
		} else {
			q.spans = append(q.spans, span{from, 1})
		}
	}
}

// pop takes out the origins of the first packets.
func (q *originQueue) pop(packets uint64, visit func(span)) {
	q.mu.Lock()
	defer q.mu.Unlock()
	for packets > 0 {
		first := &q.spans[0]
		taken := min(packets, first.count)
		visit(span{first.origin, taken})
		packets -= taken
		first.number += taken
		first.count -= taken
		if first.count == 0 {
			q.spans = q.spans[1:]
		}
	}
}

func (q *originQueue) isEmpty() bool {
	q.mu.Lock()
	defer q.mu.Unlock()
	return len(q.spans) == 0
}

// An originFinder finds the origins of the packets of merged inputs.
type originFinder struct {
	pcapio.Source
	files   []*file
	packets uint64
	// origins are those of the last batch.
	origins []origin
	// tags stores each packet's index in origins as its input, so that its origin can
	// still be found after duplicates are dropped.
	tags bool
}

// Next implements pcapio.Source.
func (f *originFinder) Next(ctx context.Context, batch *pcapio.Batch) error {
	if err := f.Source.Next(ctx, batch); err != nil {
		return err
	}
	f.origins = f.origins[:0]
	for i := range batch.Packets {
		from := origin{file: f.files[batch.InputOf(i)], number: f.packets + uint64(i)}
		if from.file != nil {
			from.file.passed++
			from.number = from.file.passed
		}
		f.origins = append(f.origins, from)
		if f.tags {
			batch.SetInput(i, i)
		}
	}
	batch.First = f.packets
	batch.Numbers = batch.Numbers[:0]
	f.packets += uint64(len(batch.Packets))
	return nil
}

// An originSource is a source that queues the origins of the packets that it yields.
type originSource struct {
	pcapio.Source
	finder *originFinder
	to     *originQueue
}

// Next implements pcapio.Source.
func (f *originSource) Next(ctx context.Context, batch *pcapio.Batch) error {
	if err := f.Source.Next(ctx, batch); err != nil {
		return err
	}
	origins := f.finder.origins
	if f.finder.tags {
		for i := range batch.Packets {
			origins[i] = origins[batch.InputOf(i)]
		}
	}
	f.to.push(origins[:len(batch.Packets)])
	return nil
}
