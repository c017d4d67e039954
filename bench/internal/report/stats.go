package report

import "slices"

// Stats summarises repeated measurements.
type Stats struct {
	Samples []float64 `json:"samples,omitempty"`
	Median  float64   `json:"median"`
	Min     float64   `json:"min"`
	Max     float64   `json:"max"`
}

// Summarize returns the statistics of some samples, all zero if there are none.
func Summarize(samples []float64) Stats {
	if len(samples) == 0 {
		return Stats{}
	}
	sorted := slices.Sorted(slices.Values(samples))
	last := len(sorted) - 1
	return Stats{Samples: samples, Median: (sorted[last/2] + sorted[(last+1)/2]) / 2, Min: sorted[0], Max: sorted[last]}
}

// Spread is the range of the samples as a fraction of their median.
func (s Stats) Spread() float64 {
	if s.Median == 0 {
		return 0
	}
	return (s.Max - s.Min) / s.Median
}
