// Package projection finds, from a labelled CPU profile, how much of a job's work is in stages
// that one goroutine does. Stages overlap, so the largest of them bounds the speed-up
// on any number of cores. It cannot see contention in the kernel or for memory.
package projection

import (
	"bytes"
	"cmp"
	"context"
	"maps"
	"runtime/pprof"
	"slices"
	"time"

	samples "github.com/google/pprof/profile"

	"github.com/capsplit/capsplit/internal/profile"
)

const (
	labelKey = "stage"
	// harness is the work between two runs, which does not count.
	harness profile.Stage = "harness"
)

// Stage is some serial work, with its share of the job's CPU time.
type Stage struct {
	Name    string
	Percent float64
}

// Measure calls reset and run in turn, until the runs have taken the given time.
// It returns the serial stages that were sampled, the largest first.
func Measure(least time.Duration, reset, run func() error) ([]Stage, error) {
	defer profile.LabelWith(func(stage profile.Stage) {
		pprof.SetGoroutineLabels(pprof.WithLabels(context.Background(), pprof.Labels(labelKey, string(stage))))
	})()
	var recorded bytes.Buffer
	profile.Enter(harness)
	if err := pprof.StartCPUProfile(&recorded); err != nil {
		return nil, err
	}
	var err error
	for spent := time.Duration(0); spent <= least && err == nil; profile.Enter(harness) {
		if err = reset(); err == nil {
			start := time.Now()
			profile.Enter(profile.Outside)
			err = run()
			spent += time.Since(start)
		}
	}
	pprof.StopCPUProfile()
	if err != nil {
		return nil, err
	}
	parsed, err := samples.Parse(&recorded)
	if err != nil {
		return nil, err
	}
	return serialStages(parsed.Sample), nil
}

// SpeedUp returns the most that any number of cores could gain over one. Start
// and finish overlap with nothing, so they add to the largest of the other stages.
func SpeedUp(stages []Stage) float64 {
	var outside, largest float64
	for _, stage := range stages {
		if stage.Name == string(profile.Outside) {
			outside = stage.Percent
		} else {
			largest = max(largest, stage.Percent)
		}
	}
	return 100 / (outside + largest)
}

// serialStages takes a sample without a label to be the collector's or the scheduler's, which spread.
func serialStages(all []*samples.Sample) (stages []Stage) {
	counts, total := map[string]int64{}, int64(0)
	for _, sample := range all {
		stage := profile.Spread
		if labels := sample.Label[labelKey]; labels != nil {
			stage = profile.Stage(labels[0])
		}
		if stage == harness {
			continue
		}
		total += sample.Value[0]
		if stage != profile.Spread {
			counts[string(stage)] += sample.Value[0]
		}
	}
	for _, name := range slices.Sorted(maps.Keys(counts)) {
		stages = append(stages, Stage{name, 100 * float64(counts[name]) / float64(total)})
	}
	slices.SortStableFunc(stages, func(a, b Stage) int { return cmp.Compare(b.Percent, a.Percent) })
	return stages
}
