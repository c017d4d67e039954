package job

import (
	"context"
	"errors"
	"strings"

	"github.com/capsplit/capsplit/index"
	"github.com/capsplit/capsplit/internal/job/open"
	"github.com/capsplit/capsplit/internal/report"
	"github.com/capsplit/capsplit/internal/units"
	"github.com/capsplit/capsplit/pcapio/repair"
	"github.com/capsplit/capsplit/split"
	"github.com/capsplit/capsplit/split/files"
	"github.com/capsplit/capsplit/split/filter"
	"github.com/capsplit/capsplit/split/group"
	"github.com/capsplit/capsplit/split/names"
	"github.com/capsplit/capsplit/split/session"
)

// Describe gives an overview of the selected packets of the capture, from its index if that
// knows enough. An input that is cut off or damaged gives both an overview of
// what comes before and an error.
func (c Capture) Describe(ctx context.Context, selection filter.Selection) (*report.Overview, error) {
	o := &report.Overview{Name: c.Name(), Size: c.task.size(), Selected: !selection.IsEmpty() || !c.runner.Limits.Wanted.IsEmpty()}
	if answered, err := c.describeByIndex(ctx, o); answered {
		return o, err
	} else if err != nil {
		return nil, err
	}

	answered := false
	r, t := *c.runner, *c.task
	r.Selection, t.group = selection, group.Sessions()
	r.observer.Begin(r.totalBytes([]*task{&t}))
	err := r.withPass(ctx, &t, files.Resources{Threads: r.Tuning.Threads}, false, func(ctx context.Context, p *pass) (err error) {
		answered, err = p.scanOverview(ctx, o)
		return err
	})
	if !answered {
		return nil, err
	}
	return o, err
}

func describeStorage(o *report.Overview, source *open.Capture) {
	o.Archive, o.Compression = source.Archive, source.Compression
	if o.Archive {
		o.Remarks = source.Origin().Remarks()
	}
	if holes := source.Findings().Holes; holes > 0 {
		o.Damage = "--salvage passed over " + units.Counted(holes, "hole")
	}
}

func noteDamage(o *report.Overview, ending error) {
	if endedByItsContent(ending) {
		o.Damage = strings.ReplaceAll(ending.Error(), "\n", "; ")
	}
}

// scanOverview reports whether it has seen all that there is. If so, an error is a
// cut or damage at the input's end, or the signal that is a stream's ordinary end.
func (p *pass) scanOverview(ctx context.Context, o *report.Overview) (complete bool, err error) {
	source, err := p.source(ctx)
	if err != nil {
		return false, err
	}
	sessions := session.New(session.Options{Threads: p.resources.Threads})
	analysis := session.NewAnalysis(sessions)
	sizes := session.Attach(analysis, func() *sizer { return new(sizer) })
	census, shards := report.NewCensus(), uint64(sessions.Shards())
	defer census.Close()
	names.Attach(ctx, analysis, names.AnalyserOptions{Tunnel: p.Buckets.Tunnel, Visit: func(ref session.Ref, name string) {
		census.Add(uint64(ref.Row)*shards+uint64(ref.Shard), name)
	}})
	options := p.reading(source)
	options.Steps, o.Summary = []split.Step{sessions, analysis}, new(index.Summary)
	repeats := &repeatCounter{repeats: repair.NewRepeats(repair.DefaultWindow)}
	_, err = split.Run(ctx, source, options, o.Summary, repeats)
	o.Duplicates = &repeats.count
	describeStorage(o, source)
	err = errors.Join(err, source.Close())
	if err != nil && !endedByItsContent(err) && (p.task.size() >= 0 || !errors.Is(err, context.Canceled)) {
		return false, err
	}
	noteDamage(o, err)
	trafficOf := func(number uint64) index.Traffic { return *sizes[number%shards].At(session.Row(number / shards)) }
	if err := o.CountNames(census, trafficOf); err != nil {
		return false, err
	}
	return true, errors.Join(err, o.Count(func(yield func(*report.Conversation, error) bool) {
		var c report.Conversation
		for _, ref := range sessions.All() {
			c = report.Conversation{Flow: sessions.Flow(ref), Traffic: *sizes[ref.Shard].At(ref.Row)}
			if !yield(&c, nil) {
				return
			}
		}
	}))
}

// A sizer is a session.Counter that keeps only the totals, in a quarter of the memory.
type sizer struct{ session.Column[index.Traffic] }

func (s *sizer) Analyse(w *session.Batch, marks []session.Mark) error {
	for i := range marks {
		traffic := s.At(marks[i].Row)
		traffic.Packets++
		traffic.Bytes += uint64(w.Packets[marks[i].Packet].WireLength())
	}
	return nil
}

func (*sizer) Finish() error { return nil }

// A repeatCounter is the sink that counts what --dedup would drop.
type repeatCounter struct {
	repeats *repair.Repeats
	count   uint64
}

func (r *repeatCounter) Write(w *session.Batch) error {
	for i := range w.Entries {
		if r.repeats.Add(w.Packets[w.Entries[i].Index]) {
			r.count++
		}
	}
	return nil
}

func (*repeatCounter) Flush() error  { return nil }
func (*repeatCounter) Finish() error { return nil }
