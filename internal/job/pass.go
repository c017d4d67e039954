package job

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/capsplit/capsplit/internal/job/open"
	"github.com/capsplit/capsplit/internal/notice"
	"github.com/capsplit/capsplit/pcapio/dissect"
	"github.com/capsplit/capsplit/split"
	"github.com/capsplit/capsplit/split/files"
	"github.com/capsplit/capsplit/split/filter"
	"github.com/capsplit/capsplit/split/session"
)

// A pass is the reading of a task that gives its result. Options that must know
// a whole session or bucket first have earlier readings, which prepare it.
type pass struct {
	// runner is the task's own copy, since an earlier reading may change its Selection.
	*runner
	task      *task
	resources files.Resources
	tracking  tracking
	edits     edits
	// rows is set if the buckets are to be listed.
	rows *rowMaker
	// skip is set if nothing is to be written, not even a header.
	skip bool
	// cutShort is set if a signal ended the copy of a stream.
	cutShort bool
}

// withPass does the earlier readings of a task, and calls last to do the final one.
func (r *runner) withPass(ctx context.Context, t *task, resources files.Resources, rows bool, last func(context.Context, *pass) error) (err error) {
	p := &pass{runner: r, task: t, resources: resources}
	if err := r.checkStores(t); err != nil {
		return err
	}
	if r.rereads() {
		own := *r
		ctx, p.runner = notice.Once(ctx), &own
	}
	if r.copiesStreams(t) {
		defer func() { err = errors.Join(err, t.eachStream((*open.Input).Forget)) }()
		if err := t.eachStream(func(in *open.Input) error { return in.Keep(ctx) }); err != nil {
			return err
		}
		p.cutShort = ctx.Err() != nil
		if p.cutShort {
			ctx = context.WithoutCancel(ctx) // the signal ended the stream, and what was read is used
		}
	}
	if err := p.chooseSessions(ctx); err != nil {
		return err
	}
	p.tracking = p.track(rows)
	if p.Limits.measuresBuckets() {
		if err := p.measureBuckets(ctx); err != nil {
			return err
		}
	}
	return last(ctx, p)
}

// copiesStreams reports whether the task has a stream that must be read more than once.
func (r *runner) copiesStreams(t *task) bool {
	return r.rereads() && slices.ContainsFunc(t.inputs, (*input).live)
}

// eachStream visits the task's streams until one fails.
func (t *task) eachStream(visit func(*open.Input) error) error {
	for _, in := range t.inputs {
		if !in.live() {
			continue
		}
		if err := visit(in.Input); err != nil {
			return err
		}
	}
	return nil
}

// read begins a reading of the task. Unless every packet is wanted, an index may
// leave out those that the selection would not keep.
func (p *pass) read(ctx context.Context, selection filter.Selection, everyPacket bool) (*open.Capture, error) {
	opened := p.task.opened
	p.task.opened = nil
	// The plan has opened it for the job's own selection, which no index narrows in a stream.
	if opened != nil && (p.task.size() < 0 || !p.rereads() && (!everyPacket || selection.IsEmpty())) {
		return opened, nil
	}
	if opened != nil {
		if err := opened.Close(); err != nil {
			return nil, err
		}
	}
	narrowing := selection
	if everyPacket {
		narrowing = filter.Selection{}
	}
	source, err := p.runner.read(ctx, p.task, narrowing)
	if err == nil && everyPacket {
		source.Selection = selection
	}
	return source, err
}

// source begins a reading that the pass's trackers see.
func (p *pass) source(ctx context.Context) (*open.Capture, error) {
	// An index that narrows the reading can tell the IDs afterwards, if its sessions are the pass's.
	indexKnowsIDs := len(p.task.inputs) == 1 && p.Buckets.Tunnel == dissect.TunnelDefault && p.Limits.Key == nil
	if s := p.task.store(); s != nil { // it has no such index, but may have no IDs to keep to
		indexKnowsIDs = s.Unnumbered() != ""
	}
	return p.read(ctx, p.Selection, p.tracking.numbersSessions && !indexKnowsIDs)
}

// readEarlier runs an earlier reading, and closes its source. A fault in the
// input is left for the last one to meet again, after it has used what comes before.
func readEarlier(ctx context.Context, source *open.Capture, o split.Options) error {
	_, err := split.Run(ctx, source, o)
	if endedByItsContent(err) {
		err = nil
	}
	return errors.Join(err, source.Close())
}

// measureBuckets makes the tracker drop the buckets that are too small.
func (p *pass) measureBuckets(ctx context.Context) error {
	source, err := p.source(ctx)
	if err != nil {
		return err
	}
	buckets := p.tracking.buckets
	buckets.Measure()
	if err := readEarlier(ctx, source, p.options(source)); err != nil {
		return err
	}
	p.skip = p.Limits.SkipSingle && buckets.Len() <= 1
	if p.skip {
		p.observer.Note(fmt.Sprintf("all packets of %s fall in one bucket, so -z writes nothing", p.task.name()))
	}
	buckets.Rewind(func(_ session.Ref, size session.Size) bool {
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
