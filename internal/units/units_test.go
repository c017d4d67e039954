package units_test

import (
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/capsplit/capsplit/internal/testcap"
	"github.com/capsplit/capsplit/internal/units"
)

func check[T comparable](t *testing.T, parse func(string) (T, error), values map[string]T, causes map[string]string) {
	t.Helper()
	for text, want := range values {
		if got, err := parse(text); got != want || err != nil {
			t.Errorf("%q: got %v and %v, want %v", text, got, err, want)
		}
	}
	for text, cause := range causes {
		if got, err := parse(text); err == nil || !strings.Contains(err.Error(), cause) {
			t.Errorf("%q: got %v and %v, want an error with %q", text, got, err, cause)
		}
	}
}

func TestCount(t *testing.T) {
	check(t, units.Count, map[string]uint64{
		"0": 0, "010": 10, " +7\r\n": 7, "10k": 10_000, "10 K": 10_000, "1.5M": 1_500_000, "2g": 2e9,
		"1,234,567": 1234567, "1_000": 1000, "18446744073709551615": 1<<64 - 1,
	}, map[string]string{
		"": "missing", "k": "missing", "-1": "negative", "1.5": "whole", "1.000": "whole", "1.0001k": "whole",
		"1,5k": "comma", "0,500k": "comma", "1.2.3": "one point", "10x": `"x" is not a unit`, "1KiB": "unit", "1e6": "unit",
		"18446744073709551616": "too large", "19e": "too large", "\x1b[2J": `\x1b`,
	})
}

func TestBytes(t *testing.T) {
	check(t, units.Bytes, map[string]uint64{
		"784": 784, "784B": 784, "784 bytes": 784, "10k": 10 << 10, "2G": 2 << 30, "2GiB": 2 << 30, "2gi": 2 << 30,
		"2 gb": 2e9, "1.5MB": 1_500_000, ".5K": 512, "1.1KiB": 1126, "15EiB": 15 << 60,
	}, map[string]string{"1.5": "whole", "2GG": "unit", "2iB": "unit", "16EiB": "too large", "-2G": "negative", "G": "missing"})
}

func TestDuration(t *testing.T) {
	check(t, units.Duration, map[string]time.Duration{
		"90": 90 * time.Second, "0": 0, "0.25": 250 * time.Millisecond, "500ms": 500 * time.Millisecond,
		"5m": 5 * time.Minute, "5M": 5 * time.Minute, "5 min": 5 * time.Minute, "1h30m": 90 * time.Minute,
		"1 hour 30 minutes": 90 * time.Minute, "1.5H": 90 * time.Minute, "1d": 24 * time.Hour, "7µs": 7 * time.Microsecond,
	}, map[string]string{
		"": "missing", "1h30": "needs a unit", "1 2": "needs a unit", "1mo": `"mo" is not a unit`, "1:30": "unit",
		"-5s": "negative", "1,5h": "comma", "300000d": "too large", "100000d 100000d": "too large",
	})
}

func TestFormat(t *testing.T) {
	for n, want := range map[uint64][2]string{
		0:         {"0", "0 B"},
		1023:      {"1,023", "1023 B"},
		1536:      {"1,536", "1.5 KiB"},
		1<<20 - 1: {"1,048,575", "1.0 MiB"},
		1<<64 - 1: {"18,446,744,073,709,551,615", "16.0 EiB"},
	} {
		if got := [2]string{units.FormatCount(n), units.FormatBytes(n)}; got != want {
			t.Errorf("%d: got %q, want %q", n, got, want)
		}
	}
}

func TestWhatIsPrintedReadsBack(t *testing.T) {
	testcap.CheckProperty(t, func(t *rapid.T) {
		count, duration := rapid.Uint64().Draw(t, "count"), time.Duration(rapid.Int64Min(0).Draw(t, "duration"))
		if got, err := units.Count(units.FormatCount(count)); got != count || err != nil {
			t.Errorf("got %d and %v", got, err)
		}
		if got, err := units.Duration(duration.String()); got != duration || err != nil {
			t.Errorf("got %v and %v", got, err)
		}
	})
}
