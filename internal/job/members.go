package job

import (
	"github.com/capsplit/capsplit/internal/report"
	"github.com/capsplit/capsplit/pcapio"
	"github.com/capsplit/capsplit/split/names"
	"github.com/capsplit/capsplit/split/session"
)

// A member is a session that has packets in a bucket. Each is given by its Number.
type member struct{ bucket, session uint32 }

// A memberFinder is the analyser that finds the sessions of each bucket, and when each starts there.
type memberFinder struct {
	sessions *session.Tracker
	starts   map[member]pcapio.Time
}

func (f *memberFinder) Analyse(batch *session.Batch, marks []session.Mark) error {
	ofSessions := f.sessions.Marks(batch)
	for i := range marks {
		mark := &marks[i]
		for ofSessions[0].Packet < mark.Packet {
			ofSessions = ofSessions[1:]
		}
		m, when := member{mark.Number, ofSessions[0].Number}, mark.Time()
		if start, isKnown := f.starts[m]; !isKnown || when.Compare(start) < 0 {
			f.starts[m] = when
		}
	}
	return nil
}

// A memberSummary has what the rows of buckets tell of their sessions together. It is
// given each session of each bucket, in any order, and must then be finished.
type memberSummary struct {
	needs  report.Needs
	starts []report.Start
	// These go by the number of a bucket.
	intervals session.Column[report.Intervals]
	names     session.Column[*names.Names]
}

// add takes a session. Its names are used only if the rows need them.
func (s *memberSummary) add(bucket uint32, start pcapio.Time, own *names.Names) {
	if s.needs&report.NeedsIntervals != 0 {
		s.starts = append(s.starts, report.StartIn(bucket, start))
	}
	if s.needs&report.NeedsNames == 0 {
		return
	}
	if common := s.names.At(session.Row(bucket)); *common == nil {
		*common = new(*own)
	} else {
		keepCommon(*common, own)
	}
}

// keepCommon empties each field in which another session differs. Of the names, it keeps those that both begin with.
func keepCommon(common, other *names.Names) {
	if common.App != other.App {
		common.App = names.NoApp
	}
	if common.JA4 != other.JA4 {
		common.JA4 = names.JA4{}
	}
	same := 0
	for same < min(len(common.List), len(other.List)) && common.List[same] == other.List[same] {
		same++
	}
	common.List = common.List[:same]
}

func (s *memberSummary) finish() {
	report.MeasureIntervals(s.starts, func(bucket uint32, intervals report.Intervals) { *s.intervals.At(session.Row(bucket)) = intervals })
	s.starts = nil
}

// describe completes the row of a bucket, which has its Number.
func (s *memberSummary) describe(row *report.Row) {
	if s.needs&report.NeedsIntervals != 0 {
		row.Intervals = *s.intervals.At(session.Row(row.Number))
	}
	if s.needs&report.NeedsNames != 0 {
		row.Names = *s.names.At(session.Row(row.Number))
	}
}

// summariseMembers makes the summary of what the finders have found, unless that is done, and frees them.
func (m *rowMaker) summariseMembers() {
	if m.memberFinders == nil {
		return
	}
	for _, finder := range m.memberFinders {
		for member, start := range finder.starts {
			var own names.Names
			if m.names != nil {
				own = m.names.Of(m.sessions.At(member.session))
			}
			m.members.add(member.bucket, start, &own)
		}
		finder.starts = nil
	}
	m.memberFinders = nil
	m.members.finish()
}
