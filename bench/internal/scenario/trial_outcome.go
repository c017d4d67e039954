package scenario

import (
	"cmp"
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/capsplit/capsplit/bench/internal/host"
	"github.com/capsplit/capsplit/bench/internal/report"
	"github.com/capsplit/capsplit/bench/internal/workload"
)

// check applies the scenario's own check to the output.
func (t *trial) check(ctx context.Context) error {
	if t.readBack != "" {
		words, err := t.runner.Tools.shell(t.readBack, t.job, t.paths)
		if err == nil {
			_, err = t.runner.Meter.Run(ctx, host.Command{Words: words, Stdout: filepath.Join(t.paths.Out, readBackFile), Timeout: hangLimit})
		}
		if err != nil {
			return fmt.Errorf("reading its output back: %w", err)
		}
	}
	return t.verify(t)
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
	s.Rival = slices.Contains(PeerNames(), t.name) && t.job.Script == ""
	s.Command = t.withoutPaths(cmp.Or(t.plan.script, commandLine(t.plan.Run)))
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
	shorter := []string{translate(t.paths.Keep), "KEEP", translate(t.paths.Out), "OUT", translate(t.paths.In), name, t.paths.In, name}
	files := slices.Clone(t.tool.launchFiles)
	for _, tool := range t.runner.Tools.All() {
		if tool.Path != "" {
			files = append(files, tool.Path)
		}
	}
	for _, path := range files {
		shorter = append(shorter, path, filepath.Base(path), translate(path), filepath.Base(path))
	}
	return strings.NewReplacer(append(shorter, t.paths.Checkout+"/", "")...).Replace(text)
}
