package scenario

import (
	"context"
	"os"
	"path/filepath"
	"strings"

	"github.com/capsplit/capsplit/bench/internal/host"
)

// hooks are what a trial needs beyond a job and a rule.
type hooks struct {
	// setup fills the trial's Keep directory, untimed.
	setup func(context.Context, *trial) error
	// verify judges an output that is not packets, or adds to the rule. Its error makes the tool wrong.
	verify func(*trial) error
	// readBack is a script that describes an output in a private format. What it prints is in readBackFile, for verify.
	readBack string
}

const readBackFile = "read-back.txt"

// runBefore returns the setup that runs capsplit once.
func runBefore(line string) hooks {
	return hooks{setup: func(ctx context.Context, t *trial) error { return t.capsplit(ctx, strings.Fields(line)...) }}
}

// capsplit runs a command line untimed.
func (t *trial) capsplit(ctx context.Context, words ...string) error {
	plan, _ := t.runner.Tools.Capsplit.Plan(Job{Words: words}, t.paths)
	_, err := t.runner.Meter.Run(ctx, host.Command{Words: plan.Run, Timeout: hangLimit})
	return err
}

// keep writes a file into the trial's Keep directory.
func (t *trial) keep(name, content string) error {
	return os.WriteFile(filepath.Join(t.paths.Keep, name), []byte(content), 0o600)
}
