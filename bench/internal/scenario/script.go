package scenario

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/capsplit/capsplit/bench/internal/host"
	"github.com/capsplit/capsplit/bench/internal/tool"
)

// extras is what a tool's part in a scenario needs beyond a job and a rule.
type extras struct {
	// setup fills the trial's Keep directory, untimed.
	setup func(context.Context, *trial) error
	// verify judges an output that is not packets, or adds to the rule. Its error makes the tool wrong.
	verify func(*trial) error
}

// spelled returns a job that is a command line, with the placeholders of tool.Job.Words.
// The action says what to expect of its output.
func spelled(action tool.Action, line string) tool.Job {
	return tool.Job{Action: action, Words: strings.Fields(line)}
}

// printing returns a job whose standard output is the named file of the output directory.
func printing(action tool.Action, file, line string) tool.Job {
	job := spelled(action, line)
	job.Stdout = file
	return job
}

func ownRun(label string, job tool.Job) yardstick {
	return yardstick{tool: tool.Capsplit, label: label, job: job}
}

// afterRunning returns the setup that runs capsplit once.
func afterRunning(line string) extras {
	return extras{setup: func(ctx context.Context, t *trial) error { return t.capsplit(ctx, strings.Fields(line)...) }}
}

// capsplit runs a command line untimed.
func (t *trial) capsplit(ctx context.Context, words ...string) error {
	plan, _ := t.runner.Kit.Capsplit.Plan(tool.Job{Words: words}, t.paths)
	_, err := t.runner.Meter.Run(ctx, host.Command{Words: plan.Run, Timeout: ownLimit})
	return err
}

func (t *trial) keep(name, content string) error {
	return os.WriteFile(filepath.Join(t.paths.Keep, name), []byte(content), 0o600)
}

func within(what string, got, least, most int64) error {
	if got < least || got > most {
		return fmt.Errorf("%d %s, where %d to %d are right", got, what, least, most)
	}
	return nil
}
