package scenario

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"

	"github.com/capsplit/capsplit/bench/internal/host"
	"github.com/capsplit/capsplit/bench/internal/report"
	"github.com/capsplit/capsplit/bench/internal/workload"
)

// Runner measures scenarios.
type Runner struct {
	Tools    *Tools
	Store    *workload.Store
	Meter    host.Meter
	Scratch  string // an existing directory for outputs
	Checkout string // the root of capsplit's source
	Settings report.Settings

	expectations map[expectationKey]*workload.Expectation
	inventories  map[workload.Input]*workload.Inventory
}

type expectationKey struct {
	input workload.Input
	rule  workload.Rule
}

// skipError says why a scenario cannot be measured here.
type skipError string

func (e skipError) Error() string { return string(e) }

// unableError says why a tool cannot take part. If that is capsplit, the scenario is skipped.
type unableError string

func (e unableError) Error() string { return string(e) }

// Run measures the scenarios in order, and passes each one's result to done as it ends.
// A tool's failure is a result. An error means that the harness itself cannot go on.
func (r *Runner) Run(ctx context.Context, scenarios []Scenario, done func(report.Scenario)) error {
	r.expectations = map[expectationKey]*workload.Expectation{}
	r.inventories = map[workload.Input]*workload.Inventory{}
	for i, s := range scenarios {
		measured := report.Scenario{Name: s.Name, Set: s.Set, About: s.About, Input: report.Input{Name: s.Input.Name()}}
		if err := r.measure(ctx, s, &measured); errors.As(err, new(skipError)) || errors.As(err, new(unableError)) {
			measured.Skipped = err.Error()
		} else if err != nil {
			return fmt.Errorf("%s: %w", s.Name, err)
		}
		done(measured)
		if err := r.release(scenarios[i+1:]); err != nil {
			return err
		}
	}
	return nil
}

// release frees the inputs and expectations that the coming scenarios do not need.
// Only the expectation of a plain split is used often enough to keep.
func (r *Runner) release(coming []Scenario) error {
	for key := range r.expectations {
		if len(coming) == 0 || !coming[0].uses(key.input) || key.rule != ruleFor(Job{}, workload.Rule{}) {
			delete(r.expectations, key)
		}
	}
	return r.Store.Retain(func(in workload.Input) bool {
		return slices.ContainsFunc(coming, func(s Scenario) bool { return s.uses(in) })
	})
}

func (r *Runner) measure(ctx context.Context, s Scenario, measured *report.Scenario) (err error) {
	if err := r.checkRoom(s); err != nil {
		return err
	}
	if s.Job, err = r.withFilter(s); err != nil {
		return err
	}
	if s.filter == byRareSession {
		s.yardstick.job.Port, s.yardstick.job.Name = s.Job.Port, s.Job.Name
	}
	trials, err := r.trials(s)
	defer func() {
		for _, t := range trials {
			err = errors.Join(err, os.RemoveAll(t.paths.Keep), os.RemoveAll(t.paths.Out))
		}
	}()
	if err != nil {
		return err
	}
	if err := r.alternate(ctx, trials); err != nil {
		return err
	}
	measured.Input = trials[0].input
	for _, t := range trials {
		measured.Trials = append(measured.Trials, t.summary())
	}
	measured.Goals = s.goals.judge(*measured)
	if s.profiled != nil && trials[0].outcome.Status == report.Correct {
		if measured.Goals, err = r.project(ctx, s.profiled, trials[0].paths); err != nil {
			return err
		}
	}
	if s.limits.MemoryBytes != 0 && r.Meter.Cgroup == "" {
		measured.About += ", not counting the page cache"
	}
	return nil
}

// alternate gives each tool a first run, whose output is checked, and then lets them take
// turns, so that a drift in the machine's speed falls on all alike.
func (r *Runner) alternate(ctx context.Context, trials []*trial) error {
	for _, t := range trials {
		if err := t.warmUp(ctx, trials[0]); err != nil {
			return err
		}
	}
	for round := range r.Settings.Repeats {
		for _, t := range trials {
			if round >= t.repeats {
				continue
			}
			if err := t.repeat(ctx); err != nil {
				return err
			}
		}
	}
	return nil
}

