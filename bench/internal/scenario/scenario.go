// Package scenario lists what the harness measures, and measures it: it runs
// each tool that can do a job, checks the output once, and repeats the timings in turn.
//
// A Runner does one thing at a time, since anything else would disturb the clock.
package scenario

import (
	"fmt"
	"slices"
	"strings"

	"github.com/capsplit/capsplit/bench/internal/check"
	"github.com/capsplit/capsplit/bench/internal/host"
	"github.com/capsplit/capsplit/bench/internal/tool"
	"github.com/capsplit/capsplit/bench/internal/workload"
)

// Scenario is one job on one input.
type Scenario struct {
	Name  string
	Set   string
	About string
	Input workload.Input
	Job   tool.Job

	filter    filterKind
	rule      check.Rule // what the job's Options change about the right output
	limits    host.Limits
	cold      bool // the input is evicted from the page cache before each run
	peers     bool
	yardstick yardstick
	goals     goals
	profiled  profiledJob
	extras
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

// yardstick is what capsplit is set against within one run. It runs without the scenario's limits.
type yardstick struct {
	tool  string // empty if there is none
	label string // for capsplit against itself
	job   tool.Job
	rule  check.Rule
	input workload.Input // if not the scenario's
	extras
}

// goals holds the most that each figure should be, or 0.
type goals struct {
	time   float64 // as a ratio to the yardstick's, as are size and memory
	size   float64
	memory float64
	share  float64 // the output's size as a percentage of the input's
	flat   bool    // memory stays under flatMiB

	frames             float64 // the size without an archive's index, as a ratio
	timeBesidesHashing float64 // like time, with the hashing of input and output allowed on top
}

const flatMiB = 256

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

func (s Scenario) uses(in workload.Input) bool { return in == s.Input || in == s.yardstick.input }

// ruleFor completes a rule with what every tool understands of the job.
func ruleFor(job tool.Job, rule check.Rule) check.Rule {
	if rule.Group == "" {
		rule.Group = job.GroupName()
	}
	if job.Payload {
		rule.Content = check.Payloads
	}
	rule.Address, rule.Port = job.Address, job.Port
	return rule
}
