package scenario

import (
	"crypto/sha256"
	"fmt"
	"slices"
	"time"

	"github.com/capsplit/capsplit/bench/internal/report"
)

// goals holds the upper bound of each figure, or 0 for none.
type goals struct {
	time   float64 // as a ratio to the yardstick's, as are size and memory
	size   float64
	memory float64
	share  float64 // the output's size as a percentage of the input's
	flat   bool    // memory stays under flatMiB

	timeBesidesHashing float64 // like time, with the hashing of input and output allowed on top
}

const flatMiB = 256

// judge works out the figures that a scenario has goals for.
func (g goals) judge(s report.Scenario) (figures []report.Goal) {
	ours := s.Trials[0]
	if ours.Status != report.Correct {
		return nil
	}
	// A yardstick that was wrong still has a time. The report says what was wrong.
	if len(s.Trials) > 1 && s.Trials[1].Role == report.Yardstick && slices.Contains([]report.Status{report.Correct, report.Wrong}, s.Trials[1].Status) {
		theirs := s.Trials[1]
		ratio := func(what string, a, b, most float64) {
			figures = append(figures, report.Goal{What: what + " ÷ " + theirs.Tool, Value: a / b, Most: most})
		}
		ratio("time", ours.Wall.Median, theirs.Wall.Median, g.time)
		if g.timeBesidesHashing > 0 {
			allowed := g.timeBesidesHashing*theirs.Wall.Median + hashingTime(s.Input.Bytes+ours.OutputBytes).Seconds()
			what := fmt.Sprintf("time ÷ (%g × %s + hashing)", g.timeBesidesHashing, theirs.Tool)
			figures = append(figures, report.Goal{What: what, Value: ours.Wall.Median / allowed, Most: 1})
		}
		if g.size > 0 {
			ratio(report.Size, float64(ours.OutputBytes), float64(theirs.OutputBytes), g.size)
		}
		if g.memory > 0 && theirs.PeakBytes > 0 {
			ratio("memory", float64(ours.PeakBytes), float64(theirs.PeakBytes), g.memory)
		}
	}
	if g.share > 0 {
		figures = append(figures, report.Goal{What: "% of the input's size", Value: 100 * float64(ours.OutputBytes) / float64(s.Input.Bytes), Most: g.share})
	}
	if g.flat && ours.PeakBytes > 0 {
		figures = append(figures, report.Goal{What: report.ResidentMiB, Value: float64(ours.PeakBytes) / (1 << 20), Most: flatMiB})
	}
	return figures
}

// hashingTime measures how long one core takes for the SHA-256 of so many bytes in its cache.
func hashingTime(bytes int64) time.Duration {
	block := make([]byte, 64<<10)
	digest := sha256.New()
	start := time.Now()
	for ; bytes > 0; bytes -= int64(len(block)) {
		digest.Write(block)
	}
	return time.Since(start)
}
