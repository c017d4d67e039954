package report

import (
	"fmt"
	"slices"
	"strings"
	"unicode"
)

// Lines shows one scenario for a terminal.
func Lines(s Scenario) string {
	lines := []string{s.Name + " on " + s.Input.Name}
	if s.Skipped != "" {
		lines = append(lines, "  skipped: "+s.Skipped)
	}
	for _, t := range s.Trials {
		lines = append(lines, fmt.Sprintf("  %-24s %12s %10s %9s files  %s", t.Tool, t.Time(), memory(t), Count(int64(t.Files)), t.Outcome()))
	}
	for _, goal := range s.Goals {
		lines = append(lines, "  "+goal.String())
	}
	return Printable(lines)
}

// Printable joins lines for a terminal, with any control character in them replaced.
func Printable(lines []string) string {
	var text strings.Builder
	for _, line := range lines {
		text.WriteString(withoutControls(line) + "\n")
	}
	return text.String()
}

func withoutControls(text string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsControl(r) {
			return unicode.ReplacementChar
		}
		return r
	}, text)
}

func memory(t Trial) string {
	if t.PeakBytes == 0 {
		return "–"
	}
	return Bytes(t.PeakBytes)
}

// Summary says in a few sentences what the run found, including where capsplit was slower.
func Summary(run *Run) []string {
	lines := slices.Concat(correctness(run), againstPeers(run), goalsMet(run))
	if slices.ContainsFunc(run.Scenarios, func(s Scenario) bool { return strings.HasPrefix(s.Input.Name, "generated-") }) {
		lines = append(lines, "Inputs named generated-… stand in for real traffic, which --traffic gives.")
	}
	if run.Soak != nil {
		lines = append(lines, "Soak: "+run.Soak.String()+".")
	}
	if c := run.Comparison; c != nil {
		line := fmt.Sprintf("Against the run of %s, in %d scenarios, changes beyond the noise: %d.", c.Date.Format("2006-01-02 15:04"), c.Compared, len(c.Changes))
		if !c.SameSetup {
			line += " That run had another machine or file system."
		}
		lines = append(lines, line)
		for _, change := range c.Changes {
			text := change.String()
			lines = append(lines, strings.ToUpper(text[:1])+text[1:]+".")
		}
	}
	return lines
}

func correctness(run *Run) (lines []string) {
	var measured, correct int
	for _, s := range run.Scenarios {
		if s.Skipped != "" {
			lines = append(lines, fmt.Sprintf("Skipped %s on %s: %s.", s.Name, s.Input.Name, s.Skipped))
			continue
		}
		measured++
		if s.Trials[0].Status == Correct {
			correct++
		}
	}
	for _, failure := range run.Failures() {
		lines = append(lines, "FAILED: "+failure)
	}
	if measured == 0 {
		return lines
	}
	return slices.Insert(lines, 0, fmt.Sprintf("capsplit was correct in %d of %d scenarios.", correct, measured))
}

func againstPeers(run *Run) []string {
	var contested int
	var behind []string
	var leads []float64
	for _, s := range run.Scenarios {
		if lead, found := s.Lead(); found {
			leads = append(leads, lead.Ratio)
		}
		if lead, found := s.LeadOverAll(); found {
			contested++
			if lead.Ratio <= 1 {
				behind = append(behind, fmt.Sprintf("%s on %s (%s)", s.Name, s.Input.Name, lead.Peer))
			}
		}
	}
	if contested == 0 {
		return nil
	}
	lines := []string{fmt.Sprintf("It was ahead of every peer, right or wrong, in %d of the %d that a peer ran.", contested-len(behind), contested)}
	if behind != nil {
		lines[0] += " It was behind in " + strings.Join(behind, ", ") + "."
	}
	if s := Summarize(leads); leads != nil {
		lines = append(lines, fmt.Sprintf("The fastest peer that was not wrong took %s to %s times as long; the median is %s.",
			Number(s.Min), Number(s.Max), Number(s.Median)))
	}
	return lines
}

func goalsMet(run *Run) []string {
	var goals, met int
	var missedIn []string
	for _, s := range run.Scenarios {
		for _, goal := range s.Goals {
			if goal.Missed() {
				goals++
				missedIn = append(missedIn, s.Name)
			} else if goal.Most > 0 {
				goals++
				met++
			}
		}
	}
	if goals == 0 {
		return nil
	}
	line := fmt.Sprintf("It met %d of %d goals, which are set for full-size inputs, two cores and tmpfs.", met, goals)
	if missedIn != nil {
		line += " It missed some in " + strings.Join(slices.Compact(missedIn), ", ") + "."
	}
	return []string{line}
}

// method says how the figures were taken.
func method(run *Run) string {
	s := run.Settings
	text := fmt.Sprintf("Each time is the median of up to %d alternating runs, after a warm-up run whose output is checked. "+
		"Slow tools are repeated less: a peer only as often as fits in %s. A time marked * is of a single run, with no warm-up. "+
		"A peer is stopped after %s", s.Repeats, s.Budget, s.Limit)
	if s.Cutoff > 0 {
		text += fmt.Sprintf(", or, after a few seconds, at %s times capsplit's first run", Number(s.Cutoff))
	}
	return text + "; it then shows as “over” that time, and its output is not checked."
}
