package report

// Soak is a long run on a stream of ever-new sessions.
type Soak struct {
	Seconds  float64  `json:"seconds"`
	Packets  int64    `json:"packets"`
	Sessions int64    `json:"sessions"`
	Bytes    int64    `json:"bytes"`
	Samples  []Sample `json:"samples"`          // one for each second
	Growth   *Sample  `json:"growth,omitempty"` // nil if there are too few samples
	Failure  string   `json:"failure,omitempty"`
}

// Sample is what a process held at one moment, or a difference of two such.
type Sample struct {
	ResidentBytes int64 `json:"resident_bytes"`
	Descriptors   int   `json:"descriptors"`
}

const (
	growthSamples = 5       // samples
	growthGoal    = 5 << 20 // bytes
)

// Growth is the median of the last five samples less that of the first five after a
// warm-up quarter. It is nil if those would overlap.
func Growth(samples []Sample) *Sample {
	warm := samples[len(samples)/4:]
	if len(warm) < 2*growthSamples {
		return nil
	}
	first, last := medianSample(warm[:growthSamples]), medianSample(warm[len(warm)-growthSamples:])
	return &Sample{ResidentBytes: last.ResidentBytes - first.ResidentBytes, Descriptors: last.Descriptors - first.Descriptors}
}

func medianSample(samples []Sample) Sample {
	var resident, descriptors []float64
	for _, s := range samples {
		resident = append(resident, float64(s.ResidentBytes))
		descriptors = append(descriptors, float64(s.Descriptors))
	}
	return Sample{ResidentBytes: int64(Summarize(resident).Median), Descriptors: int(Summarize(descriptors).Median)}
}
