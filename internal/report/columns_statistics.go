package report

import (
	"cmp"
	"math"
	"strconv"

	"github.com/capsplit/capsplit/split/session"
)

// A Statistic is a number that describes a session. It is NaN if there are no samples.
type Statistic struct {
	Name string
	Of   func(*Row) float64
}

// Statistics returns the set "stats". All but the first need Row.Statistics.
func Statistics() []Statistic {
	list := []Statistic{
		{"duration", func(r *Row) float64 { return session.Seconds(r.First, r.Last) }},
		{"syn_packets", func(r *Row) float64 { return float64(r.Statistics.SYN) }},
		{"fin_packets", func(r *Row) float64 { return float64(r.Statistics.FIN) }},
		{"rst_packets", func(r *Row) float64 { return float64(r.Statistics.RST) }},
		{"psh_packets", func(r *Row) float64 { return float64(r.Statistics.PSH) }},
	}
	for side, end := range []string{"client", "server"} {
		list = appendSample(list, end+"_size", func(r *Row) *session.Sample { return &r.Statistics.Sent[side].Sizes })
		list = appendSample(list, end+"_gap", func(r *Row) *session.Sample { return &r.Statistics.Sent[side].Gaps })
	}
	return list
}

// appendSample appends the four statistics of one sample.
func appendSample(list []Statistic, prefix string, of func(*Row) *session.Sample) []Statistic {
	add := func(suffix string, value func(*session.Sample) float64) {
		list = append(list, Statistic{prefix + suffix, func(r *Row) float64 {
			if sample := of(r); sample.Count > 0 {
				return value(sample)
			}
			return math.NaN()
		}})
	}
	add("_min", func(s *session.Sample) float64 { return s.Min })
	add("_mean", func(s *session.Sample) float64 { return s.Mean })
	add("_std", (*session.Sample).Deviation)
	add("_max", func(s *session.Sample) float64 { return s.Max })
	return list
}

func statisticColumns() (columns []column) {
	for i, s := range Statistics() {
		columns = append(columns, column{
			name: s.Name, descending: true,
			append:  func(dst []byte, r *Row) []byte { return appendMeasure(dst, s.Of(r)) },
			compare: func(a, b *Row) int { return cmp.Compare(s.Of(a), s.Of(b)) },
		})
		if i > 0 {
			columns[i].needs = NeedsStatistics
		}
	}
	return columns
}

// appendMeasure rounds to nine decimals, which is as fine as times are.
func appendMeasure(dst []byte, value float64) []byte {
	const scale, exactUpTo = 1e9, 1 << 53
	switch {
	case math.IsNaN(value):
		return dst
	case math.Abs(value)*scale < exactUpTo:
		value = float64(int64(math.Round(value*scale))) / scale
	}
	return strconv.AppendFloat(dst, value, 'f', -1, 64)
}
