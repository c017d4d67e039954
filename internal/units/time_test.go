package units

import (
	"errors"
	"strings"
	"testing"
	"time"
	_ "time/tzdata"
)

var noon = time.Date(2024, 5, 1, 12, 0, 0, 0, time.UTC)

func TestEverySpellingOfATime(t *testing.T) {
	p := TimeParser{Zone: time.FixedZone("", 2*3600)}
	for text, afterNoon := range map[string]time.Duration{
		"2024-05-01T12:00:00Z":                0,
		"2024-05-01t12:00:00.000000001z":      1,
		"2024-05-01T07:00:00-05:00":           0,
		"2024-05-01T17:30:00.250000+0530":     250e6,
		"2024-05-01 13:00:00 +01":             0,
		"2024-05-01 12:00 UTC":                0,
		"2024-05-01 15:00 UTC+3":              0,
		"2024-05-01 12:00:00 +0000 UTC":       0,
		" 2024-05-01  14:00\r\n":              0,
		"2024-05-01_14:00":                    0,
		"2024/5/1 14:00:00,5":                 500e6,
		"2024-05-01":                          -14 * time.Hour,
		"2024-05-01 UTC":                      -12 * time.Hour,
		"May  1, 2024 12:00:00.123456789 UTC": 123456789,
		"1 may 2024 14:00":                    0,
		"Wednesday, May 1st, 2024 at 2:00 pm": 0,
		"20240501T120000Z":                    0,
		"2024-05-01 12:00 a.m.":               -14 * time.Hour,
		"Wed, 01 May 2024 12:00:00 GMT":       0,
		"1714564800":                          0,
		"1714564800.123456789":                123456789,
		"@20240501":                           (20240501 - 1714564800) * time.Second,
		"30000":                               (30000 - 1714564800) * time.Second,
	} {
		if got, err := p.Parse(text); got.Sub(noon) != afterNoon || err != nil {
			t.Errorf("%q: got %v and %v, want %v", text, got, err, noon.Add(afterNoon))
		}
	}
}

func TestNumbersInALog(t *testing.T) {
	p := TimeParser{Source: Log}
	for text, want := range map[string]time.Time{
		"1714564800.5":   noon.Add(500 * time.Millisecond),
		"1714564800500":  noon.Add(500 * time.Millisecond),
		"1.7145648005E9": noon.Add(500 * time.Millisecond),
		"20240501":       time.Unix(20240501, 0),
	} {
		if got, err := p.Parse(text); !got.Equal(want) || err != nil {
			t.Errorf("%q: got %v and %v, want %v", text, got, err, want)
		}
	}
	if _, err := p.Parse("2024-05-01T12:00:00"); !errors.Is(err, ErrNoZone) {
		t.Errorf("a time without a zone gave %v", err)
	}
}

func TestAnUnclearTimeIsRefused(t *testing.T) {
	berlin, err := Zone("Europe/Berlin")
	if err != nil {
		t.Fatal(err)
	}
	p := TimeParser{Zone: berlin}
	for text, cause := range map[string]string{
		"":                     "not a time",
		"01/02/2024":           "year first",
		"24 May 01":            "year first",
		"2024-05":              "not a time",
		"2024-05-01 12":        "not a time",
		"2024-05-01-05:00":     "not a time",
		"2024-05-01 12:00+25":  "not a time",
		"1.7E9":                "all their digits",
		"2024-02-30":           "does not exist",
		"2024-05-01 13:00 PM":  "does not exist",
		"2024-05-01 12:00 CST": "could mean several",
		"2024-10-27 02:30":     "twice or never",
		"2024-03-31 02:30":     "twice or never",
		"20240501":             "2024-05-01 or @20240501",
		"1714564800123":        "milliseconds",
	} {
		if got, err := p.Parse(text); err == nil || !strings.Contains(err.Error(), cause) {
			t.Errorf("%q: got %v and %v, want an error with %q", text, got, err, cause)
		}
	}
	for _, zone := range []string{"EST", "Local", "", "+", "Mars/Olympus"} {
		if _, err := Zone(zone); err == nil {
			t.Errorf("the zone %q was accepted", zone)
		}
	}
}

func TestEveryLocalTimeThatCameOnceReadsBack(t *testing.T) {
	berlin, _ := Zone("Europe/Berlin")
	p := TimeParser{Zone: berlin}
	refused := 0
	for moment := noon; moment.Before(noon.AddDate(1, 0, 0)); moment = moment.Add(time.Hour) {
		got, err := p.Parse(moment.In(berlin).Format(time.DateTime))
		if err != nil {
			refused++
		} else if !got.Equal(moment) {
			t.Fatalf("got %v, want %v", got, moment)
		}
	}
	if refused != 2 {
		t.Errorf("%d hours of a year were refused, want the two that share a name", refused)
	}
}
