package job

import (
	"context"
	"path/filepath"
	"slices"

	"github.com/capsplit/capsplit/index"
	"github.com/capsplit/capsplit/internal/cic"
	"github.com/capsplit/capsplit/internal/job/open"
	"github.com/capsplit/capsplit/internal/query"
	"github.com/capsplit/capsplit/internal/report"
	"github.com/capsplit/capsplit/pcapio"
	"github.com/capsplit/capsplit/pcapio/dissect"
	"github.com/capsplit/capsplit/split"
	"github.com/capsplit/capsplit/split/filter"
	"github.com/capsplit/capsplit/split/group"
	"github.com/capsplit/capsplit/split/names"
	"github.com/capsplit/capsplit/split/related"
	"github.com/capsplit/capsplit/split/session"
)

// A rowMaker analyses a pass's buckets, and then makes a row of each.
type rowMaker struct {
	job     *Job
	task    *task
	buckets *session.Tracker
	needs   report.Needs
	// ids has the ID of each bucket, by its number, if the tracker did not see every session.
	ids []uint64
	// Each of these has an analyser for each shard, or is nil if it is not needed.
	counters      []*session.Counter
	comparers     []*session.Comparer
	statisticians []*session.StatisticsAnalyser
	meters        []*cic.Analyser
	origins       []*originFinder
	// names belong to the rows of sessions if that is set, and else to those of buckets.
	names    *names.Found
	sessions *session.Tracker
	// members is nil unless rows need to know the sessions of their buckets, which memberFinders find.
	members       *memberSummary
	memberFinders []*memberFinder
	// parents is nil unless rows need them.
	parents func() *related.Parents
}

// addRows adds the analysers that rows need, to a pass that tracks for rows.
func (p *pass) addRows(ctx context.Context, o *split.Options, needs report.Needs) {
	analysis := session.NewAnalysis(p.tracking.buckets)
	m := &rowMaker{job: &p.Job, task: p.task, buckets: p.tracking.buckets, needs: needs}
	p.rows = m
	o.Steps = append(o.Steps, analysis)
	m.counters = session.Attach(analysis, func() *session.Counter { return new(session.Counter) })
	if !p.bucketsAreSessions() {
		m.sessions = p.tracking.sessions
		m.comparers = session.Attach(analysis, func() *session.Comparer { return new(session.Comparer) })
		// The row of one direction finds its only session by its key, which takes less memory.
		if needs&report.NeedsIntervals != 0 || needs&report.NeedsNames != 0 && !p.task.group.Has(group.Conversation) {
			m.members = &memberSummary{needs: needs}
			m.memberFinders = session.Attach(analysis, func() *memberFinder { return &memberFinder{m.sessions, map[member]pcapio.Time{}} })
		}
	}
	if needs&report.NeedsStatistics != 0 {
		m.statisticians = session.Attach(analysis, func() *session.StatisticsAnalyser { return new(session.StatisticsAnalyser) })
	}
	if needs&report.NeedsFeatures != 0 {
		m.meters = session.Attach(analysis, func() *cic.Analyser { return cic.NewAnalyser(m.buckets) })
	}
	if needs&report.NeedsNames != 0 {
		named := analysis
		if !p.bucketsAreSessions() {
			named = session.NewAnalysis(p.tracking.sessions)
			o.Steps = append(o.Steps, named)
		}
		keep := needs.Names()
		keep.Pick = p.pickNames
		m.names = names.Attach(ctx, named, names.AnalyserOptions{Keep: keep, Tunnel: p.Buckets.Tunnel, Announced: p.addFTP(o)})
	}
	if needs&report.NeedsParent != 0 {
		m.parents = p.findParents(ctx, o)
	}
	if needs&report.NeedsOrigin != 0 && len(p.task.inputs) > 1 {
		m.origins = session.Attach(analysis, func() *originFinder { return new(originFinder) })
	}
}

// identify takes the rows' IDs from the index, after a reading that it has narrowed.
func (p *pass) identify(ctx context.Context, source *open.Capture) (err error) {
	m := p.rows
	if m == nil || !p.tracking.numbersSessions || !source.Narrowed || len(p.task.inputs) > 1 || m.buckets.Len() == 0 {
		return nil
	}
	flows := make([]dissect.Flow, m.buckets.Len())
	for number, ref := range m.buckets.All() {
		flows[number] = m.buckets.Flow(ref)
		if m.comparers != nil {
			flows[number] = m.comparers[ref.Shard].At(ref.Row).Flow
		}
	}
	m.ids, err = p.querySource.IDs(ctx, flows)
	return err
}

func (m *rowMaker) id(number uint32) uint64 {
	if m.ids != nil {
		return m.ids[number]
	}
	return uint64(m.buckets.ID(m.buckets.At(number)))
}

