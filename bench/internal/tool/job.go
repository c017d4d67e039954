// Package tool knows capsplit, its peers and the yardsticks: where each is installed,
// and which command line makes it do a job. It runs nothing that is timed.
//
// A Tool does not change once it is found.
package tool

import (
	"net/netip"
	"path/filepath"
	"strconv"
	"strings"
)

// Action is the kind of work that a job is.
type Action int

// The actions.
const (
	Split   Action = iota // write a file for each bucket
	Store                 // write one archive
	Extract               // write the selected packets to one file
	List                  // print rows
	Index                 // index the capture where it lies
	Read                  // read the input and write nothing
)

// Source is what a job reads. A tool without archives or indexes scans the capture instead.
type Source int

// The sources.
const (
	File    Source = iota
	Pipe           // the capture, from cat
	Archive        // the tool's own archive of the capture, made beforehand
	Indexed        // the capture with an index, made beforehand
)

// Job is some work, in terms that are the same for every tool.
type Job struct {
	Action   Action
	Source   Source
	Group    string // as SplitCap's -s; empty means sessions
	Every    int    // the size of a bucket of seconds or packets
	Address  netip.Addr
	Port     uint16
	Payload  bool     // -y L7
	Switches []string // options that capsplit shares with RSplitCap
	Options  []string // options that only capsplit has

	// Words, if set, are the arguments of the one tool that the job is for. {in}, {out} and {keep} stand
	// for the Paths, {capsplit} for that program, and {address}, {port} and {name} for the job's.
	Words  []string
	Name   string // a DNS name that the sessions on Port have
	Stdout string // the file in the output directory that takes standard output
	Status int    // if not 0, an exit status that is no failure either
}

// Paths is where a job finds its input and puts its files.
type Paths struct {
	In   string
	Out  string // an empty directory, but for a link to the input if the job is to index it
	Keep string // a directory for what Prepare makes; it holds a link to the input, named as In

	Capsplit string
}

// Plan is how one tool does one job.
type Plan struct {
	Prepare []string // if not nil, run once beforehand, untimed
	Run     []string
	Unpack  []string // if not nil, prints the packets of an output in a private format, as check.PipeExtension describes
}

// Tool is an installed program.
type Tool struct {
	Name    string
	Path    string
	Version string
	Absent  string // why it cannot be run, or empty

	launch    []string            // the words that start it
	translate func(string) string // turns a path into one that it understands, or nil
	arguments func(Job, Paths) Plan
}

// Plan reports false if the tool is absent or cannot do the job.
func (t *Tool) Plan(job Job, paths Paths) (Plan, bool) {
	if t.Absent != "" {
		return Plan{}, false
	}
	plan := Plan{Run: job.spell(paths)}
	if job.Words == nil {
		plan = t.arguments(job, paths)
	}
	if plan.Run == nil {
		return Plan{}, false
	}
	plan = Plan{t.command(plan.Prepare), t.command(plan.Run), t.command(plan.Unpack)}
	if job.Source == Pipe {
		plan.Run = append([]string{"sh", "-c", `cat "$0" | "$@"`, paths.In}, plan.Run...)
	}
	if job.Status != 0 {
		plan.Run = append([]string{"sh", "-c", `"$@" || [ $? = "$0" ]`, strconv.Itoa(job.Status)}, plan.Run...)
	}
	return plan, true
}

func (j Job) spell(paths Paths) (words []string) {
	values := strings.NewReplacer("{in}", paths.In, "{out}", paths.Out, "{keep}", paths.Keep, "{capsplit}", paths.Capsplit,
		"{address}", j.Address.String(), "{port}", strconv.Itoa(int(j.Port)), "{name}", j.Name)
	for _, word := range j.Words {
		words = append(words, values.Replace(word))
	}
	return words
}

func (t *Tool) command(arguments []string) []string {
	if arguments == nil {
		return nil
	}
	words := append([]string(nil), t.launch...)
	for _, word := range arguments {
		words = append(words, t.Spell(word))
	}
	return words
}

// Spell returns an argument as the tool must be given it: under Wine, an absolute path changes.
func (t *Tool) Spell(word string) string {
	if t.translate != nil && filepath.IsAbs(word) {
		return t.translate(word)
	}
	return word
}

// GroupName returns the job's group, with the default spelled out.
func (j Job) GroupName() string {
	switch {
	case j.Action != Split:
		return "nosplit"
	case j.Group == "":
		return "session"
	}
	return j.Group
}

func (j Job) input(paths Paths) string {
	if j.Source == Pipe {
		return "-"
	}
	return paths.In
}

// isGeneric reports whether a tool from outside SplitCap's family could do the job.
func (j Job) isGeneric() bool { return !j.Payload && j.Switches == nil && j.Options == nil }

func (j Job) isFiltered() bool { return j.Address.IsValid() || j.Port != 0 }

// writesOneCapture reports whether the job is a plain copy of the selected packets.
func (j Job) writesOneCapture() bool {
	return j.isGeneric() && (j.Action == Extract || j.Action == Split && j.Group == "nosplit")
}

// filter spells the job's selection with the given phrases, in which @ stands for the value.
func (j Job) filter(address, port string) string {
	var terms []string
	if j.Address.IsValid() {
		terms = append(terms, strings.ReplaceAll(address, "@", j.Address.String()))
	}
	if j.Port != 0 {
		terms = append(terms, strings.ReplaceAll(port, "@", strconv.Itoa(int(j.Port))))
	}
	return strings.Join(terms, " and ")
}
