package scenario

import (
	"context"
	"io"
	"path/filepath"

	"github.com/capsplit/capsplit"
	"github.com/capsplit/capsplit/bench/internal/workload"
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
	in := c.real()
	return []Scenario{
		{Name: "cores_split", About: "The serial stages of a split with --subdirs", Input: in, Job: commandJob(splitAction, "-r {in} -o {out} --subdirs"),
			profiled: split(capsplit.Options{Subdirs: true})},
		{Name: "cores_archive", About: "The serial stages of storing", Input: in, Job: Job{Action: storeAction}, profiled: store},
		{Name: "cores_list", About: "The serial stages of a list", Input: in, Job: listJob("{in}"), hooks: hooks{verify: hasEverySession}, profiled: list},
		{Name: "cores_mask", About: "The serial stages of a split with --mask", Input: in, Job: commandJob(splitAction, "-r {in} -o {out} --subdirs --mask mac,ip,port"),
			rule: workload.Rule{Skip: 1 << 20}, profiled: split(capsplit.Options{Subdirs: true, Mask: []string{"mac", "ip", "port"}})},
	}
}
