// Command bench measures capsplit against its peers and against the limits of the
// machine, checks what each tool wrote, and writes a report. Run it from the checkout:
//
//	go run ./bench --quick
//	go run ./bench --only classic,large --data captures
//	go run ./bench --soak 30m
//
// It exits with 1 if capsplit failed or was wrong anywhere. Timings never fail a run.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"path/filepath"
	"syscall"
	"time"

	"github.com/capsplit/capsplit/bench/internal/host"
	"github.com/capsplit/capsplit/bench/internal/report"
	"github.com/capsplit/capsplit/bench/internal/scenario"
	"github.com/capsplit/capsplit/bench/internal/workload"
)

func main() {
	o, err := parseOptions(os.Args[1:], os.Stderr)
	switch {
	case errors.Is(err, flag.ErrHelp):
	case err != nil:
		exit(2, err)
	case o.list:
		listScenarios(o.scenarios)
	default:
		if err := bench(o); err != nil {
			exit(1, err)
		}
	}
}

func exit(status int, err error) {
	fmt.Fprintln(os.Stderr, "bench:", err)
	os.Exit(status)
}

func listScenarios(scenarios []scenario.Scenario) {
	for _, s := range scenarios {
		fmt.Print(report.Printable([]string{fmt.Sprintf("%-9s %-19s %-24s %s", s.Set, s.Name, s.Input.Name(), s.About)}))
	}
}

func bench(o options) error {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	// Fail before the measurements if the report cannot be written.
	if err := os.MkdirAll(o.out, 0o755); err != nil {
		return err
	}
	space, err := newWorkspace(ctx, o)
	if err != nil {
		return err
	}
	defer space.remove()
	o.tools.Capsplit, o.tools.Payloads, o.tools.Scratch = space.capsplit, space.payloads, space.scratch
	tools, err := scenario.FindTools(ctx, o.tools)
	if err != nil {
		return err
	}
	defer tools.Close()

	run := newRun(o, tools, space)
	// What was measured before an error or an interrupt is still reported.
	err = measure(ctx, o, tools, space, run)
	if ctx.Err() != nil {
		err = errors.New("interrupted; the report has what was finished")
	}
	return errors.Join(err, finish(o, run))
}

func newRun(o options, tools *scenario.Tools, space *workspace) *report.Run {
	run := &report.Run{
		Date:       time.Now().UTC(),
		Version:    tools.Capsplit.Version,
		Command:    o.command,
		Machine:    host.Describe(),
		FileSystem: host.FileSystem(space.scratch),
		Settings:   o.settings,
	}
	for _, t := range tools.All() {
		run.Tools = append(run.Tools, report.Tool{Name: t.Name, Version: t.Version, Runtime: t.Runtime, Absent: t.Absent})
		if t.Absent != "" && len(o.scenarios) > 0 {
			fmt.Printf("%s is absent: %s\n", t.Name, t.Absent)
		}
	}
	return run
}

func measure(ctx context.Context, o options, tools *scenario.Tools, space *workspace, run *report.Run) error {
	runner := scenario.Runner{
		Tools:    tools,
		Store:    workload.NewStore(space.scratch, space.disk),
		Meter:    host.Meter{Program: space.meter, Directory: space.scratch, Cgroup: o.cgroup},
		Scratch:  space.scratch,
		Checkout: space.checkout,
		Settings: o.settings,
	}
	err := runner.Run(ctx, o.scenarios, func(s report.Scenario) {
		run.Scenarios = append(run.Scenarios, s)
		fmt.Print(report.Lines(s))
	})
	if err != nil || o.soak == 0 {
		return err
	}
	fmt.Printf("soaking for %s\n", o.soak)
	run.Soak, err = runSoak(ctx, soakOptions{
		Capsplit:       tools.Capsplit.Path,
		Directory:      filepath.Join(space.scratch, "soak"),
		Duration:       o.soak,
		BytesPerSecond: o.soakRate * 1e6,
	})
	return err
}

func finish(o options, run *report.Run) error {
	run.Seconds = time.Since(run.Date).Seconds()
	if o.earlier != nil {
		run.Comparison = report.Compare(o.earlier, run)
	}
	fmt.Print("\n", report.Printable(report.Summary(run)))
	if err := report.Write(o.out, run); err != nil {
		return err
	}
	fmt.Printf("The run took %s. Its report is %s\n", report.Seconds(run.Seconds), filepath.Join(o.out, "report.html"))
	if len(run.Failures()) > 0 {
		return errors.New("capsplit failed or was wrong; see above")
	}
	return nil
}
