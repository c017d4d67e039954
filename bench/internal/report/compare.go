package report

import (
	"fmt"
	"time"
)

// Comparison sets capsplit's figures beside those of an earlier run.
type Comparison struct {
	Date      time.Time `json:"date"`    // of the earlier run
	Version   string    `json:"version"` // of the earlier run
	SameSetup bool      `json:"same_setup"`
	Compared  int       `json:"compared"` // scenarios that both runs have, on the same input
	Changes   []Change  `json:"changes"`  // only those beyond the noise
}

// Change is a difference beyond the noise.
type Change struct {
	Scenario   string `json:"scenario"`
	Input      string `json:"input"`
	What       string `json:"what"`
	Regression bool   `json:"regression"`
}

// Changes below these count as noise, even if the samples vary less.
const (
	leastNoise        = 0.05
	leastNoiseUnknown = 0.25 // with fewer than three samples, whose spread says little
	leastNoiseSeconds = 0.001
	memoryNoise       = 0.2
	leastNoiseBytes   = 16 << 20
)

// Compare finds where capsplit got better or worse between two runs.
func Compare(earlier, later *Run) *Comparison {
	type identity struct {
		name  string
		input Input
	}
	before := map[identity]Trial{}
	for _, s := range earlier.Scenarios {
		if len(s.Trials) > 0 {
			before[identity{s.Name, s.Input}] = s.Trials[0]
		}
	}
	c := &Comparison{
		Date:      earlier.Date,
		Version:   earlier.Version,
		SameSetup: earlier.Machine == later.Machine && earlier.FileSystem == later.FileSystem,
	}
	for _, s := range later.Scenarios {
		old, found := before[identity{s.Name, s.Input}]
		if !found || len(s.Trials) == 0 {
			continue
		}
		c.Compared++
		for _, change := range changes(old, s.Trials[0]) {
			change.Scenario, change.Input = s.Name, s.Input.Name
			c.Changes = append(c.Changes, change)
		}
	}
	return c
}

func changes(old, now Trial) (found []Change) {
	if old.Status != now.Status {
		return []Change{{What: fmt.Sprintf("was %s, now %s", old.Status, now.Status), Regression: now.Status != Correct}}
	}
	if now.Status != Correct {
		return nil
	}
	if worse := slower(now.Wall, old.Wall); worse || slower(old.Wall, now.Wall) {
		found = append(found, Change{What: fmt.Sprintf("time %s, now %s", Seconds(old.Wall.Median), Seconds(now.Wall.Median)), Regression: worse})
	}
	if worse := larger(now.PeakBytes, old.PeakBytes); worse || larger(old.PeakBytes, now.PeakBytes) {
		found = append(found, Change{What: fmt.Sprintf("memory %s, now %s", Bytes(old.PeakBytes), Bytes(now.PeakBytes)), Regression: worse})
	}
	return found
}

// slower reports whether every sample of a is above all of b, and its median clearly so.
func slower(a, b Stats) bool {
	noise := max(leastNoise, (a.Spread()+b.Spread())/2)
	if min(len(a.Samples), len(b.Samples)) < 3 {
		noise = max(noise, leastNoiseUnknown)
	}
	return a.Min > b.Max && a.Median-b.Median > max(noise*b.Median, leastNoiseSeconds)
}

func larger(a, b int64) bool { return float64(a-b) > max(memoryNoise*float64(b), leastNoiseBytes) }
