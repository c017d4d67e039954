package report

import (
	"math"
	"strconv"
	"strings"

	"github.com/capsplit/capsplit/internal/predicate"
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
		kind := secondsType
		switch {
		case strings.HasSuffix(s.Name, "_packets"):
			kind = countType
		case strings.Contains(s.Name, "_size_"):
			kind = averageSize
		}
		columns = append(columns, measureColumn(s.Name, kind, s.Of))
		if i > 0 {
			columns[i].needs = NeedsStatistics
		}
	}
	return columns
}

// measureColumn is empty where the number is NaN. It is compared as it is shown, which is rounded.
func measureColumn(name string, kind predicate.Type[float64], of func(*Row) float64) column {
	c := typedColumn(name, kind, func(r *Row) float64 { return rounded(of(r)) }, appendMeasure)
	c.kind, c.descending = numberCell, true
	return c
}

// rounded keeps nine decimals, which is as fine as times are.
func rounded(value float64) float64 {
	const scale, exactUpTo = 1e9, 1 << 53
	if math.Abs(value)*scale < exactUpTo {
		return float64(int64(math.Round(value*scale))) / scale
	}
	return value
}

func appendMeasure(value float64, dst []byte) []byte {
	if math.IsNaN(value) {
		return dst
	}
	return strconv.AppendFloat(dst, value, 'f', -1, 64)
}
