//go:build unix

package main

import (
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/capsplit/capsplit/internal/testcap"
)

// inShell runs commands in a new directory, which has in.pcap, other.pcap, list.txt and an empty out.
func inShell(t *testing.T, script string) (out string) {
	t.Helper()
	dir, capture := t.TempDir(), testcap.Pcap(testcap.Sample())
	for name, content := range map[string][]byte{"in.pcap": capture, "other.pcap": capture, "list.txt": []byte("10.0.0.7\n")} {
		if err := os.WriteFile(filepath.Join(dir, name), content, 0o644); err != nil {
			t.Fatal(err)
		}
	}
	command := exec.Command("sh", "-ec", "umask 022; chmod 644 *; mkdir out; "+script)
	command.Dir = dir
	output(t, command)
	return filepath.Join(dir, "out")
}

// checkModes checks every file below a directory.
func checkModes(t *testing.T, dir string, want fs.FileMode) {
	t.Helper()
	checked := 0
	err := filepath.Walk(dir, func(path string, info fs.FileInfo, err error) error {
		if err == nil && info.Mode().IsRegular() {
			checked++
			if got := info.Mode().Perm(); got != want {
				t.Errorf("%s has the mode %o, want %o", path, got, want)
			}
		}
		return err
	})
	if err != nil || checked == 0 {
		t.Errorf("%d files were checked (error: %v)", checked, err)
	}
}

// everyKindOfOutput has commands that read in.pcap, and can be run again with -d.
var everyKindOfOutput = []string{
	"in.pcap -o out/split --subdirs --manifest out/m.csv --summary out/s.json --receipt out/r.json",
	"in.pcap other.pcap -o out/split -y L7 --compress gzip",
	"in.pcap -o out/arrays -y npy --first-bytes 64",
	"other.pcap in.pcap -w out/one.pcapng --match list.txt --hits out/hits.csv",
	"- -w out/redirected.pcap < in.pcap",
	"in.pcap --archive out/a.capz",
	"in.pcap --bundle out/b.zip",
	"dataset in.pcap other.pcap -o out/data",
}

func TestOutputsAreAsPrivateAsTheNarrowestInput(t *testing.T) {
	commands := append([]string{
		"index in.pcap --index-dir out",
		"in.pcap --archive a.capz; capsplit recover a.capz --archive out/a.capz",
		"dataset in.pcap -o data; capsplit dataset --join data -o out/joined --summary out/s.json",
		"other.pcap -w out/one.pcap; capsplit in.pcap -w out/one.pcap --append",
		"other.pcap -o out --prefix p; capsplit in.pcap -o out --prefix p --append",
		"other.pcap -w out/one.pcap; capsplit in.pcap -w out/one.pcap",
		"--version >/dev/null; touch out/empty; capsplit in.pcap -w out/empty",
		"record out/store in.pcap --rotate 1m --summary out/s.json",
		"record store in.pcap; capsplit store -w out/one.pcap",
	}, everyKindOfOutput...)
	for _, command := range commands {
		for input, want := range map[string]fs.FileMode{"400": 0o600, "640": 0o640, "444": 0o644} {
			t.Run(input+" "+command, func(t *testing.T) {
				t.Parallel()
				checkModes(t, inShell(t, "chmod "+input+" in.pcap; capsplit "+command), want)
			})
		}
	}
}

func TestOutputsAreAsPrivateAsWhatTheyReplace(t *testing.T) {
	for _, command := range everyKindOfOutput {
		again := "capsplit " + command + " -d"
		checkModes(t, inShell(t, again+"; find out -type f -exec chmod 600 {} +; "+again), 0o600)
	}
}

func TestTheNamesOfPrivateOutputsArePrivate(t *testing.T) {
	out := inShell(t, "chmod 600 in.pcap; capsplit in.pcap -o out/split --manifest out/split/m.csv")
	if info, err := os.Stat(filepath.Join(out, "split")); err != nil || info.Mode().Perm() != 0o700 {
		t.Errorf("got %v (error: %v)", info.Mode(), err)
	}
}

func TestAnotherGroupDoesNotGetAnInputsRights(t *testing.T) {
	if os.Geteuid() != 0 {
		t.Skip("only root can give a file to any group")
	}
	const private = "chgrp 4242 in.pcap; chmod 640 in.pcap; "
	checkModes(t, inShell(t, private+"capsplit in.pcap -o out"), 0o600)
	checkModes(t, inShell(t, private+"chgrp 4242 out; chmod g+s out; capsplit in.pcap -o out/split"), 0o640)
	kept := "cp in.pcap out/x; chown 7:4242 out/x; chmod 660 out/x; capsplit in.pcap -w out/x; test $(find out/x -user 7 -group 4242)"
	checkModes(t, inShell(t, kept), 0o660)
}

func TestADescriptorsFileIsAddedTo(t *testing.T) {
	out := inShell(t, "echo earlier > out/log; capsplit in.pcap -w /dev/null -q --summary /dev/stderr 2>> out/log")
	if log := string(testcap.FileBytes(t, filepath.Join(out, "log"))); !strings.HasPrefix(log, "earlier\n{") {
		t.Errorf("the log is %q", log)
	}
}
