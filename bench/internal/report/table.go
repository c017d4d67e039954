package report

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"unicode"
)

// table is what the HTML and the Markdown show alike.
type table struct {
	Title string
	Head  []string
	Rows  [][]cell
}

type cell struct {
	Text  string
	Class string // for the style sheet
	Hint  string // shown on hovering
}

// IsNumber reports whether the cell, and so its column, is set to the right.
func (c cell) IsNumber() bool { return strings.HasPrefix(c.Class, "number") }

// sideBySide has a column for capsplit and for each peer that ran.
func sideBySide(run *Run) table {
	scenarios := slices.DeleteFunc(slices.Clone(run.Scenarios), func(s Scenario) bool { return !slices.ContainsFunc(s.Trials, isRival) })
	var tools []string
	for _, t := range run.Tools {
		if slices.ContainsFunc(scenarios, func(s Scenario) bool { return competitor(s, t.Name) != nil }) {
			tools = append(tools, t.Name)
		}
	}
	side := table{Title: "Side by side", Head: slices.Concat([]string{"Scenario", "Input"}, tools, []string{"Lead"})}
	for _, s := range scenarios {
		row := []cell{{Text: s.Name, Hint: s.About}, {Text: s.Input.Name}}
		for _, name := range tools {
			row = append(row, timeCell(competitor(s, name)))
		}
		last := cell{Text: "–", Class: "number"}
		if lead, found := s.Lead(); found {
			last = cell{Text: lead.String(), Class: "number lead", Hint: lead.Peer}
		}
		side.Rows = append(side.Rows, append(row, last))
	}
	return side
}

const sideBySideKey = "Lead is the time of the fastest peer that was not wrong, divided by capsplit's. A dash means that the tool does not do the job."

func isRival(t Trial) bool { return t.Rival }

func competes(t Trial) bool { return t.Rival || t.Role != Yardstick }

func competitor(s Scenario, name string) *Trial {
	if i := slices.IndexFunc(s.Trials, func(t Trial) bool { return t.Tool == name && competes(t) }); i >= 0 {
		return &s.Trials[i]
	}
	return nil
}

func timeCell(t *Trial) cell {
	if t == nil {
		return cell{Text: "–", Class: "number"}
	}
	text := markedTime(*t)
	if t.Status == Wrong {
		text = "wrong (" + text + ")"
	}
	return cell{Text: text, Class: "number " + string(t.Status), Hint: t.Detail}
}

func markedTime(t Trial) string {
	if finished := t.Status == Correct || t.Status == Wrong; finished && !t.WarmedUp {
		return t.Time() + "*"
	}
	return t.Time()
}

// yardsticks has a row for each figure that is a ratio within the run, or has a goal.
func yardsticks(run *Run) table {
	goals := table{Title: "Against yardsticks", Head: []string{"Scenario", "Input", "capsplit", "Memory", "Figure", "Value", "Goal"}}
	for _, s := range run.Scenarios {
		for i, goal := range s.Goals {
			row := make([]cell, 4, len(goals.Head))
			if i == 0 {
				row = append(row[:0], cell{Text: s.Name, Hint: s.About}, cell{Text: s.Input.Name}, timeCell(&s.Trials[0]), cell{Text: memory(s.Trials[0]), Class: "number"})
			} else if goal.What == ResidentMiB && !goal.Missed() {
				continue // the first row shows it
			}
			goals.Rows = append(goals.Rows, append(row, cell{Text: goal.What}, cell{Text: Number(goal.Value), Class: "number"}, goalCell(goal)))
		}
	}
	return goals
}

func goalCell(goal Goal) cell {
	switch {
	case goal.Missed():
		return cell{Text: "≤ " + Number(goal.Most) + ", missed", Class: "wrong"}
	case goal.Most > 0:
		return cell{Text: "≤ " + Number(goal.Most) + ", met"}
	}
	return cell{Text: "–"}
}

// faults has a row for each way in which a tool was wrong, with its first instance.
func faults(run *Run) table {
	type kind struct{ tool, outcome string }
	counts, examples := map[kind]int64{}, map[kind]string{}
	for _, s := range run.Scenarios {
		for _, t := range s.Trials {
			if t.Status != Wrong && t.Status != Failed {
				continue
			}
			words := strings.FieldsFunc(t.Outcome(), func(r rune) bool { return !unicode.IsLetter(r) })
			k := kind{t.Tool, strings.Join(words, " ")}
			counts[k]++
			if counts[k] == 1 {
				examples[k] = s.Name + " on " + s.Input.Name + ", " + t.Outcome()
			}
		}
	}
	wrong := table{Title: "Wrong or failed", Head: []string{"Tool", "Scenarios", "For example"}}
	byTool := func(a, b kind) int { return cmp.Or(cmp.Compare(a.tool, b.tool), cmp.Compare(a.outcome, b.outcome)) }
	for _, k := range slices.SortedFunc(maps.Keys(counts), byTool) {
		wrong.Rows = append(wrong.Rows, []cell{{Text: k.tool}, {Text: Count(counts[k]), Class: "number"}, {Text: examples[k], Class: "prose"}})
	}
	return wrong
}

// details has every measurement of one scenario.
func details(s Scenario) table {
	all := table{Head: []string{"Tool", "Time", "Spread", "Runs", "CPU", "MB/s", "Packets/s", "Memory", "Files", "Output", "Check"}}
	for _, t := range s.Trials {
		row := []cell{{Text: t.Tool}, timeCell(&t)}
		for _, text := range []string{
			Number(100*t.Wall.Spread()) + "%", Count(int64(len(t.Wall.Samples))), Seconds(t.CPU.Median),
			Number(t.MBPerSecond), Number(t.PacketsPerSecond), memory(t), Count(int64(t.Files)), Bytes(t.OutputBytes),
		} {
			if t.Status == Failed || t.Status == Overtime {
				text = "–"
			}
			row = append(row, cell{Text: text, Class: "number"})
		}
		all.Rows = append(all.Rows, append(row, cell{Text: checkText(t), Class: "prose"}))
	}
	return all
}

func checkText(t Trial) string {
	switch {
	case t.Status == Failed:
		return t.Detail
	case t.Verdict == nil && t.Verified:
		return t.Outcome()
	case t.Verdict == nil:
		return "not checked"
	}
	return strings.TrimSuffix(Count(t.Verdict.Kept)+" "+t.Verdict.Unit+" kept; "+t.Detail, "; ")
}

func versions(run *Run) table {
	tools := table{Title: "Tools", Head: []string{"Tool", "Version"}}
	for _, t := range run.Tools {
		text := t.Version
		if t.Runtime != "" {
			text += " under " + t.Runtime
		}
		if t.Absent != "" {
			text = "absent: " + t.Absent
		}
		tools.Rows = append(tools.Rows, []cell{{Text: t.Name}, {Text: text, Class: "prose"}})
	}
	return tools
}
