// Package units reads counts, sizes, durations and times as people type them, and
// writes counts and sizes for people to read. It has no state.
//
// Letter case does not matter, a space may come before a unit, and digits may be
// grouped in threes by commas or underscores.
package units

import (
	"errors"
	"fmt"
	"math"
	"math/bits"
	"strings"
	"time"
)

var errTooLarge = errors.New("it is too large")

// prefixes are the letters for 1000 or 1024, its square, and so on.
const prefixes = "kmgtpe"

// Count reads a whole number such as 500, 10k or 1.5M. The prefixes are powers
// of 1000.
func Count(text string) (uint64, error) {
	count, err := scaled(text, func(unit string) (uint64, bool) { return power(1000, unit) }, true)
	if err != nil {
		return 0, fmt.Errorf("%q is not a count: %w; write one like 500, 10k or 2M", text, err)
	}
	return count, nil
}

// Bytes reads a size such as 784, 2G or 1.5MB, rounded down to whole bytes. As
// in GNU split, K and KiB are 1024 bytes and KB is 1000.
func Bytes(text string) (uint64, error) {
	size, err := scaled(text, sizeUnit, false)
	if err != nil {
		return 0, fmt.Errorf("%q is not a size: %w; write one like 784, 64K, 1.5MB or 2GiB", text, err)
	}
	return size, nil
}

func sizeUnit(unit string) (uint64, bool) {
	switch {
	case unit == "b" || unit == "byte" || unit == "bytes":
		return 1, true
	case len(unit) == 2 && unit[1] == 'b':
		return power(1000, unit[:1])
	case len(unit) > 1 && (unit[1:] == "i" || unit[1:] == "ib"):
		return power(1024, unit[:1])
	}
	return power(1024, unit)
}

// power returns the factor of a prefix such as k or m, which may be empty.
func power(base uint64, prefix string) (uint64, bool) {
	factor := uint64(1)
	for i := 0; prefix != "" && i < len(prefixes); i++ {
		factor *= base
		if prefix == prefixes[i:i+1] {
			return factor, true
		}
	}
	return 1, prefix == ""
}

// scaled reads one number and its unit. With mustBeWhole, it refuses a result that
// would be rounded.
func scaled(text string, factorOf func(unit string) (uint64, bool), mustBeWhole bool) (uint64, error) {
	n, unit, err := cutNumber(normalize(text))
	if err != nil {
		return 0, err
	}
	factor, ok := factorOf(unit)
	if !ok {
		return 0, fmt.Errorf("%q is not a unit", unit)
	}
	value, exact, err := n.times(factor)
	// Much of the world writes a thousand as 1.000, so that is not taken for 1.
	if err == nil && (factor == 1 && n.scale > 1 || mustBeWhole && !exact) {
		err = errors.New("it must be a whole number")
	}
	return value, err
}

// Duration reads a length of time such as 90, 0.5s, 5m, 1h30m or 2 days. A bare
// number is in seconds.
func Duration(text string) (time.Duration, error) {
	duration, err := sumOfTimes(normalize(text))
	if err != nil {
		return 0, fmt.Errorf("%q is not a duration: %w; write one like 90, 500ms, 5m, 1h30m or 1d", text, err)
	}
	return duration, nil
}

func sumOfTimes(text string) (time.Duration, error) {
	var total uint64
	for first := true; first || text != ""; first = false {
		n, rest, err := cutNumber(text)
		if err != nil {
			return 0, err
		}
		end := strings.IndexAny(rest+" ", " .0123456789")
		unit := rest[:end]
		text = strings.TrimSpace(rest[end:])
		if unit == "" && (!first || text != "") {
			return 0, errors.New("each part needs a unit")
		}
		factor := timeUnit(unit)
		if factor == 0 {
			return 0, fmt.Errorf("%q is not a unit", unit)
		}
		nanos, _, err := n.times(uint64(factor))
		if err != nil || nanos > math.MaxInt64-total {
			return 0, errTooLarge
		}
		total += nanos
	}
	return time.Duration(total), nil
}

func timeUnit(unit string) time.Duration {
	switch unit {
	case "ns":
		return time.Nanosecond
	case "us", "µs", "μs":
		return time.Microsecond
	case "ms", "msec":
		return time.Millisecond
	case "", "s", "sec", "secs", "second", "seconds":
		return time.Second
	case "m", "min", "mins", "minute", "minutes":
		return time.Minute
	case "h", "hr", "hrs", "hour", "hours":
		return time.Hour
	case "d", "day", "days":
		return 24 * time.Hour
	case "w", "week", "weeks":
		return 7 * 24 * time.Hour
	}
	return 0
}

func normalize(text string) string {
	return strings.TrimPrefix(strings.ToLower(strings.TrimSpace(text)), "+")
}

// A decimal is digits / scale, where scale is a power of ten. Unlike a float, it
// is exact.
type decimal struct{ digits, scale uint64 }

// cutNumber splits text after the number at its start.
func cutNumber(text string) (n decimal, rest string, err error) {
	if strings.HasPrefix(text, "-") {
		return n, "", errors.New("it is negative")
	}
	rest = strings.TrimLeft(text, "0123456789.,_")
	whole, fraction, _ := strings.Cut(text[:len(text)-len(rest)], ".")
	whole, grouped := ungroup(whole)
	switch {
	case !grouped || strings.ContainsAny(fraction, ".,_"):
		return n, "", errors.New("a comma may only group three digits, and a fraction follows one point")
	case whole == "" && fraction == "":
		return n, "", errors.New("a number is missing")
	case len(fraction) > 18:
		return n, "", errors.New("it has too many digits")
	}
	n.scale = 1
	for range fraction {
		n.scale *= 10
	}
	for _, c := range whole + fraction {
		digit := uint64(c - '0')
		if n.digits > (math.MaxUint64-digit)/10 {
			return n, "", errTooLarge
		}
		n.digits = n.digits*10 + digit
	}
	return n, strings.TrimSpace(rest), nil
}

// ungroup removes the separators from 1,234,567, and reports whether they were
// in their places.
func ungroup(text string) (string, bool) {
	groups := strings.Split(strings.ReplaceAll(text, "_", ","), ",")
	for _, group := range groups[1:] {
		if len(group) != 3 || len(groups[0]) > 3 || groups[0] == "" || groups[0][0] == '0' {
			return "", false
		}
	}
	return strings.Join(groups, ""), true
}

// times returns n × factor, rounded down.
func (n decimal) times(factor uint64) (value uint64, exact bool, err error) {
	high, low := bits.Mul64(n.digits, factor)
	if high >= n.scale {
		return 0, false, errTooLarge
	}
	value, remainder := bits.Div64(high, low, n.scale)
	return value, remainder == 0, nil
}
