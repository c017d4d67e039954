package report

import (
	"fmt"
	"math"
	"strconv"
)

// Number shows a figure to three significant digits, without an exponent.
// One that is very near 1 gets a fourth, as a ratio of sizes needs it.
func Number(value float64) string {
	if math.Abs(value) >= 99.95 {
		return Count(int64(math.Round(value)))
	}
	digits := 3
	if value > 1 && value < 1.01 {
		digits++
	}
	rounded, _ := strconv.ParseFloat(strconv.FormatFloat(value, 'g', digits, 64), 64)
	return strconv.FormatFloat(rounded, 'f', -1, 64)
}

// Count shows a whole number with commas between its thousands.
func Count(n int64) string {
	if n > -1000 && n < 1000 {
		return strconv.FormatInt(n, 10)
	}
	return fmt.Sprintf("%s,%03d", Count(n/1000), max(n%1000, -n%1000))
}

// Seconds shows a time.
func Seconds(seconds float64) string {
	if seconds < 0.9995 {
		return Number(seconds*1000) + " ms"
	}
	return Number(seconds) + " s"
}

// Bytes shows a size.
func Bytes(n int64) string {
	value, units := float64(n), []string{"B", "KiB", "MiB", "GiB"}
	for math.Abs(value) >= 1024 && len(units) > 1 {
		value, units = value/1024, units[1:]
	}
	return Number(value) + " " + units[0]
}

// Time shows the trial's median time, or why it has none.
func (t Trial) Time() string {
	switch t.Status {
	case Failed:
		return "failed"
	case Overtime:
		return "over " + Seconds(t.Wall.Median)
	}
	return Seconds(t.Wall.Median)
}

// Outcome is the trial's status with its detail.
func (t Trial) Outcome() string {
	if t.Detail == "" {
		return string(t.Status)
	}
	return string(t.Status) + ": " + t.Detail
}

func (l Lead) String() string {
	if l.AtLeast {
		return "over " + Number(l.Ratio) + "×"
	}
	return Number(l.Ratio) + "×"
}

func (g Goal) String() string {
	text := g.What + " " + Number(g.Value)
	switch {
	case g.Missed():
		return text + " (missed: at most " + Number(g.Most) + ")"
	case g.Most > 0:
		return text + " (met: at most " + Number(g.Most) + ")"
	}
	return text
}

func (c Change) String() string {
	kind := "improvement"
	if c.Regression {
		kind = "regression"
	}
	return fmt.Sprintf("%s in %s on %s: %s", kind, c.Scenario, c.Input, c.What)
}

func (m Machine) String() string {
	if m.CPU == "" {
		return fmt.Sprintf("%d cores, %s", m.Cores, m.System)
	}
	return fmt.Sprintf("%d cores of %s, %s, %s", m.Cores, m.CPU, Bytes(m.MemoryBytes), m.System)
}

func (s *Soak) String() string {
	text := fmt.Sprintf("%s packets in %s sessions over %s", Count(s.Packets), Count(s.Sessions), Seconds(s.Seconds))
	if s.Growth != nil {
		goal := "met"
		if s.Growth.ResidentBytes >= growthGoal {
			goal = "missed"
		}
		text += fmt.Sprintf("; memory grew by %s (%s: under %s) and descriptors by %d", Bytes(s.Growth.ResidentBytes), goal, Bytes(growthGoal), s.Growth.Descriptors)
	}
	if s.Failure != "" {
		return text + "; failed: " + s.Failure
	}
	return text + "; every byte was written"
}
