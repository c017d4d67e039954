package filter

import (
	"strings"
	"testing"
	"time"
)

func TestLocalTimeNeedsAZoneThatWasLoaded(t *testing.T) {
	const noon = 1714564800 // 2024-05-01 12:00 UTC
	for _, c := range []struct {
		variable string
		loaded   *time.Location
		text     string
	}{
		{"", time.UTC, "2024-05-01 12:00"},
		{"UTC0", time.UTC, "2024-05-01 12:00"},
		{"Asia/Tokyo", time.FixedZone("Asia/Tokyo", 9*3600), "2024-05-01 21:00"},
		{"No/Such_Place", time.UTC, "2024-05-01 12:00Z"},
	} {
		if got, err := parseTime(c.text, localZone(c.variable, c.loaded)); got.Unix() != noon || err != nil {
			t.Errorf("%q in %q: got %v and %v, want noon", c.text, c.variable, got, err)
		}
	}
	for _, variable := range []string{"No/Such_Place", "JST-9"} {
		if _, err := parseTime("2024-05-01 12:00", localZone(variable, time.UTC)); err == nil || !strings.Contains(err.Error(), "TZ") {
			t.Errorf("a local time in %s gave %v", variable, err)
		}
	}
}