// rows yields the buckets that have these numbers, or all in order of first packet if numbers is nil.
// File returns the name of a bucket's file. It may be nil unless the rows need that.
func (m *rowMaker) rows(numbers []uint32, file func(*session.Key) string) report.Rows {
	m.summariseMembers()
	origins := m.task.origins(m.needs)
	redactor := m.job.Limits.Redactor
	for i := range origins {
		origins[i].Input = redactor.Redact(origins[i].Input)
		origins[i].Label = redactor.Redact(origins[i].Label)
	}
	return func(yield func(report.Row, error) bool) {
		count := m.buckets.Len()
		if numbers != nil {
			count = len(numbers)
		}
		for i := range uint32(count) {
			number := i
			if numbers != nil {
				number = numbers[i]
			}
			if !yield(m.row(number, origins, file), nil) {
				return
			}
		}
	}
}

func (m *rowMaker) row(number uint32, origins []report.Origin, file func(*session.Key) string) report.Row {
	ref := m.buckets.At(number)
	key := m.buckets.Key(ref)
	counts := m.counters[ref.Shard].At(ref.Row)
	row := report.Row{Session: index.SessionOf(m.id(number), m.buckets.Flow(ref), counts), Generation: key.Generation, Number: uint64(number)}
	if m.comparers != nil {
		common := m.comparers[ref.Shard].At(ref.Row)
		row.Flow, row.Mixed = common.Flow, common.Mixed
	}
	if m.statisticians != nil {
		row.Statistics = m.statisticians[ref.Shard].At(ref.Row)
	}
	if m.meters != nil {
		row.Features = m.meters[ref.Shard].Flow(ref.Row)
	}
	if m.members != nil {
		m.members.describe(&row)
	} else if m.names != nil {
		row.Names = new(m.namesOf(ref, &row))
	}
	if m.parents != nil {
		row.Parent, row.HasParent = m.parents().Of(row.ID, filter.Span{First: row.First, Last: row.Last})
	}
	if m.origins != nil {
		row.Origin = &origins[*m.origins[ref.Shard].At(ref.Row)]
	} else if origins != nil {
		row.Origin = &origins[0]
	}
	if m.needs&(report.NeedsBucket|report.NeedsFile) != 0 {
		m.addLabels(&row, key, file)
	}
	return row
}

// namesOf returns the names of a bucket that is a session, or a direction of one.
func (m *rowMaker) namesOf(ref session.Ref, row *report.Row) names.Names {
	if m.sessions == nil {
		return m.names.Of(ref)
	}
	key := session.Key{Flow: row.Flow.Session(), Generation: row.Generation}
	if own, found := m.sessions.Find(&key); found && row.Mixed&session.Identity == 0 {
		return m.names.Of(own)
	}
	return names.Names{}
}

// addLabels gives a row the names of its bucket and its file, if they are needed.
func (m *rowMaker) addLabels(row *report.Row, key session.Key, file func(*session.Key) string) {
	if m.needs&report.NeedsBucket != 0 {
		row.Bucket = string(m.task.group.AppendName(nil, &key))
	}
	if m.needs&report.NeedsFile != 0 {
		row.File = m.job.RedactOutput(file(&key))
	}
}

// byID returns the numbers of the buckets in order of their sessions' IDs, or nil if that is their own order.
func (m *rowMaker) byID() []uint32 {
	sorted := true
	for number := 1; number < m.buckets.Len() && sorted; number++ {
		sorted = m.id(uint32(number-1)) <= m.id(uint32(number))
	}
	if sorted {
		return nil
	}
	// A pair has the ID above the number, so sorting keeps the parts of a session in order.
	pairs := make([]uint64, m.buckets.Len())
	for number := range pairs {
		pairs[number] = m.id(uint32(number))<<32 | uint64(number)
	}
	slices.Sort(pairs)
	numbers := make([]uint32, len(pairs))
	for i, pair := range pairs {
		numbers[i] = uint32(pair)
	}
	return numbers
}

// passing returns the numbers of the buckets that pass a test, in order of their sessions' IDs.
func (m *rowMaker) passing(test func(*query.Session) bool) []uint32 {
	numbers := []uint32{} // not nil, which would stand for all
	order := m.byID()
	origins := m.task.origins(m.needs)
	var row report.Row
	var s query.Session
	for i := range uint32(m.buckets.Len()) {
		number := i
		if order != nil {
			number = order[i]
		}
		row = m.row(number, origins, nil)
		s.SetRow(&row)
		s.Ref = m.buckets.At(number)
		if test(&s) {
			numbers = append(numbers, number)
		}
	}
	return numbers
}

// origins describes the task's inputs, if rows need them. A label is the name of the input's folder.
func (t *task) origins(needs report.Needs) (origins []report.Origin) {
	if needs&report.NeedsOrigin == 0 {
		return nil
	}
	for _, in := range t.inputs {
		origin := report.Origin{Input: in.path}
		if in.path != Standard {
			origin.Label = filepath.Base(filepath.Dir(absolute(in.path)))
		}
		origins = append(origins, origin)
	}
	return origins
}

// An originFinder notes which of the merged inputs has each bucket's first packet.
type originFinder struct{ session.Column[uint32] }

func (f *originFinder) Analyse(batch *session.Batch, marks []session.Mark) error {
	for i := range marks {
		if mark := &marks[i]; mark.Began {
			*f.At(mark.Row) = uint32(batch.InputOf(int(mark.Packet)))
		}
	}
	return nil
}

func (*originFinder) Finish() error { return nil }
