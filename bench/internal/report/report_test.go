package report

import (
	"crypto/sha256"
	"encoding/xml"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
	"time"
)

const hostile = "\"><script>alert(1)</script>|&\x1b[2J"

func hostileRun() *Run {
	trial := func(tool string, role Role, status Status, seconds float64) Trial {
		return Trial{Tool: tool, Role: role, Rival: role == Peer, Status: status, Command: hostile, WarmedUp: true, Wall: Summarize([]float64{seconds})}
	}
	lossy := trial("lossy", Peer, Wrong, 0.5)
	lossy.Detail = hostile
	return &Run{
		Date: time.Unix(1e9, 0).UTC(), Version: hostile, Command: hostile, FileSystem: hostile,
		Tools: []Tool{{Name: "capsplit", Version: hostile}, {Name: "lossy"}, {Name: "slow"}, {Name: "missing", Absent: hostile}},
		Scenarios: []Scenario{
			{
				Name: "mixed", About: hostile, Input: Input{Name: hostile}, Goals: []Goal{{What: hostile, Value: 2, Most: 1}},
				Trials: []Trial{trial("capsplit", Subject, Correct, 2), lossy, trial("slow", Peer, Overtime, 60)},
			},
			{Name: "cold", Skipped: hostile},
		},
		Soak:       &Soak{Samples: []Sample{{ResidentBytes: 1}}, Failure: hostile},
		Comparison: &Comparison{Changes: []Change{{Input: hostile}}},
	}
}

func written(t *testing.T, run *Run) (directory string, read func(name string) string) {
	t.Helper()
	directory = t.TempDir()
	if err := Write(directory, run); err != nil {
		t.Fatal(err)
	}
	return directory, func(name string) string {
		data, err := os.ReadFile(filepath.Join(directory, name))
		if err != nil {
			t.Fatal(err)
		}
		return string(data)
	}
}

func TestTextStaysText(t *testing.T) {
	run := hostileRun()
	_, read := written(t, run)
	for _, name := range []string{"report.html", "headline.svg"} {
		if text := read(name); strings.Contains(text, "<script") || !strings.Contains(text, "&lt;script&gt;") {
			t.Errorf("%s does not show the name as text", name)
		}
	}
	if err := xml.Unmarshal([]byte(read("headline.svg")), new(struct{})); err != nil {
		t.Errorf("headline.svg: %v", err)
	}
	if want := "| mixed | \"\\>\\<script\\>alert(1)\\</script\\>\\|\\&�\\[2J | 2 s | wrong (500 ms) | over 60 s | over 30× |"; !strings.Contains(read("results.md"), want) {
		t.Errorf("results.md lacks the row %s:\n%s", want, read("results.md"))
	}
	if terminal := Lines(run.Scenarios[0]) + Printable(Summary(run)); strings.Contains(terminal, "\x1b") {
		t.Errorf("an escape reaches the terminal: %q", terminal)
	}
}

func TestSummaryOwnsUpToLosses(t *testing.T) {
	summary := Printable(Summary(hostileRun()))
	for _, want := range []string{"behind in mixed", "met 0 of 1 goals", "Skipped cold", "FAILED: soak"} {
		if !strings.Contains(summary, want) {
			t.Errorf("the summary lacks %q:\n%s", want, summary)
		}
	}
}

func TestResultsReadBackAndSumsMatch(t *testing.T) {
	for _, run := range []*Run{hostileRun(), {Date: time.Unix(1e9, 0).UTC()}} {
		directory, read := written(t, run)
		if got, err := Read(filepath.Join(directory, "results.json")); err != nil || !reflect.DeepEqual(got, run) {
			t.Errorf("read back %+v, %v", got, err)
		}
		if _, err := Read(filepath.Join(directory, "results.md")); err == nil {
			t.Error("Markdown passed for results")
		}
		for _, name := range []string{"headline.svg", "report.html", "results.json", "results.md"} {
			if line := fmt.Sprintf("%x  %s\n", sha256.Sum256([]byte(read(name))), name); !strings.Contains(read("SHA256SUMS"), line) {
				t.Errorf("SHA256SUMS lacks %q", line)
			}
		}
	}
}
