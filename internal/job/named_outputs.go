package job

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"slices"

	"golang.org/x/term"

	"github.com/capsplit/capsplit/split/files"
)

// A namedOutput is a place that the user named.
type namedOutput struct{ flag, path string }

// namedOutputs lists the place of the packets first, and then the reports.
func (j *Job) namedOutputs() []namedOutput {
	o := &j.Output
	packets := namedOutput{"-w", o.Path}
	switch o.Kind {
	case ToArchive:
		packets.flag = "--archive"
	case ToBundle:
		packets.flag = "--bundle"
	case ToPipe:
		packets = namedOutput{"--pipe", Standard}
	}
	return []namedOutput{packets, {"--manifest", o.Manifest}, {"--summary", o.Summary}, {"--hits", j.Limits.Wanted.Hits}, {"--receipt", o.Receipt}}
}

// ReportPaths returns the paths of the reports that were asked for.
func (j *Job) ReportPaths() (paths []string) {
	for _, named := range j.namedOutputs()[1:] {
		if named.path != "" {
			paths = append(paths, named.path)
		}
	}
	return paths
}

// writesTo reports whether a file is among the outputs that the user named.
func (j *Job) writesTo(path string) bool {
	return slices.ContainsFunc(j.namedOutputs(), func(o namedOutput) bool { return o.path != "" && o.path != Standard && SamePlace(o.path, path) })
}

// SendsPacketsToStandardOutput reports whether the packets go there, under any name.
func (j *Job) SendsPacketsToStandardOutput() bool {
	path := j.namedOutputs()[0].path
	return path != "" && IsStandardOutput(path)
}

// UsesStandardOutput reports whether the packets or a report go there.
func (j *Job) UsesStandardOutput() bool {
	return j.SendsPacketsToStandardOutput() || slices.ContainsFunc(j.namedOutputs(), func(o namedOutput) bool { return o.path == Standard })
}

func (j *Job) checkNamedOutputs() error {
	named := j.namedOutputs()
	users := slices.DeleteFunc(slices.Clone(named), func(o namedOutput) bool { return o.path != Standard })
	first := slices.Index(j.Input.Paths, Standard)
	switch {
	case len(users) > 1:
		return fmt.Errorf("%s and %s cannot share standard output; give one of them a file", users[0].flag, users[1].flag)
	case first >= 0 && IsTerminal(os.Stdin):
		return errors.New("standard input is a terminal; pipe a capture into it, or name a file")
	case first >= 0 && slices.Contains(j.Input.Paths[first+1:], Standard):
		return errors.New("standard input can be read only once")
	}
	return cmp.Or(j.checkTerminalPath(named[0].path), checkDistinct(named), checkHashable(named))
}

// checkHashable refuses, beside a receipt, an output that cannot be read back.
func checkHashable(named []namedOutput) error {
	if !slices.ContainsFunc(named, func(o namedOutput) bool { return o.flag == "--receipt" && o.path != "" }) {
		return nil
	}
	for _, o := range named {
		if o.flag != "--receipt" && o.path != "" && o.path != Standard && o.path != os.DevNull && (isDevice(o.path) || IsStandardOutput(o.path)) {
			return fmt.Errorf("--receipt cannot hash what goes to %s; give %s a file, or - for standard output", o.path, o.flag)
		}
	}
	return nil
}

// Numbered returns a single output's path as the job's shard writes it.
func (j *Job) Numbered(path string) string { return shardedName(path, j.Shard) }

// checkDistinct refuses two outputs in one place, however each is spelled.
// Two reports may share a device, such as a terminal.
func checkDistinct(named []namedOutput) error {
	for i, first := range named {
		if first.path == "" || first.path == os.DevNull || i > 0 && isDevice(first.path) {
			continue
		}
		for _, second := range named[i+1:] {
			if second.path != "" && second.path != os.DevNull && SamePlace(first.path, second.path) {
				return fmt.Errorf("%s is named for two outputs; give each a file of its own", second.path)
			}
		}
	}
	return nil
}

// isDevice also counts pipes, which have no content to replace either.
func isDevice(path string) bool {
	info, err := os.Stat(path)
	return path == Standard || err == nil && !info.Mode().IsRegular() && !info.IsDir()
}

// IsTerminal reports whether a person reads or writes the file.
func IsTerminal(file *os.File) bool { return term.IsTerminal(int(file.Fd())) }

// CheckTerminal refuses the job's output for a terminal with this name, unless it is
// payloads, which are shown there as escaped text.
func (j *Job) CheckTerminal(name string) error {
	switch o := &j.Output; {
	case o.Kind != ToFile || o.Format.Type != files.Payload && o.Format.Type != files.Stream:
		return fmt.Errorf("%s is a terminal, and packets are binary; pipe them into a program, name a file, or read them as text with -y conversation -w -", name)
	case o.Format.Compression != files.Plain:
		return fmt.Errorf("%s is a terminal, and compressed data is binary; leave out --compress, or name a file", name)
	case o.Receipt != "":
		return fmt.Errorf("%s is a terminal, which gets escaped text and not the bytes that --receipt hashes; name a file", name)
	}
	return nil
}

// checkTerminalPath is for the path that the packets go to, which may be a terminal's.
func (j *Job) checkTerminalPath(path string) error {
	if info, err := os.Stat(path); err != nil || info.Mode()&os.ModeCharDevice == 0 {
		return nil
	}
	device, err := os.OpenFile(path, os.O_WRONLY, 0)
	if err != nil {
		return nil //nolint:nilerr // creating the output will say why
	}
	defer device.Close()
	if IsTerminal(device) {
		return j.CheckTerminal(path)
	}
	return nil
}
