package report

import (
	"slices"
	"testing"
)

func TestSummarize(t *testing.T) {
	for _, test := range []struct {
		samples        []float64
		median, spread float64
	}{
		{nil, 0, 0},
		{[]float64{3}, 3, 0},
		{[]float64{9, 1, 2}, 2, 4},
		{[]float64{5, 1, 3, 9}, 4, 2},
	} {
		inOrder := slices.Clone(test.samples)
		s := Summarize(test.samples)
		if s.Median != test.median || s.Spread() != test.spread || !slices.Equal(s.Samples, inOrder) {
			t.Errorf("%v: got %+v with spread %v", inOrder, s, s.Spread())
		}
	}
}

func TestGrowth(t *testing.T) {
	series := func(values ...int) (samples []Sample) {
		for _, value := range values {
			samples = append(samples, Sample{ResidentBytes: int64(value) << 20, Descriptors: value})
		}
		return samples
	}
	for name, test := range map[string]struct {
		samples []Sample
		want    int
	}{
		"warm-up does not count": {series(1, 2, 3, 4, 9, 9, 9, 9, 9, 9, 9, 9, 9, 9, 9, 9), 0},
		"spikes do not count":    {series(9, 9, 9, 9, 1, 9, 9, 1, 9, 9, 9, 9, 50, 9, 9, 50), 0},
		"a leak":                 {series(0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15), 13 - 6},
		"shrinking":              {series(9, 9, 9, 9, 9, 9, 9, 9, 7, 7, 7, 7, 7), -2},
	} {
		if got := Growth(test.samples); got == nil || *got != series(test.want)[0] {
			t.Errorf("%s: got %+v, want %d", name, got, test.want)
		}
	}
	if got := Growth(make([]Sample, 12)); got != nil {
		t.Errorf("twelve samples are too few, but gave %+v", got)
	}
}

func timed(seconds ...float64) Trial {
	return Trial{Tool: "capsplit", Status: Correct, Wall: Summarize(seconds), PeakBytes: 100 << 20}
}

func runOf(input string, trials ...Trial) *Run {
	return &Run{Scenarios: []Scenario{{Name: "mixed", Input: Input{Name: input}, Trials: trials}}}
}

func TestCompare(t *testing.T) {
	steady := timed(1, 1.01, 1.02)
	hungry, wrong := steady, steady
	hungry.PeakBytes, wrong.Status = 150<<20, Wrong
	for name, test := range map[string]struct {
		earlier, later Trial
		want           string
	}{
		"the same":            {steady, steady, ""},
		"within five percent": {steady, timed(1.03, 1.04, 1.05), ""},
		"overlapping":         {steady, timed(1, 1.3, 1.3), ""},
		"within the spread":   {timed(0.6, 1, 1.1), timed(1.15, 1.2, 1.9), ""},
		"one sample":          {steady, timed(1.2), ""},
		"under a millisecond": {timed(0.001, 0.001, 0.001), timed(0.0015, 0.0015, 0.0015), ""},
		"slower":              {steady, timed(1.2, 1.2, 1.21), "regression in mixed on a: time 1.01 s, now 1.2 s"},
		"faster":              {steady, timed(0.5), "improvement in mixed on a: time 1.01 s, now 500 ms"},
		"more memory":         {steady, hungry, "regression in mixed on a: memory 100 MiB, now 150 MiB"},
		"wrong":               {steady, wrong, "regression in mixed on a: was correct, now wrong"},
	} {
		var got string
		for _, change := range Compare(runOf("a", test.earlier), runOf("a", test.later)).Changes {
			got += change.String()
		}
		if got != test.want {
			t.Errorf("%s: got %q, want %q", name, got, test.want)
		}
	}
	if c := Compare(runOf("a", steady), runOf("b", timed(9))); c.Compared != 0 || c.Changes != nil {
		t.Errorf("different inputs were compared: %+v", c)
	}
}

func TestLeadPassesOverWrongPeers(t *testing.T) {
	peer := func(name string, status Status, seconds ...float64) Trial {
		return Trial{Tool: name, Rival: true, Status: status, Wall: Summarize(seconds)}
	}
	run := runOf("a", timed(2), Trial{Tool: "floor", Status: Correct, Wall: Summarize([]float64{1})},
		peer("broken", Failed), peer("lossy", Wrong, 3), peer("stopped", Overtime, 20), peer("slow", Correct, 30))
	s := run.Scenarios[0]
	if lead, _ := s.Lead(); lead != (Lead{Peer: "stopped", Ratio: 10, AtLeast: true}) || lead.String() != "over 10×" {
		t.Errorf("lead: got %+v", lead)
	}
	if lead, _ := s.LeadOverAll(); lead != (Lead{Peer: "lossy", Ratio: 1.5}) {
		t.Errorf("lead over all: got %+v", lead)
	}
	if failures := run.Failures(); failures != nil {
		t.Errorf("a peer failed the run: %q", failures)
	}
	s.Trials[0].Status = Wrong
	if _, found := s.Lead(); found || len(run.Failures()) != 1 {
		t.Errorf("a wrong capsplit has a lead (%v), or is no failure (%q)", found, run.Failures())
	}
}

func TestText(t *testing.T) {
	got := []string{Number(0.015), Number(1.008), Number(99.96), Count(-1002003), Seconds(0.9999), Seconds(0.00123), Bytes(-5 << 19), Bytes(1023)}
	want := []string{"0.015", "1.008", "100", "-1,002,003", "1 s", "1.23 ms", "-2.5 MiB", "1,023 B"}
	if !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}
