package scenario

import (
	"context"
	"io"
	"path/filepath"

	"github.com/capsplit/capsplit"
	"github.com/capsplit/capsplit/bench/internal/check"
	"github.com/capsplit/capsplit/bench/internal/host"
	"github.com/capsplit/capsplit/bench/internal/projection"
	"github.com/capsplit/capsplit/bench/internal/result"
	"github.com/capsplit/capsplit/bench/internal/tool"
)

// A profiledJob does a scenario's job in this process, where its stages can be labelled.
type profiledJob func(ctx context.Context, in capsplit.Input, out string) error

func (c catalog) cores() []Scenario {
	split := func(o capsplit.Options) profiledJob {
		return func(ctx context.Context, in capsplit.Input, out string) error {
			_, err := in.Split(ctx, out, o)
			return err
		}
	}
	store := func(ctx context.Context, in capsplit.Input, out string) error {
		_, err := in.Store(ctx, filepath.Join(out, "all.capz"), capsplit.Options{})
		return err
	}
	list := func(ctx context.Context, in capsplit.Input, _ string) error {
		return in.List(ctx, capsplit.Options{Format: "csv", Stdout: io.Discard})
	}
	in := c.realMedium()
	return []Scenario{
		{Name: "cores_split", About: "The serial stages of a split with --subdirs", Input: in, Job: spelled(tool.Split, "-r {in} -o {out} --subdirs"),
			profiled: split(capsplit.Options{Subdirs: true})},
		{Name: "cores_archive", About: "The serial stages of storing", Input: in, Job: tool.Job{Action: tool.Store}, profiled: store},
		{Name: "cores_list", About: "The serial stages of a list", Input: in, Job: listing("{in}"), extras: extras{verify: hasEverySession}, profiled: list},
		{Name: "cores_mask", About: "The serial stages of a split with --mask", Input: in, Job: spelled(tool.Split, "-r {in} -o {out} --subdirs --mask mac,ip,port"),
			rule: check.Rule{Skip: 1 << 20}, profiled: split(capsplit.Options{Subdirs: true, Mask: []string{"mac", "ip", "port"}})},
	}
}

// project profiles the job, and returns the share of each stage that counts, the largest first.
func (r *Runner) project(ctx context.Context, job profiledJob, paths tool.Paths) ([]result.Goal, error) {
	const mostPercent, leastShown = 10, 2
	stages, err := projection.Measure(2*r.Settings.Budget,
		func() error { return host.Empty(paths.Out) },
		func() error { return job(ctx, capsplit.Files(paths.In), paths.Out) })
	if err != nil || len(stages) == 0 {
		return nil, err
	}
	figures := []result.Goal{
		{What: "% of CPU time in the largest serial stage (" + stages[0].Name + ")", Value: stages[0].Percent, Most: mostPercent},
		{What: "projection: the most speed-up over one core", Value: projection.SpeedUp(stages)},
	}
	for _, stage := range stages[1:] {
		if stage.Percent >= leastShown {
			figures = append(figures, result.Goal{What: "% in " + stage.Name, Value: stage.Percent})
		}
	}
	return figures, nil
}
