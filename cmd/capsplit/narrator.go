package main

import "github.com/capsplit/capsplit/internal/job"

// narrator is the part of a job.Observer that every command shares: it shows
// progress and notes as -q and -v ask.
type narrator struct {
	*app
	flags *splitFlags
}

func (n narrator) Begin(totalBytes int64) {
	if !n.flags.quiet {
		n.console.StartProgress(totalBytes)
	}
}

func (n narrator) Advance(bytes int64, packets uint64) { n.console.Advance(bytes, packets) }
func (n narrator) Note(message string)                 { n.console.Note(message) }

func (n narrator) Warning(message string) {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.warn(message)
}

func (n narrator) Skipped(why string) {
	if n.flags.verbose {
		n.console.Note("skipped: " + why)
	}
}

func (n narrator) Done(outcome job.Outcome) { n.report(outcome.Err) }
