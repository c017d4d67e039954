package main

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"slices"

	"golang.org/x/term"

	"github.com/capsplit/capsplit/internal/job"
)

func (f *splitFlags) checkStandardStreams() error {
	var users []string
	for _, use := range []struct {
		flag string
		used bool
	}{
		{"-w -", f.file == job.Standard}, {"--archive -", f.archive == job.Standard}, {"--pipe", f.pipe},
		{"--manifest -", f.Output.Manifest == job.Standard}, {"--summary -", f.summary == job.Standard},
	} {
		if use.used {
			users = append(users, use.flag)
		}
	}
	first := slices.Index(f.Input.Paths, job.Standard)
	switch {
	case len(users) > 1:
		return fmt.Errorf("%s and %s cannot share standard output; give one of them a file", users[0], users[1])
	case f.writesPacketsToStandardOutput() && isTerminal(os.Stdout):
		return errors.New("standard output is a terminal, and packets are binary; pipe them into a program, or name a file")
	case first >= 0 && isTerminal(os.Stdin):
		return errors.New("standard input is a terminal; pipe a capture into it, or name a file")
	case first >= 0 && slices.Contains(f.Input.Paths[first+1:], job.Standard):
		return errors.New("standard input can be read only once")
	}
	return cmp.Or(refuseTerminal(cmp.Or(f.file, f.archive)), f.checkDistinctOutputs())
}

// checkDistinctOutputs refuses two outputs in one place, however each is spelled.
// Two reports may share a device, such as a terminal.
func (f *splitFlags) checkDistinctOutputs() error {
	packets, manifest := f.Output.Path, f.Output.Manifest
	if f.pipe {
		packets = job.Standard
	}
	for _, pair := range [][2]string{{packets, manifest}, {packets, f.summary}, {manifest, f.summary}} {
		first, second := pair[0], pair[1]
		if first == "" || second == "" || first == os.DevNull || second == os.DevNull || first != packets && isDevice(first) {
			continue
		}
		if job.SamePlace(first, second) {
			return fmt.Errorf("%s is named for two outputs; give each a file of its own", second)
		}
	}
	return nil
}

// isDevice also counts pipes, which have no content to replace either.
func isDevice(path string) bool {
	info, err := os.Stat(path)
	return path == job.Standard || err == nil && !info.Mode().IsRegular() && !info.IsDir()
}

func (f *splitFlags) writesPacketsToStandardOutput() bool {
	return f.pipe || job.IsStandardOutput(f.file) || job.IsStandardOutput(f.archive)
}

func isTerminal(file *os.File) bool { return term.IsTerminal(int(file.Fd())) }

// refuseTerminal is for a path that packets are to be written to.
func refuseTerminal(path string) error {
	if namesTerminal(path) {
		return fmt.Errorf("%s is a terminal, and packets are binary; name a file or a pipe", path)
	}
	return nil
}

func namesTerminal(path string) bool {
	if info, err := os.Stat(path); err != nil || info.Mode()&os.ModeCharDevice == 0 {
		return false
	}
	device, err := os.OpenFile(path, os.O_WRONLY, 0)
	if err != nil {
		return false // creating the output will say why
	}
	defer device.Close()
	return isTerminal(device)
}

// isPiped reports whether something may be feeding the file. A terminal or the
// null device is not.
func isPiped(file *os.File) bool {
	info, err := file.Stat()
	return err == nil && info.Mode()&os.ModeCharDevice == 0
}
