package main

import (
	"context"
	"fmt"
	"os"
	"time"

	"github.com/capsplit/capsplit/cmd/capsplit/internal/console"
	"github.com/capsplit/capsplit/internal/files"
	"github.com/capsplit/capsplit/internal/fsys"
	"github.com/capsplit/capsplit/internal/job"
)

// tally watches a job, and adds up its outcomes for the closing summary.
type tally struct {
	narrator
	start   time.Time
	began   bool
	summary console.Summary
}

func newTally(a *app, f *splitFlags) *tally {
	return &tally{narrator: narrator{a, f}, start: time.Now()}
}

func (t *tally) Begin(totalBytes int64) {
	t.began = true
	t.narrator.Begin(totalBytes)
}

func (t *tally) Skipped(why string) {
	t.summary.Skipped++
	t.narrator.Skipped(why)
}

// Done is called for one outcome at a time.
func (t *tally) Done(outcome job.Outcome) {
	t.narrator.Done(outcome)
	if outcome.Output == "" {
		t.summary.Failed++
		return
	}
	t.summary.Add(outcome.Output, outcome.Account, outcome.Result)
	if t.flags.verbose {
		t.console.Note(outcome.Input + ": " + console.Describe(outcome.Account))
	}
}

func (t *tally) finish(ctx context.Context) error {
	t.console.StopProgress()
	s := &t.summary
	if s.OmittedSecrets {
		t.warn("the input has decryption secrets that could not be shared out among the files; -w with a .pcapng name keeps all of them")
	}
	s.Elapsed, s.Warnings, s.Errors, s.Status = time.Since(t.start), t.warnings, t.errors, int(t.status)
	s.CanKeepAll = !t.flags.Buckets.Options.All && t.flags.Output.Format.Type != files.Stream
	if signalled, ok := signalStatus(ctx); ok {
		s.Status = int(signalled)
		t.console.Note(context.Cause(ctx).Error())
	}
	if s.Lost != 0 && !t.readerLeft {
		t.console.Note(fmt.Sprintf("classic pcap cannot keep the input's %s; use -y pcapng for that", s.Lost))
	}
	if !t.flags.quiet && !t.readerLeft && s.Inputs > 0 {
		t.console.Summary(s)
	}
	return t.writeSummary()
}

func (t *tally) writeSummary() (err error) {
	switch path := t.flags.summary; path {
	case "":
		return nil
	case job.Standard:
		_, err = os.Stdout.Write(t.summary.JSON())
		return fsys.Explain("write", "standard output", err)
	default:
		if err := job.MakeDirectoryOf(path); err != nil {
			return err
		}
		return fsys.Explain("write the summary to", path, os.WriteFile(path, t.summary.JSON(), 0o666))
	}
}