// checkRoom returns a skipError if the machine lacks the space or the features for a scenario.
func (r *Runner) checkRoom(s Scenario) error {
	directory := r.Store.Directory(s.Input)
	if kind := host.FileSystem(directory); s.cold && (kind == "tmpfs" || kind == "unknown") {
		return skipError("the page cache cannot be dropped on this file system; name a directory on a Linux disk with --disk")
	}
	if s.limits != (host.Limits{}) && !host.CanLimit {
		return skipError("limits need Linux")
	}
	// An archive, or many files with their partly filled blocks, may be a little larger than the input.
	need := map[string]int64{}
	if s.Job.Action == extractAction {
		need[directory] += s.Input.Bytes * 11 / 10
	} else {
		need[r.Scratch] += s.Input.Bytes * 13 / 10
	}
	if !r.Store.Has(s.Input) {
		need[directory] += s.Input.Bytes
	}
	for place, bytes := range need {
		if free, known := host.FreeBytes(place); known && free < bytes {
			return skipError(fmt.Sprintf("it needs %s on %s, which has %s free", report.Bytes(bytes), host.FileSystem(place), report.Bytes(free)))
		}
	}
	return nil
}

// withFilter returns the scenario's job with a filter that matches some of the input's packets.
func (r *Runner) withFilter(s Scenario) (Job, error) {
	job := s.Job
	if s.filter == noFilter {
		return job, nil
	}
	if s.filter == byRareSession {
		inventory, err := r.inventory(s.Input)
		if err != nil {
			return job, skipError(err.Error())
		}
		var found bool
		job.Name, job.Port, found = inventory.RareName()
		if !found {
			return job, skipError("the capture has no DNS question with a port of its own to ask for")
		}
		return job, nil
	}
	path, err := r.Store.Path(s.Input)
	if err != nil {
		return job, err
	}
	filters, found, err := workload.PickFilters(path)
	switch {
	case err != nil:
		return job, skipError(err.Error())
	case !found:
		return job, skipError("the capture has no TCP or UDP over Ethernet to filter on")
	case s.filter == byAddress:
		job.Address = filters.Address
	case s.filter == byPort:
		job.Port = filters.Port
	default:
		job.Address, job.Port = filters.End.Addr(), filters.End.Port()
	}
	return job, nil
}

// trials lists capsplit, the yardstick, and then every other tool that can do the job.
func (r *Runner) trials(s Scenario) (trials []*trial, err error) {
	subject := entry{
		tool: r.Tools.Capsplit, name: capsplitName, role: report.Subject,
		job: s.Job, rule: s.rule, in: s.Input, limits: s.limits, cold: s.cold, hooks: s.hooks,
	}
	entries := []entry{subject}
	if y := s.yardstick; y.tool != "" {
		entries = append(entries, entry{
			tool: r.Tools.named(y.tool), name: y.name(), role: report.Yardstick,
			job: y.job, rule: y.rule, in: cmp.Or(y.input, s.Input), cold: s.cold, hooks: y.hooks,
		})
	}
	enter := func(role report.Role, tools []*Tool) {
		for _, t := range tools {
			if s.peers && t.Name != s.yardstick.tool {
				other := subject
				other.tool, other.name, other.role = t, t.Name, role
				entries = append(entries, other)
			}
		}
	}
	enter(report.Variant, r.Tools.Variants)
	enter(report.Peer, r.Tools.Peers)
	for _, e := range entries {
		t, err := r.newTrial(e)
		if err == nil {
			trials = append(trials, t)
		} else if e.role == report.Subject || !errors.As(err, new(unableError)) {
			return trials, err
		}
	}
	return trials, nil
}

func (r *Runner) expectation(in workload.Input, path string, rule workload.Rule) (*workload.Expectation, error) {
	key := expectationKey{in, rule}
	if r.expectations[key] == nil {
		expected, err := workload.Expect(path, rule)
		if err != nil {
			return nil, skipError(err.Error())
		}
		r.expectations[key] = expected
	}
	return r.expectations[key], nil
}
