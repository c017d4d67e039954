package job

import (
	"context"
	"errors"
	"strings"

	"github.com/capsplit/capsplit/index"
	"github.com/capsplit/capsplit/internal/fsys"
	"github.com/capsplit/capsplit/internal/job/open"
	"github.com/capsplit/capsplit/internal/notice"
	"github.com/capsplit/capsplit/internal/report"
	"github.com/capsplit/capsplit/internal/units"
	"github.com/capsplit/capsplit/pcapio/dissect"
	"github.com/capsplit/capsplit/pcapio/repair"
	"github.com/capsplit/capsplit/split"
	"github.com/capsplit/capsplit/split/filter"
	"github.com/capsplit/capsplit/split/names"
	"github.com/capsplit/capsplit/split/session"
)

// Describe gives an overview of the selected packets of the capture, from its indexes if they
// know enough. An input that is cut off or damaged gives both an overview of what comes
// before and an error. With a scratch space, the overview has whole rankings.
func (c Capture) Describe(ctx context.Context, selection filter.Selection, scratch *fsys.ScratchSpace) (*report.Overview, error) {
	ctx = notice.Once(ctx)
	p, err := c.newPass(selection)
	if err != nil {
		return nil, err
	}
	p.beginProgress()
	o := &report.Overview{Name: c.Name(), Size: c.task.size(), Selected: c.selects(selection), Scratch: scratch}
	if !o.Selected {
		if answered, err := p.querySource.Describe(ctx, o); answered {
			noteDamage(o, err)
			return o, err
		}
	}
	o.Indexed = p.querySource.IsIndexed(ctx)
	complete := false
	err = p.withEarlierReadings(ctx, false, func(ctx context.Context) (err error) {
		complete, err = p.scanOverview(ctx, o)
		return err
	})
	if !complete {
		return nil, err
	}
	return o, err
}

// selects reports whether a selection or the job's other options may leave packets out.
func (c Capture) selects(selection filter.Selection) bool {
	return !selection.IsEmpty() || c.runner.Limits.selectsSessions()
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
	if isCutOrDamaged(ending) {
		o.Damage = strings.ReplaceAll(ending.Error(), "\n", "; ")
	}
}

// scanOverview fills in an overview from the packets, and reports whether it has seen all
// that there is. If so, an error is the cut, the damage or the signal that ended the input.
func (p *pass) scanOverview(ctx context.Context, o *report.Overview) (complete bool, err error) {
	source, err := p.source(ctx, report.NeedsFTP)
	if err != nil {
		return false, err
	}
	sessions := session.New(session.Options{Threads: p.resources.Threads})
	analysis := session.NewAnalysis(sessions)
	counters := session.Attach(analysis, func() *trafficCounter { return new(trafficCounter) })

	// The census knows a session by one number, which is made of its row and its shard.
	census := report.NewCensus()
	defer census.Close()
	shards := uint64(sessions.Shards())
	trafficOf := func(number uint64) index.Traffic {
		return counters[number%shards].At(session.Row(number / shards)).Traffic
	}
	found := names.Attach(ctx, analysis, names.AnalyserOptions{Tunnel: p.Buckets.Tunnel, Announced: p.ftp.App, Visit: func(ref session.Ref, name string) {
		census.Add(uint64(ref.Row)*shards+uint64(ref.Shard), name)
	}})

	options := p.reading(source)
	options.Steps = []split.Step{sessions, analysis}
	if p.ftp.Finder != nil {
		options.Steps = append(options.Steps, p.ftp.Finder)
	}
	duplicates := &duplicateCounter{repeats: repair.NewRepeats(repair.DefaultWindow, p.Buckets.Tunnel)}
	o.Summary, o.Duplicates = new(index.Summary), &duplicates.count
	_, err = split.Run(ctx, source, options, &summarySink{o.Summary, sessions, p.Buckets.Tunnel}, duplicates)
	describeStorage(o, source)
	err = errors.Join(err, source.Close())
	if !p.hasSeenAll(err) {
		return false, err
	}
	noteDamage(o, err)
	if err := o.CountNames(census, trafficOf); err != nil {
		return false, err
	}
	return true, errors.Join(err, o.Count(func(yield func(*report.Conversation, error) bool) {
		var c report.Conversation
		for _, ref := range sessions.All() {
			c = report.Conversation{Flow: sessions.Flow(ref), Exchange: *counters[ref.Shard].At(ref.Row), App: found.Of(ref).App}
			if !yield(&c, nil) {
				return
			}
		}
	}))
}

// A summarySink fills in a summary from a tracker's marks.
type summarySink struct {
	*index.Summary
	sessions *session.Tracker
	depth    dissect.Tunnel
}

func (s *summarySink) Write(batch *session.Batch) error {
	s.Count(batch, s.sessions.Marks(batch), s.depth)
	return nil
}

// A trafficCounter is a session.Counter that keeps only what an overview needs, in less than half the memory.
type trafficCounter struct {
	session.Column[report.Exchange]
}

func (c *trafficCounter) Analyse(batch *session.Batch, marks []session.Mark) error {
	for i := range marks {
		c.Prefetch(marks, i)
		mark := &marks[i]
		exchange := c.At(mark.Row)
		exchange.Add(index.Traffic{Packets: 1, Bytes: uint64(mark.Wire)})
		exchange.TCPFlags |= batch.Layers[mark.Packet].TCPFlags
		exchange.ServerSent = exchange.ServerSent || mark.FromServer
	}
	return nil
}

// A duplicateCounter is the sink that counts what --dedup would drop.
type duplicateCounter struct {
	repeats *repair.Repeats
	count   uint64
}

func (c *duplicateCounter) Write(batch *session.Batch) error {
	for i := range batch.Entries {
		if c.repeats.Add(batch.Packets[batch.Entries[i].Index]) {
			c.count++
		}
	}
	return nil
}

func (*duplicateCounter) Flush() error  { return nil }
func (*duplicateCounter) Finish() error { return nil }
