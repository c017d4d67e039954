package query

import (
	"slices"

	"github.com/capsplit/capsplit/index"
	"github.com/capsplit/capsplit/internal/report"
	"github.com/capsplit/capsplit/pcapio/dissect"
	"github.com/capsplit/capsplit/split/match"
	"github.com/capsplit/capsplit/split/names"
	"github.com/capsplit/capsplit/split/session"
)

// A Condition selects whole sessions. Conditions form a tree.
type Condition interface {
	// Needs returns what the condition's Test looks at.
	Needs() Needs
	// Narrow returns the sessions of an index that may meet the condition. It may
	// return too many, since each is tested afterwards, but never too few.
	Narrow(*index.Index) (Candidates, error)
	// NewTest returns the test for the sessions of a reading, to which it may attach
	// analysers. The reading is nil if the sessions come from an index.
	NewTest(*Reading) Test
}

// A Reading is a pass over packets that has not begun yet.
type Reading struct {
	Analysis *session.Analysis
	// Tunnel is the depth to which the packets are dissected.
	Tunnel dissect.Tunnel
	// Warn tells the user why a Test may be wrong. It is set for NewTest.
	Warn func(message string)
}

// A Test judges one session at a time. It says Maybe only of a session from an index.
type Test func(*Session) Verdict

// A Verdict says whether a session meets a condition.
type Verdict uint8

// The verdicts, in order.
const (
	No Verdict = iota
	// Maybe says that only the session's packets can tell.
	Maybe
	Yes
)

func verdictOf(meets bool) Verdict {
	if meets {
		return Yes
	}
	return No
}

// A Session is what a Test is given. It has a flow, and whatever else the condition Needs.
type Session struct {
	match.Session
	Packets uint64
	Span    match.Span
	// Ref is the session's row in the analysers of a Reading.
	Ref session.Ref
	// During may be set by a Test that says Yes, to keep the session only at these times.
	During []match.Span
}

// SetRow makes s describe a row, to which it then points.
func (s *Session) SetRow(row *report.Row) {
	*s = Session{Packets: row.Total().Packets}
	s.Flow = &row.Flow
	s.Span = match.Span{First: row.First, Last: row.Last}
	if row.Names != nil {
		s.Names = *row.Names
	}
}

// Needs says what must be known of a session to test it.
type Needs struct {
	// Flow is for the addresses, ports and IP protocol.
	Flow bool
	// Names is for the application protocol, the JA4, and the names that are in NameSets.
	Names    bool
	NameSets []*match.Set
	// FTP is for the protocol too. Only another session can tell that of FTP's data connections.
	FTP bool
	// Totals is for the number of packets and their span of time.
	Totals bool
	// Connections says that the Test may set Session.During.
	Connections bool
}

func (n Needs) union(other Needs) Needs {
	return Needs{
		Flow:        n.Flow || other.Flow,
		Names:       n.Names || other.Names,
		NameSets:    slices.Concat(n.NameSets, other.NameSets),
		FTP:         n.FTP || other.FTP,
		Totals:      n.Totals || other.Totals,
		Connections: n.Connections || other.Connections,
	}
}

// areIndexed reports whether an index holds any of it.
func (n Needs) areIndexed() bool { return n.Flow || n.Names || n.Totals }

// Keep keeps only enough of a session's names to tell what they hit in NameSets.
// A tunnel through DNS has millions.
func (n Needs) Keep() names.Keep { return names.Keep{Pick: match.NewPicker(n.NameSets...).Pick} }

// Candidates are some of the sessions of one index. The zero Candidates are none.
type Candidates struct {
	all bool
	ids []uint64
}

// EverySession is the answer of a condition that an index cannot look up.
func EverySession() Candidates { return Candidates{all: true} }

// SessionsWithIDs takes IDs in ascending order.
func SessionsWithIDs(ids []uint64) Candidates { return Candidates{ids: ids} }

func (c Candidates) isEmpty() bool { return !c.all && len(c.ids) == 0 }

func (c Candidates) intersect(other Candidates) Candidates {
	switch {
	case c.all:
		return other
	case other.all:
		return c
	}
	var both Candidates
	for _, id := range c.ids {
		if _, found := slices.BinarySearch(other.ids, id); found {
			both.ids = append(both.ids, id)
		}
	}
	return both
}

// All returns the condition of meeting every one of some conditions. It passes over
// those that are nil, and returns nil if all are.
func All(conditions ...Condition) Condition {
	conditions = slices.DeleteFunc(slices.Clone(conditions), func(c Condition) bool { return c == nil })
	if len(conditions) == 0 {
		return nil
	}
	return intersection(conditions)
}

type intersection []Condition

func (all intersection) Needs() (needs Needs) {
	for _, condition := range all {
		needs = needs.union(condition.Needs())
	}
	return needs
}

func (all intersection) Narrow(ix *index.Index) (Candidates, error) {
	candidates := EverySession()
	for _, condition := range all {
		own, err := condition.Narrow(ix)
		if err != nil {
			return Candidates{}, err
		}
		candidates = candidates.intersect(own)
	}
	return candidates, nil
}

func (all intersection) NewTest(reading *Reading) Test {
	tests := make([]Test, len(all))
	for i, condition := range all {
		tests[i] = condition.NewTest(reading)
	}
	return func(s *Session) Verdict {
		verdict := Yes
		for i := 0; i < len(tests) && verdict != No; i++ {
			verdict = min(verdict, tests[i](s))
		}
		return verdict
	}
}
