package intake

import (
	"context"
	"sync"

	"github.com/capsplit/capsplit/pcapio"
)

// A place is where a packet is from. The file is nil for a stream. The number counts
// from 1, in the order in which the file's packets are recorded.
type place struct {
	file   *file
	number uint64
}

func (p place) isStored() bool { return p.file != nil && p.number <= p.file.stored() }

// A span is consecutive places.
type span struct {
	place
	count uint64
}

// A queue holds the places of packets that are under way. It is safe for concurrent use.
type queue struct {
	mu    sync.Mutex
	spans []span
}

func (q *queue) push(places []place) {
	q.mu.Lock()
	defer q.mu.Unlock()
	for _, p := range places {
		if last := len(q.spans) - 1; last >= 0 && q.spans[last].file == p.file && q.spans[last].number+q.spans[last].count == p.number {
			q.spans[last].count++
		} else {
			q.spans = append(q.spans, span{p, 1})
		}
	}
}

// pop takes out the places of the first packets.
func (q *queue) pop(packets uint64, visit func(span)) {
	q.mu.Lock()
	defer q.mu.Unlock()
	for packets > 0 {
		first := &q.spans[0]
		taken := min(packets, first.count)
		visit(span{first.place, taken})
		packets, first.number, first.count = packets-taken, first.number+taken, first.count-taken
		if first.count == 0 {
			q.spans = q.spans[1:]
		}
	}
}

func (q *queue) isEmpty() bool {
	q.mu.Lock()
	defer q.mu.Unlock()
	return len(q.spans) == 0
}

// A numberer finds the places of the packets of merged inputs.
type numberer struct {
	pcapio.Source
	files   []*file
	packets uint64
	// places are those of the last batch.
	places []place
	// tags makes each packet's input its index in places, for a stage that drops some.
	tags bool
}

// Next implements pcapio.Source.
func (n *numberer) Next(ctx context.Context, batch *pcapio.Batch) error {
	if err := n.Source.Next(ctx, batch); err != nil {
		return err
	}
	n.places = n.places[:0]
	for i := range batch.Packets {
		p := place{file: n.files[batch.InputOf(i)], number: n.packets + uint64(i)}
		if p.file != nil {
			p.file.passed++
			p.number = p.file.passed
		}
		n.places = append(n.places, p)
		if n.tags {
			batch.SetInput(i, i)
		}
	}
	batch.First, batch.Numbers = n.packets, batch.Numbers[:0]
	n.packets += uint64(len(batch.Packets))
	return nil
}

// A feed queues the places of the packets that it yields.
type feed struct {
	pcapio.Source
	numberer *numberer
	to       *queue
}

// Next implements pcapio.Source.
func (f *feed) Next(ctx context.Context, batch *pcapio.Batch) error {
	if err := f.Source.Next(ctx, batch); err != nil {
		return err
	}
	places := f.numberer.places
	if f.numberer.tags {
		for i := range batch.Packets {
			places[i] = places[batch.InputOf(i)]
		}
	}
	f.to.push(places[:len(batch.Packets)])
	return nil
}
