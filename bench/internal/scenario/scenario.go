// Package scenario lists what the benchmark measures, and measures it.
//
// A scenario is one job on one input. The files catalog*.go list them. Capsplit does the
// job, and so may its peers, which are other splitters. Its goals are ratios to a
// yardstick, such as cp or a plain split. A trial is one tool's runs in one scenario: the
// first run's output is checked, and then the tools take turns at timed runs. The files
// tool*.go find each tool, and know the command line that makes it do a job. A job that
// needs a pipe, or that only one tool does, is a shell script instead.
//
// A Runner does one thing at a time, since anything else would disturb the timings.
package scenario

import (
	"fmt"
	"slices"
	"strings"

	"github.com/capsplit/capsplit/bench/internal/host"
	"github.com/capsplit/capsplit/bench/internal/workload"
)

// Scenario is one job on one input.
type Scenario struct {
	Name  string
	Set   string
	About string
	Input workload.Input
	Job   Job

	filter    filterKind
	rule      workload.Rule // what the job's Options change about the right output
	limits    host.Limits
	cold      bool // the input is evicted from the page cache before each run
	peers     bool
	yardstick yardstick
	goals     goals
	profiled  profiledJob
	hooks
}

// filterKind asks for a filter that is chosen by looking at the input.
type filterKind int

const (
	noFilter filterKind = iota
	byAddress
	byPort
	byAddressAndPort
	byRareSession // a name and a port of a few DNS sessions; the yardstick gets them too
)

// A yardstick is the run that capsplit's goals are ratios to. It runs without the scenario's limits.
type yardstick struct {
	tool  string // empty if there is none
	label string // for capsplit against itself; for the shell, the tools of its script
	job   Job
	rule  workload.Rule
	input workload.Input // if not the scenario's
	hooks
}

// Select returns the scenarios that have one of the names or are in a set of that name.
// With no names it returns all.
func Select(all []Scenario, names []string) ([]Scenario, error) {
	for _, name := range names {
		if !slices.ContainsFunc(all, func(s Scenario) bool { return s.isCalled(name) }) {
			return nil, fmt.Errorf("no scenario or set is called %q; --list shows them", name)
		}
	}
	return slices.DeleteFunc(slices.Clone(all), func(s Scenario) bool {
		return len(names) > 0 && !slices.ContainsFunc(names, s.isCalled)
	}), nil
}

func (s Scenario) isCalled(name string) bool {
	return strings.EqualFold(name, s.Name) || strings.EqualFold(name, s.Set)
}

// RunsPayloads reports whether the scenario needs bench/internal/payloads to be built.
func (s Scenario) RunsPayloads() bool { return strings.Contains(s.Job.Script, "{"+payloadsName+"}") }

func (y yardstick) name() string {
	switch {
	case y.label == "":
		return y.tool
	case y.tool == shellName:
		return y.label
	}
	return y.tool + " (" + y.label + ")"
}

func (s Scenario) uses(in workload.Input) bool { return in == s.Input || in == s.yardstick.input }

// ruleFor adds a job's group, content and filter to a rule.
func ruleFor(job Job, rule workload.Rule) workload.Rule {
	if rule.Group == "" {
		rule.Group = job.GroupName()
	}
	if job.Payload {
		rule.Content = workload.Payloads
	}
	rule.Address, rule.Port = job.Address, job.Port
	return rule
}
