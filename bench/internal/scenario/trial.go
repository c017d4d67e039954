package scenario

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/capsplit/capsplit/bench/internal/host"
	"github.com/capsplit/capsplit/bench/internal/report"
	"github.com/capsplit/capsplit/bench/internal/workload"
)

const (
	// hangLimit is the least time limit for capsplit and the yardsticks. It serves only to end a hang.
	hangLimit = 10 * time.Minute
	// ownBudgets multiplies a peer's time budget for capsplit and a yardstick, since the goals depend on their timings.
	ownBudgets = 4
	// leastCutoff keeps the cutoff from stopping a peer that would soon have finished.
	leastCutoff = 5 * time.Second
)

// entry is a tool's part in a scenario.
type entry struct {
	tool   *Tool // nil for the floor
	name   string
	role   report.Role
	job    Job
	rule   workload.Rule
	in     workload.Input
	limits host.Limits
	cold   bool
	hooks
}

// trial is an entry being measured.
type trial struct {
	entry
	runner   *Runner
	paths    Paths
	plan     Plan
	expected *workload.Expectation
	input    report.Input
	timeout  time.Duration

	files     []host.File // what the first run wrote; for the floor, what it is to write
	firstWall time.Duration
	repeats   int // timed runs after the first
	usages    []host.Usage
	outcome   report.Trial

	subject *trial          // capsplit's, which runs first
	names   map[string]bool // that it printed
}

// newTrial returns an unableError if the tool cannot do the job.
func (r *Runner) newTrial(e entry) (*trial, error) {
	path, err := r.Store.Path(e.in)
	if err != nil {
		return nil, err
	}
	t := &trial{entry: e, runner: r, outcome: report.Trial{Tool: e.name, Role: e.role, Status: report.Correct}}
	t.paths = Paths{
		In:       path,
		Out:      filepath.Join(r.Scratch, "out"),
		Keep:     filepath.Join(filepath.Dir(path), "keep-"+string(e.role)+"-"+strings.Fields(e.name)[0]),
		Checkout: r.Checkout,
	}
	if e.job.Form.suffix != "" {
		t.paths.Form = path + e.job.Form.suffix
	}
	if e.tool != nil {
		if t.plan, err = r.Tools.plan(e.tool, e.job, t.paths); err != nil {
			return nil, err
		}
	}
	info, err := os.Stat(path)
	if err != nil {
		return nil, err
	}
	if t.expected, err = r.expectation(e.in, path, ruleFor(e.job, e.rule)); err != nil {
		return nil, err
	}
	t.input = report.Input{Name: e.in.Name(), Bytes: info.Size(), Packets: t.expected.Packets}
	return t, nil
}

// warmUp makes the first run, checks its output, and decides how many more there is time for.
func (t *trial) warmUp(ctx context.Context, subject *trial) error {
	t.subject = subject
	settings := t.runner.Settings
	budget := t.allowTime(settings, subject)
	if t.tool == nil {
		t.files = subject.files
		if subject.outcome.Status != report.Correct {
			t.fail(errors.New("capsplit gave it no files to imitate"))
			return nil
		}
	}
	if err := t.prepare(ctx); err != nil || t.outcome.Status != report.Correct {
		return err
	}
	first, finished, err := t.run(ctx)
	if err != nil || !finished {
		return err
	}
	t.repeats = min(settings.Repeats, int(budget/max(first.Wall, 1)))
	t.outcome.WarmedUp = t.repeats > 0
	if !t.outcome.WarmedUp {
		t.usages = append(t.usages, first)
	}
	if err := t.inspect(ctx); err != nil || t.verify == nil || t.outcome.Status != report.Correct {
		return err
	}
	if err := t.check(ctx); err != nil {
		t.outcome.Status, t.outcome.Detail = report.Wrong, t.withoutPaths(err.Error())
	}
	t.outcome.Verified = true
	return ctx.Err()
}

// allowTime sets the limit for one run, and returns the budget for the repeats.
func (t *trial) allowTime(settings report.Settings, subject *trial) time.Duration {
	if t.role != report.Peer {
		t.timeout = max(settings.Limit, hangLimit)
		return ownBudgets * settings.Budget
	}
	t.timeout = settings.Limit
	if settings.Cutoff > 0 && subject.outcome.Status == report.Correct {
		cutoff := time.Duration(settings.Cutoff * float64(subject.firstWall))
		t.timeout = min(t.timeout, max(cutoff, leastCutoff).Round(100*time.Millisecond))
	}
	return settings.Budget
}

// prepare makes the files that the job reads.
func (t *trial) prepare(ctx context.Context) error {
	if t.plan.Prepare == nil && t.setup == nil {
		return nil
	}
	if err := t.linkInput(t.paths.Keep); err != nil {
		return err
	}
	var err error
	if t.setup != nil {
		err = t.setup(ctx, t)
	}
	if err == nil && t.plan.Prepare != nil {
		_, err = t.runner.Meter.Run(ctx, host.Command{Words: t.plan.Prepare, Timeout: max(t.timeout, t.runner.Settings.Limit)})
	}
	if err != nil {
		t.fail(fmt.Errorf("preparing: %w", err))
	}
	return ctx.Err()
}

// linkInput leaves a directory with nothing in it but the input.
func (t *trial) linkInput(directory string) error {
	if err := host.Empty(directory); err != nil {
		return err
	}
	return os.Link(t.paths.In, filepath.Join(directory, filepath.Base(t.paths.In)))
}

func (t *trial) repeat(ctx context.Context) error {
	usage, finished, err := t.run(ctx)
	if finished {
		t.usages = append(t.usages, usage)
	}
	return err
}

// run does the job once, into an empty directory.
func (t *trial) run(ctx context.Context) (usage host.Usage, finished bool, err error) {
	if t.job.Action == indexAction {
		err = t.linkInput(t.paths.Out)
	} else {
		err = host.Empty(t.paths.Out)
	}
	if err == nil && t.cold {
		err = host.Evict(t.paths.In)
	}
	if err != nil {
		return usage, false, err
	}
	if t.tool == nil {
		usage, err = host.Floor(t.paths.Out, t.files)
	} else {
		command := host.Command{Words: t.plan.Run, Limits: t.limits, Timeout: t.timeout}
		if t.job.Stdout != "" {
			command.Stdout = filepath.Join(t.paths.Out, t.job.Stdout)
		}
		usage, err = t.runner.Meter.Run(ctx, command)
	}
	switch {
	case errors.Is(err, host.ErrOvertime) && t.role == report.Peer && t.firstWall != 0:
		// It finished once, so this run is a slow sample, counted at the limit.
		return usage, true, nil
	case errors.Is(err, host.ErrOvertime):
		t.outcome.Status = report.Overtime
		t.repeats = 0
		t.usages = []host.Usage{usage}
	case err != nil:
		t.fail(err)
	case t.firstWall == 0:
		t.firstWall = usage.Wall
	}
	return usage, err == nil, ctx.Err()
}

func (t *trial) fail(cause error) {
	t.outcome.Status, t.outcome.Detail = report.Failed, t.withoutPaths(cause.Error())
	t.repeats, t.usages = 0, nil
}
