package scenario

import (
	"bytes"
	"cmp"
	"context"
	"maps"
	"runtime/pprof"
	"slices"
	"time"

	samples "github.com/google/pprof/profile"

	"github.com/capsplit/capsplit"
	"github.com/capsplit/capsplit/bench/internal/host"
	"github.com/capsplit/capsplit/bench/internal/report"
	"github.com/capsplit/capsplit/internal/profile"
)

const (
	labelKey = "stage"
	// harness is the work between two runs, which does not count.
	harness profile.Stage = "harness"
)

// A stageShare is a stage that only one goroutine runs, with its share of the job's CPU time.
type stageShare struct {
	Name    string
	Percent float64
}

// profileStages calls reset and run in turn under the CPU profiler, until the runs have
// taken the given time. It returns the serial stages that were sampled, the largest
// first. Stages overlap, so the largest bounds the speed-up on any number of cores.
// The profile cannot show contention in the kernel or for memory.
func profileStages(least time.Duration, reset, run func() error) ([]stageShare, error) {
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
		err = reset()
		if err == nil {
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
	return sharesOf(parsed.Sample), nil
}

// speedUp returns the most that any number of cores could gain over one. Start
// and finish overlap with nothing, so they add to the largest of the other stages.
func speedUp(stages []stageShare) float64 {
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

// sharesOf returns the serial stages of a profile. A sample without a label is taken
// to be the collector's or the scheduler's, whose work spreads over all cores.
func sharesOf(all []*samples.Sample) (stages []stageShare) {
	counts := map[string]int64{}
	var total int64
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
		stages = append(stages, stageShare{name, 100 * float64(counts[name]) / float64(total)})
	}
	slices.SortStableFunc(stages, func(a, b stageShare) int { return cmp.Compare(b.Percent, a.Percent) })
	return stages
}

// project profiles the job, and returns the share of each stage that counts, the largest first.
func (r *Runner) project(ctx context.Context, job profiledJob, paths Paths) ([]report.Goal, error) {
	const mostPercent, leastShown = 10, 2
	stages, err := profileStages(2*r.Settings.Budget,
		func() error { return host.Empty(paths.Out) },
		func() error { return job(ctx, capsplit.Files(paths.In), paths.Out) })
	if err != nil || len(stages) == 0 {
		return nil, err
	}
	figures := []report.Goal{
		{What: "% of CPU time in the largest serial stage (" + stages[0].Name + ")", Value: stages[0].Percent, Most: mostPercent},
		{What: "projection: the most speed-up over one core", Value: speedUp(stages)},
	}
	for _, stage := range stages[1:] {
		if stage.Percent >= leastShown {
			figures = append(figures, report.Goal{What: "% in " + stage.Name, Value: stage.Percent})
		}
	}
	return figures, nil
}
