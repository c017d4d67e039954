package report

import (
	"slices"
	"strings"
)

// EverydaySet is the set of scenarios that the manual's table shows.
const EverydaySet = "everyday"

// lossClass marks a cell in which capsplit is behind.
const lossClass = "number loss"

// everyday has a row for each other tool that did an everyday job. It leaves out capsplit against itself, and the floor.
func everyday(run *Run) table {
	jobs := table{Title: "Against other tools", Head: []string{"Job", "capsplit", "Other tool", "capsplit's time ÷ theirs"}}
	for _, s := range run.Scenarios {
		if s.Set != EverydaySet || s.Trials == nil {
			continue
		}
		ours := s.Trials[0]
		for _, theirs := range s.Trials[1:] {
			if theirs.Command != "" && !theirs.isCapsplit() {
				jobs.Rows = append(jobs.Rows, []cell{{Text: s.About, Hint: s.Name}, timeCell(&ours), {Text: run.withRuntime(theirs.Tool)}, ratioCell(s, theirs)})
			}
		}
	}
	return jobs
}

func (r *Run) withRuntime(tool string) string {
	if i := slices.IndexFunc(r.Tools, func(t Tool) bool { return t.Name == tool && t.Runtime != "" }); i >= 0 {
		return tool + " under " + r.Tools[i].Runtime
	}
	return tool
}

func ratioCell(s Scenario, theirs Trial) cell {
	ours := s.Trials[0]
	if ours.Status != Correct || theirs.Status == Failed {
		return cell{Text: "–", Class: "number", Hint: theirs.Detail}
	}
	ratio := ours.Wall.Median / theirs.Wall.Median
	c := cell{Text: Number(ratio), Class: "number", Hint: theirs.Detail}
	if theirs.Status == Overtime {
		c.Text = "under " + c.Text
	} else if ratio > 1 {
		c.Text, c.Class = c.Text+", slower", lossClass
	}
	if i := slices.IndexFunc(s.Goals, func(g Goal) bool { return strings.HasPrefix(g.What, Size) }); i >= 0 {
		c.Text += " (size " + Number(s.Goals[i].Value) + ")"
	}
	if theirs.Status == Wrong {
		c.Text += " (theirs was wrong)"
	}
	return c
}
