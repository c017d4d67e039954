package scenario

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"

	"github.com/capsplit/capsplit/bench/internal/check"
	"github.com/capsplit/capsplit/bench/internal/host"
	"github.com/capsplit/capsplit/bench/internal/result"
	"github.com/capsplit/capsplit/bench/internal/tool"
	"github.com/capsplit/capsplit/bench/internal/workload"
)

// Runner measures scenarios.
type Runner struct {
	Kit      *tool.Kit
	Store    *workload.Store
	Meter    host.Meter
	Scratch  string // an existing directory for outputs
	Settings result.Settings

	expectations map[expectationKey]*check.Expectation
	censuses     map[workload.Input]*check.Census
}

type expectationKey struct {
	input workload.Input
	rule  check.Rule
}

// skipError says why a scenario cannot be measured here.
type skipError string

func (e skipError) Error() string { return string(e) }

// Run measures the scenarios in order, and hands over each one's result as it ends.
// A tool's failure is a result. An error means that the harness itself cannot go on.
func (r *Runner) Run(ctx context.Context, scenarios []Scenario, done func(result.Scenario)) error {
	r.expectations = map[expectationKey]*check.Expectation{}
	r.censuses = map[workload.Input]*check.Census{}
	for i, s := range scenarios {
		measured := result.Scenario{Name: s.Name, Set: s.Set, About: s.About, Input: result.Input{Name: s.Input.Name()}}
		var skip skipError
		if err := r.measure(ctx, s, &measured); errors.As(err, &skip) {
			measured.Skipped = skip.Error()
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

// release frees what the scenarios still to come do not need. Of the
// expectations, only that of a plain split is asked for often enough to keep.
func (r *Runner) release(coming []Scenario) error {
	for key := range r.expectations {
		if len(coming) == 0 || !coming[0].uses(key.input) || key.rule != ruleFor(tool.Job{}, check.Rule{}) {
			delete(r.expectations, key)
		}
	}
	return r.Store.Retain(func(in workload.Input) bool {
		return slices.ContainsFunc(coming, func(s Scenario) bool { return s.uses(in) })
	})
}

func (r *Runner) measure(ctx context.Context, s Scenario, measured *result.Scenario) (err error) {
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
	if s.profiled != nil && trials[0].outcome.Status == result.Correct {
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

func (r *Runner) checkRoom(s Scenario) error {
	directory := r.Store.Directory(s.Input)
	if kind := host.FileSystem(directory); s.cold && (kind == "tmpfs" || kind == "unknown") {
		return skipError("the page cache cannot be dropped on this file system; name a directory on a Linux disk with --disk")
	}
	if s.limits != (host.Limits{}) && !host.CanLimit {
		return skipError("limits need Linux")
	}
	// An output with its files' slack, or an archive, is a little larger than its input.
	need := map[string]int64{}
	if s.Job.Action == tool.Extract {
		need[directory] += s.Input.Bytes * 11 / 10
	} else {
		need[r.Scratch] += s.Input.Bytes * 13 / 10
	}
	if !r.Store.Has(s.Input) {
		need[directory] += s.Input.Bytes
	}
	for place, bytes := range need {
		if free, known := host.FreeBytes(place); known && free < bytes {
			return skipError(fmt.Sprintf("it needs %s on %s, which has %s free", result.Bytes(bytes), host.FileSystem(place), result.Bytes(free)))
		}
	}
	return nil
}

// withFilter returns the scenario's job with a filter that matches some of the input's packets.
func (r *Runner) withFilter(s Scenario) (tool.Job, error) {
	job := s.Job
	if s.filter == noFilter {
		return job, nil
	}
	if s.filter == byRareSession {
		census, err := r.census(s.Input)
		if err != nil {
			return job, skipError(err.Error())
		}
		var found bool
		job.Name, job.Port, found = census.RareName()
		if !found {
			return job, skipError("the capture has no DNS question with a port of its own to ask for")
		}
		return job, nil
	}
	path, err := r.Store.Path(s.Input)
	if err != nil {
		return job, err
	}
	filters, found, err := check.Survey(path)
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
	subject := entry{tool: r.Kit.Capsplit, name: tool.Capsplit, role: result.Subject, job: s.Job, rule: s.rule, in: s.Input, limits: s.limits, cold: s.cold, extras: s.extras}
	entries := []entry{subject}
	if y := s.yardstick; y.tool != "" {
		name := y.tool
		if y.label != "" {
			name += " (" + y.label + ")"
		}
		entries = append(entries, entry{tool: r.Kit.Named(y.tool), name: name, role: result.Yardstick, job: y.job, rule: y.rule, in: cmp.Or(y.input, s.Input), cold: s.cold, extras: y.extras})
	}
	enter := func(role result.Role, tools []*tool.Tool) {
		for _, t := range tools {
			if s.peers && t.Name != s.yardstick.tool {
				other := subject
				other.tool, other.name, other.role = t, t.Name, role
				entries = append(entries, other)
			}
		}
	}
	enter(result.Variant, r.Kit.Variants)
	enter(result.Peer, r.Kit.Peers)
	for _, e := range entries {
		t, err := r.newTrial(e)
		if t != nil {
			trials = append(trials, t)
		}
		if err != nil {
			return trials, err
		}
	}
	return trials, nil
}

func (r *Runner) expectation(in workload.Input, path string, rule check.Rule) (*check.Expectation, error) {
	key := expectationKey{in, rule}
	if r.expectations[key] == nil {
		expected, err := check.Expect(path, rule)
		if err != nil {
			return nil, skipError(err.Error())
		}
		r.expectations[key] = expected
	}
	return r.expectations[key], nil
}

// judge works out the figures that a scenario has goals for.
func (g goals) judge(s result.Scenario) (figures []result.Goal) {
	ours := s.Trials[0]
	if ours.Status != result.Correct {
		return nil
	}
	if len(s.Trials) > 1 && s.Trials[1].Role == result.Yardstick && s.Trials[1].Status == result.Correct {
		theirs := s.Trials[1]
		ratio := func(what string, a, b, most float64) {
			figures = append(figures, result.Goal{What: what + " ÷ " + theirs.Tool, Value: a / b, Most: most})
		}
		ratio("time", ours.Wall.Median, theirs.Wall.Median, g.time)
		if g.timeBesidesHashing > 0 {
			allowed := g.timeBesidesHashing*theirs.Wall.Median + hashingTime(s.Input.Bytes+ours.OutputBytes).Seconds()
			what := fmt.Sprintf("time ÷ (%g × %s + hashing)", g.timeBesidesHashing, theirs.Tool)
			figures = append(figures, result.Goal{What: what, Value: ours.Wall.Median / allowed, Most: 1})
		}
		if g.frames > 0 && ours.FrameBytes > 0 {
			ratio("size of the packets' frames", float64(ours.FrameBytes), float64(theirs.OutputBytes), g.frames)
			ratio("size", float64(ours.OutputBytes), float64(theirs.OutputBytes), 0)
		}
		if g.size > 0 {
			ratio("size", float64(ours.OutputBytes), float64(theirs.OutputBytes), g.size)
		}
		if g.memory > 0 && theirs.PeakBytes > 0 {
			ratio("memory", float64(ours.PeakBytes), float64(theirs.PeakBytes), g.memory)
		}
	}
	if g.share > 0 {
		figures = append(figures, result.Goal{What: "% of the input's size", Value: 100 * float64(ours.OutputBytes) / float64(s.Input.Bytes), Most: g.share})
	}
	if g.flat && ours.PeakBytes > 0 {
		figures = append(figures, result.Goal{What: result.ResidentMiB, Value: float64(ours.PeakBytes) / (1 << 20), Most: flatMiB})
	}
	return figures
}
