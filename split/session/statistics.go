package session

import (
	"math"

	"github.com/capsplit/capsplit/pcapio"
	"github.com/capsplit/capsplit/pcapio/dissect"
)

// A Sample summarises a series of numbers in constant memory. Its other values mean nothing while Count is 0.
type Sample struct {
	Count          uint64
	Min, Mean, Max float64
	// squares adds up the squared distances from the mean, by Welford's method,
	// which loses no digits when the numbers are large and close together.
	squares float64
}

// Add adds a number to the series.
func (s *Sample) Add(value float64) {
	s.Count++
	switch { // which is faster than min and max, since they must look out for NaN
	case s.Count == 1:
		s.Min, s.Max = value, value
	case value < s.Min:
		s.Min = value
	case value > s.Max:
		s.Max = value
	}
	distance := value - s.Mean
	s.Mean += distance / float64(s.Count)
	// The conversion forbids a fused multiply-add, which would differ between processors.
	s.squares += float64(distance * (value - s.Mean))
}

// Deviation returns the standard deviation of the population.
func (s *Sample) Deviation() float64 { return math.Sqrt(s.squares / float64(s.Count)) }

// UnbiasedVariance divides by one less than Count. It is 0 for fewer than two numbers.
func (s *Sample) UnbiasedVariance() float64 {
	if s.Count < 2 {
		return 0
	}
	return s.squares / float64(s.Count-1)
}

// A Direction describes the packets that one end has sent.
type Direction struct {
	// Sizes are lengths on the wire. Gaps are the seconds from one packet to the
	// next in capture order, so they are negative where time runs backwards.
	Sizes, Gaps Sample
	previous    pcapio.Time
}

// Statistics describe one session.
type Statistics struct {
	// Sent is the client's direction and then the server's.
	Sent [2]Direction
	// These count the packets that have a TCP flag set.
	SYN, FIN, RST, PSH uint64
}

// A StatisticsAnalyser is the analyser that keeps Statistics. The zero StatisticsAnalyser is ready.
type StatisticsAnalyser struct{ Column[Statistics] }

// Analyse implements Analyser.
func (s *StatisticsAnalyser) Analyse(b *Batch, marks []Mark) error {
	for i := range marks {
		mark := &marks[i]
		statistics := s.At(mark.Row)
		if mark.Began {
			*statistics = Statistics{}
		}
		sent, when := &statistics.Sent[mark.Side()], mark.Time()
		if sent.Sizes.Count > 0 {
			sent.Gaps.Add(Seconds(sent.previous, when))
		}
		sent.previous = when
		sent.Sizes.Add(float64(mark.Wire))
		// Dividing by a flag moves its bit to the lowest place.
		flags := uint64(b.Layers[mark.Packet].TCPFlags)
		statistics.SYN += flags / dissect.SYN & 1
		statistics.FIN += flags / dissect.FIN & 1
		statistics.RST += flags / dissect.RST & 1
		statistics.PSH += flags / dissect.PSH & 1
	}
	return nil
}

// Seconds returns the time between two moments, even if no time.Duration can hold it.
func Seconds(from, to pcapio.Time) float64 {
	if span := to.Sub(from); span.Abs() < math.MaxInt64 {
		return float64(span) / 1e9
	}
	return float64(to.Seconds) - float64(from.Seconds)
}
