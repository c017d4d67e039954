package report

import (
	"fmt"
	"slices"
	"strings"
	"time"
)

// Run is everything that one run of the harness found.
type Run struct {
	Date       time.Time   `json:"date"`
	Version    string      `json:"version"` // capsplit's
	Command    string      `json:"command"`
	Seconds    float64     `json:"seconds"`
	Machine    Machine     `json:"machine"`
	FileSystem string      `json:"file_system"`
	Settings   Settings    `json:"settings"`
	Tools      []Tool      `json:"tools"`
	Scenarios  []Scenario  `json:"scenarios"`
	Soak       *Soak       `json:"soak,omitempty"`
	Comparison *Comparison `json:"comparison,omitempty"`
}

// Machine describes the computer.
type Machine struct {
	System      string `json:"system"`
	CPU         string `json:"cpu"`
	Cores       int    `json:"cores"`
	MemoryBytes int64  `json:"memory_bytes"`
	OpenFiles   uint64 `json:"open_files"`
}

// Settings decides how large the work is and how often it is repeated.
type Settings struct {
	Scale   float64       `json:"scale"`     // of generated inputs
	Repeats int           `json:"repeats"`   // the most timed runs of a tool
	Budget  time.Duration `json:"budget_ns"` // for one peer's repeats in one scenario
	Limit   time.Duration `json:"limit_ns"`  // for one run of a peer
	Cutoff  float64       `json:"cutoff"`    // if not 0, a peer is also stopped at this multiple of capsplit's time
}

// Tool is a program that the harness looked for.
type Tool struct {
	Name    string `json:"name"`
	Version string `json:"version,omitempty"`
	Runtime string `json:"runtime,omitempty"` // what runs a Windows program on another system
	Absent  string `json:"absent,omitempty"`  // why it was not run
}

// Scenario is one job on one input, done by every tool that can do it.
type Scenario struct {
	Name    string  `json:"name"`
	Set     string  `json:"set"`
	About   string  `json:"about"`
	Input   Input   `json:"input"`
	Skipped string  `json:"skipped,omitempty"` // why it was not run
	Trials  []Trial `json:"trials,omitempty"`  // capsplit's comes first
	Goals   []Goal  `json:"goals,omitempty"`
}

// Input describes a capture.
type Input struct {
	Name    string `json:"name"`
	Bytes   int64  `json:"bytes"`
	Packets int64  `json:"packets"`
}

// Role is why a tool takes part.
type Role string

// The roles.
const (
	Subject   Role = "subject"   // capsplit
	Yardstick Role = "yardstick" // what capsplit's goals are ratios to
	Peer      Role = "peer"      // another tool that does the job
	Variant   Role = "variant"   // another build of capsplit
)

// Status is how a trial ended.
type Status string

// The statuses.
const (
	Correct  Status = "correct"
	Wrong    Status = "wrong"
	Failed   Status = "failed"
	Overtime Status = "overtime" // stopped; its time is a lower bound, and its output is not judged
)

// Trial is one tool's runs in one scenario.
type Trial struct {
	Tool             string   `json:"tool"`
	Role             Role     `json:"role"`
	Rival            bool     `json:"rival"` // it is a peer, or a yardstick that is one too
	Command          string   `json:"command"`
	Status           Status   `json:"status"`
	Detail           string   `json:"detail,omitempty"`
	WarmedUp         bool     `json:"warmed_up"` // false if it was so slow that its first run is its only one
	Wall             Stats    `json:"wall_seconds"`
	CPU              Stats    `json:"cpu_seconds"`
	MBPerSecond      float64  `json:"mb_per_second"`
	PacketsPerSecond float64  `json:"packets_per_second"`
	PeakBytes        int64    `json:"peak_bytes"`
	Files            int      `json:"files"`
	OutputBytes      int64    `json:"output_bytes"`
	Verified         bool     `json:"verified,omitempty"` // the scenario had a check of its own
	Verdict          *Verdict `json:"verdict,omitempty"`  // nil if the output holds no packets to judge
}

func (t Trial) isCapsplit() bool { return strings.HasPrefix(t.Tool, "capsplit") }

// Verdict counts how an output differs from the right one.
type Verdict struct {
	Unit       string `json:"unit"` // what the next five count
	Kept       int64  `json:"kept"`
	Lost       int64  `json:"lost"`
	Duplicated int64  `json:"duplicated"`
	Altered    int64  `json:"altered"`    // the same frame with another time, wire length or link type
	Foreign    int64  `json:"foreign"`    // not selected, or with other bytes than any in the input
	Unreadable int64  `json:"unreadable"` // files
	Regrouped  int64  `json:"regrouped"`  // buckets that no file holds whole and alone
}

// Faults names what is wrong with the output, or is empty. It leaves out
// Regrouped, because tools may fairly differ on where a session ends.
func (v Verdict) Faults() string {
	var faults []string
	note := func(count int64, what, unit string) {
		if count == 1 {
			unit = strings.TrimSuffix(unit, "s")
		}
		if count > 0 {
			faults = append(faults, fmt.Sprintf("%s %s %s", Count(count), unit, what))
		}
	}
	note(v.Lost, "lost", v.Unit)
	note(v.Duplicated, "duplicated", v.Unit)
	note(v.Altered, "altered", v.Unit)
	note(v.Foreign, "not wanted", v.Unit)
	note(v.Unreadable, "unreadable", "files")
	return strings.Join(faults, ", ")
}

// Goal is a figure with the most that it should be. Missing one does not fail a run.
type Goal struct {
	What  string  `json:"what"`
	Value float64 `json:"value"`
	Most  float64 `json:"most,omitempty"` // 0 if the figure is only reported
}

// How the What of some goals begins.
const (
	ResidentMiB = "MiB resident" // peak memory
	Size        = "size"         // the output's, as a ratio
)

// Missed reports whether the figure is over its bound.
func (g Goal) Missed() bool { return g.Most > 0 && g.Value > g.Most }

// Lead is how many times as long as capsplit a peer took.
type Lead struct {
	Peer    string
	Ratio   float64
	AtLeast bool // the peer was stopped, so the true ratio is higher
}

// Lead compares capsplit with the fastest peer that was not shown to be wrong.
func (s Scenario) Lead() (Lead, bool) { return s.leadOver(Correct, Overtime) }

// LeadOverAll compares capsplit with the fastest peer, be it right or wrong.
func (s Scenario) LeadOverAll() (Lead, bool) { return s.leadOver(Correct, Overtime, Wrong) }

func (s Scenario) leadOver(statuses ...Status) (lead Lead, found bool) {
	if len(s.Trials) == 0 || s.Trials[0].Status != Correct {
		return lead, false
	}
	for _, t := range s.Trials {
		ratio := t.Wall.Median / s.Trials[0].Wall.Median
		if t.Rival && slices.Contains(statuses, t.Status) && (!found || ratio < lead.Ratio) {
			lead, found = Lead{Peer: t.Tool, Ratio: ratio, AtLeast: t.Status == Overtime}, true
		}
	}
	return lead, found
}

// Failures names each place where a build of capsplit failed or was wrong.
func (r *Run) Failures() []string {
	var failures []string
	for _, s := range r.Scenarios {
		for _, t := range s.Trials {
			if t.Status != Correct && t.isCapsplit() {
				failures = append(failures, fmt.Sprintf("%s on %s: %s: %s", s.Name, s.Input.Name, t.Tool, t.Outcome()))
			}
		}
	}
	if r.Soak != nil && r.Soak.Failure != "" {
		failures = append(failures, "soak: "+r.Soak.Failure)
	}
	return failures
}
