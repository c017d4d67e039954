package scenario

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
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
	// maxFrameCountBytes is the largest input whose archive has its frames measured. The goals of larger ones are on the whole archive.
	maxFrameCountBytes = 64 << 20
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

// newTrial returns nil if the tool cannot do the job.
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
		Capsplit: r.Tools.Capsplit.Path,
	}
	if e.tool != nil {
		var able bool
		t.plan, able = e.tool.Plan(e.job, t.paths)
		if !able {
			return nil, nil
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
	if err := t.verify(t); err != nil {
		t.outcome.Status, t.outcome.Detail = report.Wrong, t.withoutPaths(err.Error())
	}
	t.outcome.Verified = true
	return nil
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
	} else {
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

// inspect counts what the first run wrote, and judges it.
func (t *trial) inspect(ctx context.Context) (err error) {
	if t.tool != nil {
		if t.files, err = host.ListFiles(t.paths.Out); err != nil {
			return err
		}
	}
	if t.job.Action == indexAction {
		t.files = slices.DeleteFunc(t.files, func(f host.File) bool { return f.Name == filepath.Base(t.paths.In) })
	}
	// A store keeps its catalogue in hidden files.
	t.files = slices.DeleteFunc(t.files, func(f host.File) bool { return f.Name == receiptFile || strings.HasPrefix(f.Name, ".capsplit-") })
	t.outcome.Files = len(t.files)
	for _, f := range t.files {
		t.outcome.OutputBytes += f.Size
	}
	writesPackets := t.job.Action == splitAction || t.job.Action == storeAction || t.job.Action == extractAction
	if t.tool == nil || !writesPackets {
		return nil
	}
	files := t.files
	if t.job.Action == storeAction && t.in.Bytes < maxFrameCountBytes && len(files) == 1 {
		t.outcome.FrameBytes, _ = workload.FrameBytes(filepath.Join(t.paths.Out, files[0].Name)) // 0 if it is not zstd
	}
	if t.plan.Unpack != nil {
		files = []host.File{{Name: "unpacked" + workload.PipeExtension}}
		unpack := host.Command{Words: t.plan.Unpack, Stdout: filepath.Join(t.paths.Out, files[0].Name), Timeout: t.runner.Settings.Limit}
		if _, err := t.runner.Meter.Run(ctx, unpack); err != nil {
			t.fail(fmt.Errorf("reading its archive back: %w", err))
			return ctx.Err()
		}
	}
	t.record(t.expected.Judge(t.paths.Out, files))
	return nil
}

// record notes a verdict. Cutting or joining buckets is wrong for capsplit, but not for a peer, which may define a session otherwise.
func (t *trial) record(verdict report.Verdict) {
	t.outcome.Verdict, t.outcome.Detail = &verdict, verdict.Faults()
	if t.outcome.Detail != "" {
		t.outcome.Status = report.Wrong
	} else if verdict.Regrouped > 0 {
		t.outcome.Detail = "buckets cut or joined: " + report.Count(verdict.Regrouped)
		if t.role != report.Peer {
			t.outcome.Status = report.Wrong
		}
	}
}

func (t *trial) summary() report.Trial {
	s := t.outcome
	s.Rival = slices.Contains(PeerNames(), t.name)
	s.Command = t.withoutPaths(commandLine(t.plan.Run))
	var wall, cpu []float64
	for _, usage := range t.usages {
		wall = append(wall, usage.Wall.Seconds())
		cpu = append(cpu, usage.CPU.Seconds())
		s.PeakBytes = max(s.PeakBytes, usage.PeakBytes)
	}
	s.Wall = report.Summarize(wall)
	if s.Status == report.Correct || s.Status == report.Wrong {
		s.CPU = report.Summarize(cpu)
		s.MBPerSecond = float64(t.input.Bytes) / 1e6 / s.Wall.Median
		s.PacketsPerSecond = float64(t.input.Packets) / s.Wall.Median
	}
	return s
}

// withoutPaths makes a text the same on every machine, and fit to publish.
func (t *trial) withoutPaths(text string) string {
	if t.tool == nil {
		return text
	}
	translate := t.tool.translatePath
	name := filepath.Base(t.paths.In)
	return strings.NewReplacer(
		translate(t.paths.Keep), "KEEP", translate(t.paths.Out), "OUT", translate(t.paths.In), name, t.paths.In, name,
		t.paths.Capsplit, capsplitName, t.tool.Path, filepath.Base(t.tool.Path),
	).Replace(text)
}

// commandLine joins words as a shell would take them.
func commandLine(words []string) string {
	shown := slices.Clone(words)
	for i, word := range shown {
		if strings.ContainsAny(word, ` "$|()`) {
			shown[i] = "'" + word + "'"
		}
	}
	return strings.Join(shown, " ")
}
