package job

import (
	"context"
	"fmt"
	"slices"

	"github.com/capsplit/capsplit/split/session"
)

// measureBuckets reads the task to make the tracker drop the buckets that fail --where, or are too small.
func (p *pass) measureBuckets(ctx context.Context) error {
	buckets := p.tracking.buckets
	buckets.Measure()
	measure := p.measure
	if p.whereTestsBuckets() {
		measure = p.measureAndTest
	}
	passes, err := measure(ctx)
	if err != nil {
		return err
	}
	selected, count := make([]session.Column[bool], buckets.Shards()), 0
	for number, ref := range buckets.All() {
		if passes[number] {
			*selected[ref.Shard].At(ref.Row) = true
			count++
		}
	}
	p.skip = p.Limits.SkipSingle && count <= 1
	if p.skip {
		p.observer.Note(fmt.Sprintf("all packets of %s fall in one bucket, so -z writes nothing", p.task.name()))
	}
	buckets.Rewind(func(ref session.Ref, size session.Size) bool {
		if !*selected[ref.Shard].At(ref.Row) {
			return false
		}
		large := size.Packets >= p.Limits.MinPackets && size.Bytes >= p.Limits.MinBytes
		if !large {
			p.tracking.tooSmall++
		}
		return large && !p.skip
	})
	if p.tracking.sessions != nil {
		p.tracking.sessions.Rewind(func(session.Ref, session.Size) bool { return true })
	}
	return nil
}

// measure is measureAndTest for when there is nothing to test, so that every bucket passes.
func (p *pass) measure(ctx context.Context) (passes []bool, _ error) {
	source, err := p.source(ctx, 0)
	if err != nil {
		return nil, err
	}
	err = readEarlier(ctx, source, p.options(source))
	return slices.Repeat([]bool{true}, p.tracking.buckets.Len()), err
}
