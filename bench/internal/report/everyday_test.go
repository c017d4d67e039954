package report

import (
	"strings"
	"testing"
)

func TestTheEverydayTableShowsLossesAndRuntimes(t *testing.T) {
	other := func(tool string, status Status, seconds float64) Trial {
		return Trial{Tool: tool, Command: tool, Status: status, Wall: Summarize([]float64{seconds})}
	}
	ours, floor := timed(2), Trial{Tool: "floor", Status: Correct, Wall: Summarize([]float64{1})}
	ours.WarmedUp = true
	_, read := written(t, &Run{
		Tools: []Tool{{Name: "SplitCap", Runtime: "Wine 8.0"}},
		Scenarios: []Scenario{
			{Set: EverydaySet, About: "Split", Trials: []Trial{ours, floor, other("SplitCap", Overtime, 20), other("lossy", Wrong, 4), other("broken", Failed, 0)}},
			{Set: EverydaySet, About: "Store", Trials: []Trial{ours, other("zstd", Correct, 1)}, Goals: []Goal{{What: Size + " ÷ zstd", Value: 0.9}}},
			{Set: EverydaySet, About: "Against itself", Trials: []Trial{ours, other("capsplit (plain)", Correct, 1)}},
			{Set: EverydaySet, About: "Skipped", Skipped: "no room"},
			{Set: "large", About: "Another set", Trials: []Trial{ours, other("cp", Correct, 1)}},
		},
	})
	const want = `| --- | ---: | --- | ---: |
| Split | 2 s | SplitCap under Wine 8.0 | under 0.1 |
| Split | 2 s | lossy | 0.5 (theirs was wrong) |
| Split | 2 s | broken | – |
| Store | 2 s | zstd | **2, slower (size 0.9)** |

`
	if got := read("results.md"); !strings.Contains(got, want) {
		t.Errorf("results.md lacks\n%s\nIt is\n%s", want, got)
	}
	if !strings.Contains(read("headline.svg"), "SplitCap ran under Wine 8.0") {
		t.Error("the chart does not name the runtime")
	}
}
