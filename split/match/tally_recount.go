package match

import (
	"github.com/capsplit/capsplit/pcapio/dissect"
	"github.com/capsplit/capsplit/split/session"
)

// A Recount makes the events of some matches count only the packets of another
// reading, which has only some of their connections' packets. The zero Recount has no matches.
type Recount struct{ matches map[dissect.Flow]*Match }

// Add includes the match of a flow's session.
func (r *Recount) Add(flow *dissect.Flow, m *Match) {
	if len(m.connections) == 0 {
		return
	}
	if r.matches == nil {
		r.matches = map[dissect.Flow]*Match{}
	}
	r.matches[flow.Session()] = m
	m.counted = make([]Connection, len(m.connections))
}

// Attach adds the analyser that counts.
func (r *Recount) Attach(analysis *session.Analysis) {
	if r.matches != nil {
		session.Attach(analysis, func() *recounter { return &recounter{matches: r.matches} })
	}
}

type recounter struct {
	matches map[dissect.Flow]*Match
	rows    session.Column[*Match]
}

// Analyse implements session.Analyser.
func (a *recounter) Analyse(batch *session.Batch, marks []session.Mark) error {
	for i := range marks {
		mark := &marks[i]
		row := a.rows.At(mark.Row)
		if mark.Began {
			*row = a.matches[batch.Layers[mark.Packet].Flow.Session()]
		}
		if m := *row; m != nil {
			m.counted[nearest(m.connections, mark.Time())].addPacket(mark.Time())
		}
	}
	return nil
}
