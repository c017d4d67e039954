package dataset

import (
	"github.com/capsplit/capsplit/index"
	"github.com/capsplit/capsplit/internal/cic"
	"github.com/capsplit/capsplit/internal/report"
	"github.com/capsplit/capsplit/pcapio/dissect"
	"github.com/capsplit/capsplit/split/session"
)

// measures returns the values in a row of the model stats or cic.
func (m *Model) measures() (list []report.Statistic) {
	if m.flowMeter {
		for _, feature := range cic.Features() {
			list = append(list, report.Statistic{Name: feature.Name, Of: func(r *report.Row) float64 { return feature.Of(r.Features) }})
		}
		return list
	}
	return append([]report.Statistic{
		{Name: "client_packets", Of: func(r *report.Row) float64 { return float64(r.ToServer.Packets) }},
		{Name: "client_bytes", Of: func(r *report.Row) float64 { return float64(r.ToServer.Bytes) }},
		{Name: "server_packets", Of: func(r *report.Row) float64 { return float64(r.ToClient.Packets) }},
		{Name: "server_bytes", Of: func(r *report.Row) float64 { return float64(r.ToClient.Bytes) }},
	}, report.Statistics()...)
}

// ownStatistics are those of a model that takes only some packets of a session, or
// takes them bare. Those in rows.csv describe the whole session as it was captured.
type ownStatistics struct {
	counter  session.Counter
	analyser session.StatisticsAnalyser
	// marks has the batch's packets that count, with a row's number for their Row.
	marks []session.Mark
}

func (s *ownStatistics) add(mark session.Mark, isFirst bool, length uint32) {
	mark.Row, mark.Began, mark.Wire = session.Row(mark.Number), isFirst, length
	s.marks = append(s.marks, mark)
}

func (s *ownStatistics) endBatch(batch *session.Batch) {
	_ = s.counter.Analyse(batch, s.marks) // neither can fail
	_ = s.analyser.Analyse(batch, s.marks)
	s.marks = s.marks[:0]
}

// describe makes a row hold the statistics of the session with a number, and nothing else.
func (s *ownStatistics) describe(row *report.Row, number uint64) {
	row.Session = index.SessionOf(0, dissect.Flow{}, s.counter.At(session.Row(number)))
	row.Statistics = s.analyser.At(session.Row(number))
}
