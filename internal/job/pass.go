package job

import (
	"context"
	"errors"
	"slices"

	"github.com/capsplit/capsplit/internal/job/open"
	"github.com/capsplit/capsplit/internal/notice"
	"github.com/capsplit/capsplit/internal/query"
	"github.com/capsplit/capsplit/internal/report"
	"github.com/capsplit/capsplit/split"
	"github.com/capsplit/capsplit/split/files"
	"github.com/capsplit/capsplit/split/filter"
	"github.com/capsplit/capsplit/split/group"
)

// A pass is the reading of a task that gives its result. Options that must know
// a whole session or bucket first have earlier readings, which prepare it.
type pass struct {
	// runner is the task's own copy, since resolveQuery changes its Selection.
	*runner
	task      *task
	resources files.Resources
	// querySource is the task as the planner sees it.
	querySource *query.Source
	// asked is the Selection before resolveQuery.
	asked *filter.Selection
	// resolved says that Selection says exactly which packets are wanted.
	resolved bool
	// onlyPlan is that of the only condition, if inlinePlan has made it.
	onlyPlan *query.Plan
	tracking tracking
	edits    edits
	// rows is set if the buckets are to be listed.
	rows *rowMaker
	// ftp is set if the rows need it.
	ftp *query.FTP
	// pickNames, unless nil, adds to the names of rows those by which they will be tested.
	pickNames func(name string) string
	// skip is set if nothing is to be written, not even a header.
	skip bool
	// cutShort is set if a signal ended the copy of a stream.
	cutShort bool
}

// withPass does the earlier readings of a task, and calls last to do the final one.
// Rows says that the buckets are to be listed.
func (r *runner) withPass(ctx context.Context, t *task, resources files.Resources, rows bool, last func(context.Context, *pass) error) error {
	if r.rereads() {
		ctx = notice.Once(ctx)
	}
	p, err := r.newPass(t, resources)
	if err != nil {
		return err
	}
	return p.withEarlierReadings(ctx, rows, func(ctx context.Context) error { return last(ctx, p) })
}

func (r *runner) newPass(t *task, resources files.Resources) (*pass, error) {
	p := &pass{runner: new(*r), asked: new(r.Selection), task: t, resources: resources}
	p.querySource = &query.Source{
		Inputs: t.openInputs(), Options: r.openOptions(), Shallow: r.Output.Format.Compat, Threads: resources.Threads,
		Read: p.runSteps, ReadAround: p.runStepsAround,
	}
	if r.coverage != nil {
		r.coverage.addSource(p.querySource)
	}
	return p, r.checkStores(t)
}

// withEarlierReadings prepares the final reading, and calls last to do it.
func (p *pass) withEarlierReadings(ctx context.Context, rows bool, last func(context.Context) error) (err error) {
	if p.copiesStreams(p.task) {
		defer func() { err = errors.Join(err, p.task.eachStream((*open.Input).Forget)) }()
		if err := p.task.eachStream(func(in *open.Input) error { return in.Keep(ctx) }); err != nil {
			return err
		}
		p.cutShort = ctx.Err() != nil
		if p.cutShort {
			ctx = context.WithoutCancel(ctx) // the signal ended the stream, and what was read is used
		}
	}
	if err := p.resolveQuery(ctx); err != nil {
		return err
	}
	if err := p.nameBuckets(ctx); err != nil {
		return err
	}
	p.tracking = p.track(rows)
	if p.Limits.measuresBuckets() || p.whereTestsBuckets() {
		if err := p.measureBuckets(ctx); err != nil {
			return err
		}
	}
	return last(ctx)
}

// copiesStreams reports whether the task has a stream that must be read more than once.
func (r *runner) copiesStreams(t *task) bool {
	return r.rereads() && slices.ContainsFunc(t.inputs, (*input).isStream)
}

// eachStream visits the task's streams until one fails.
func (t *task) eachStream(visit func(*open.Input) error) error {
	for _, in := range t.inputs {
		if !in.isStream() {
			continue
		}
		if err := visit(in.Input); err != nil {
			return err
		}
	}
	return nil
}

func (t *task) openInputs() []*open.Input {
	inputs := make([]*open.Input, len(t.inputs))
	for i, in := range t.inputs {
		inputs[i] = in.Input
	}
	return inputs
}

func (r *runner) openOptions() open.Options {
	o := open.Options{
		Repairs: r.Input.Repairs, Read: r.Input.Read, Tunnel: r.Buckets.Tunnel,
		IndexDir: r.Output.IndexDir, Threads: r.Tuning.Threads, MemoryBytes: open.DefaultMemory,
	}
	if r.Output.Kind == ToFile { // it needs next to no buffers, so the inputs may have more
		o.MemoryBytes *= 3
	}
	return o
}

// read opens a task's inputs. An index may leave out packets that the selection would not keep.
func (r *runner) read(ctx context.Context, t *task, selection filter.Selection) (*open.Capture, error) {
	o := r.openOptions()
	o.Selection = selection
	o.Numbered = t.group == nil || t.group.Has(group.CountsPackets)
	return open.Read(ctx, t.openInputs(), o)
}

// beginReading is runner.read, but uses the source that was opened to plan the job if that
// still fits. With everyPacket, the source also yields the packets that are not selected.
func (p *pass) beginReading(ctx context.Context, selection filter.Selection, everyPacket bool) (*open.Capture, error) {
	if opened := p.task.opened; opened != nil {
		p.task.opened = nil
		// It was opened with the job's own selection, by which an index may have narrowed it.
		isStream := p.task.size() < 0
		fits := !p.rereads() && (!everyPacket || selection.IsEmpty())
		if isStream || fits {
			return opened, nil
		}
		if err := opened.Close(); err != nil {
			return nil, err
		}
	}
	if !everyPacket {
		return p.read(ctx, p.task, selection)
	}
	source, err := p.read(ctx, p.task, filter.Selection{})
	if err == nil {
		source.Selection = selection
	}
	return source, err
}

// source begins a reading that the pass's trackers see, and from which rows with some needs are made.
func (p *pass) source(ctx context.Context, needs report.Needs) (*open.Capture, error) {
	if err := p.findFTP(ctx, needs); err != nil {
		return nil, err
	}
	findsLinks := needs&report.NeedsParent != 0 || p.ftp != nil && p.ftp.Finder != nil
	// An index knows the IDs by real addresses, and not by pseudonyms or from inside tunnels.
	canLookUpIDs := p.querySource.CanLookUpIDs() && !p.Limits.Decap && (p.Limits.Key == nil || p.task.store() != nil)
	everyPacket := (p.tracking.numbersSessions && !canLookUpIDs || findsLinks) && !p.Selection.IsNothing()
	return p.beginReading(ctx, p.Selection, everyPacket)
}

// runSteps is an earlier reading on behalf of the planner.
func (p *pass) runSteps(ctx context.Context, asked split.Options) error {
	source, err := p.beginReading(ctx, asked.Selection, false)
	if err != nil {
		return err
	}
	o := p.reading(source)
	o.Steps, o.Innermost = asked.Steps, asked.Innermost
	return readEarlier(ctx, source, o)
}

// readEarlier runs an earlier reading, and closes its source. A fault in the
// input is left for the last one to meet again, after it has used what comes before.
func readEarlier(ctx context.Context, source *open.Capture, o split.Options) error {
	_, err := split.Run(ctx, source, o)
	if isCutOrDamaged(err) {
		err = nil
	}
	return errors.Join(err, source.Close())
}
