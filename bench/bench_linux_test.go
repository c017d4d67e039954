package main

import (
	"io"
	"os"
	"path/filepath"
	"testing"

	"github.com/capsplit/capsplit/bench/internal/report"
)

// TestOnlyARightCapsplitPasses runs the whole harness on scripts that stand in for capsplit and a peer.
// They are called as "-r IN -o OUT -s nosplit".
func TestOnlyARightCapsplitPasses(t *testing.T) {
	const copies, loses = `cp "$2" "$4"`, `head -c 24 "$2" > "$4/out.pcap"`
	for _, test := range []struct {
		ours, theirs         string
		wantOurs, wantTheirs report.Status
	}{
		{copies, loses, report.Correct, report.Wrong},
		{loses, "sleep 60", report.Wrong, report.Overtime},
		{"exit 1", "exit 1", report.Failed, report.Failed},
	} {
		directory := t.TempDir()
		script := func(name, body string) string {
			path := filepath.Join(directory, name)
			if err := os.WriteFile(path, []byte("#!/bin/sh\n[ $1 = --version ] && exit\n"+body), 0o700); err != nil {
				t.Fatal(err)
			}
			return path
		}
		o, err := parseOptions([]string{
			"--quick", "--only", "split_nosplit", "--out", directory, "--scratch", directory, "--disk", directory,
			"--capsplit", script("ours", test.ours), "--rsplitcap", script("theirs", test.theirs),
		}, io.Discard)
		if err != nil {
			t.Fatal(err)
		}
		if err := bench(o); (err == nil) != (test.wantOurs == report.Correct) {
			t.Errorf("%s: the run ended with %v", test.ours, err)
		}
		run, err := report.Read(filepath.Join(directory, "results.json"))
		if err != nil {
			t.Fatal(err)
		}
		statuses := map[string]report.Status{}
		for _, trial := range run.Scenarios[0].Trials {
			statuses[trial.Tool] = trial.Status
		}
		if statuses["capsplit"] != test.wantOurs || statuses["RSplitCap"] != test.wantTheirs {
			t.Errorf("%s against %s: got %v", test.ours, test.theirs, statuses)
		}
		if left, _ := filepath.Glob(filepath.Join(directory, "capsplit-bench-*")); left != nil {
			t.Errorf("scratch files are left: %v", left)
		}
	}
}

// TestACopyIsNotTheWork runs everyday jobs on a script that only copies its input.
func TestACopyIsNotTheWork(t *testing.T) {
	directory := t.TempDir()
	copier := filepath.Join(directory, "copier")
	if err := os.WriteFile(copier, []byte("#!/bin/sh\n[ $1 = --version ] && exit\nfor last; do :; done\ncp \"$1\" \"$last\""), 0o700); err != nil {
		t.Fatal(err)
	}
	o, err := parseOptions([]string{
		"--quick", "--only", "port,snaplen,pseudonyms,contains,regex", "--out", directory, "--scratch", directory, "--disk", directory, "--capsplit", copier,
	}, io.Discard)
	if err != nil {
		t.Fatal(err)
	}
	if bench(o) == nil {
		t.Error("the run passed")
	}
	run, err := report.Read(filepath.Join(directory, "results.json"))
	if err != nil {
		t.Fatal(err)
	}
	for _, s := range run.Scenarios {
		if s.Trials[0].Status != report.Wrong {
			t.Errorf("%s: got %s", s.Name, s.Trials[0].Outcome())
		}
	}
}
