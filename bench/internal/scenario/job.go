package scenario

import (
	"net/netip"
	"regexp"
	"strconv"
	"strings"
)

// Action is the kind of work that a job is.
type Action int

// The actions.
const (
	splitAction   Action = iota // write a file for each bucket
	storeAction                 // write one archive
	extractAction               // write the selected packets to one file
	listAction                  // print rows
	indexAction                 // index the capture where it lies
	readAction                  // read the input and write nothing
)

// Source is what a job reads. A tool without archives or indexes scans the capture instead.
type Source int

// The sources.
const (
	fromFile    Source = iota
	fromPipe           // the capture, from cat
	fromArchive        // the tool's own archive of the capture, made beforehand
	fromIndex          // the capture with an index, made beforehand
)

// Job is some work, in terms that are the same for every tool.
type Job struct {
	Action   Action
	Source   Source
	Group    string // as SplitCap's -s; empty means sessions
	Address  netip.Addr
	Port     uint16
	Payload  bool     // -y L7
	Switches []string // options that capsplit shares with RSplitCap
	Options  []string // options that only capsplit has

	// Words, if set, are the arguments of the one tool that the job is for. {in}, {out}, {keep}, {form} and
	// {checkout} stand for the Paths, and {address}, {port} and {name} for the job's.
	Words []string
	// Script, if set, is a shell command line. It has the placeholders of Words, and one for each tool, such as {zstd}.
	Script string
	Form   form   // what a Script reads in place of the input
	Name   string // a DNS name that the sessions on Port have
	Stdout string // the file in the output directory that takes standard output
	Status int    // an exit status other than 0 that also counts as success
}

// Paths is where a job finds its input and puts its files.
type Paths struct {
	In   string
	Out  string // an empty directory, but for a link to the input if the job is to index it
	Keep string // a directory for what Prepare makes; it holds a link to the input, named as In

	Form string // where the job's form of the input lies

	Checkout string // the root of capsplit's source
}

// A Plan is the command lines with which one tool does one job.
type Plan struct {
	Prepare []string // if not nil, run once beforehand, untimed
	Run     []string
	Unpack  []string // if not nil, prints the packets of an output in a private format, as workload.PipeExtension describes

	script string // what Run gives to the shell, if the job is a script
}

// placeholders returns the text that each placeholder of the job's Words stands for.
func (j Job) placeholders(paths Paths) map[string]string {
	return map[string]string{
		"{in}": paths.In, "{out}": paths.Out, "{keep}": paths.Keep, "{form}": paths.Form, "{checkout}": paths.Checkout,
		"{address}": j.Address.String(), "{port}": strconv.Itoa(int(j.Port)), "{name}": j.Name,
	}
}

var placeholder = regexp.MustCompile(`\{[a-z0-9]+\}`)

// expand returns the job's Words with their placeholders replaced.
func (j Job) expand(paths Paths) (words []string) {
	values := j.placeholders(paths)
	for _, word := range j.Words {
		words = append(words, placeholder.ReplaceAllStringFunc(word, func(name string) string { return values[name] }))
	}
	return words
}

// GroupName returns the job's group, or the default.
func (j Job) GroupName() string {
	switch {
	case j.Action != splitAction:
		return "nosplit"
	case j.Group == "":
		return "session"
	}
	return j.Group
}

func (j Job) input(paths Paths) string {
	if j.Source == fromPipe {
		return "-"
	}
	return paths.In
}

// isGeneric reports whether a tool from outside SplitCap's family could do the job.
func (j Job) isGeneric() bool { return !j.Payload && j.Switches == nil && j.Options == nil }

func (j Job) isFiltered() bool { return j.Address.IsValid() || j.Port != 0 }

// writesOneCapture reports whether the job is a plain copy of the selected packets.
func (j Job) writesOneCapture() bool {
	return j.isGeneric() && (j.Action == extractAction || j.Action == splitAction && j.Group == "nosplit")
}

// filter writes the job's selection with the given phrases, in which @ stands for the value.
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
