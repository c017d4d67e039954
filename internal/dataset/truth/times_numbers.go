package truth

import (
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"
	"time"
	"unicode"
)

func isDigits(word string) bool {
	return word != "" && !strings.ContainsFunc(word, func(r rune) bool { return r < '0' || r > '9' })
}

// isOnlyClock recognises 10:00, and the 46:53.1 that Excel makes of a time with a fraction.
func isOnlyClock(cell string) bool {
	before, _, ok := strings.Cut(cell, ":")
	return ok && isDigits(before)
}

// groupedEpoch matches 1,556,359,200.25 and the like.
var groupedEpoch = regexp.MustCompile(`^(\d(?:(?:,\d{3}){3,4}|(?:\.\d{3}){3,4}|(?:[\pZ'’]\d{3}){3,4}))([.,]\d+)?$`)

// plainEpoch rewrites a time since 1970 as seconds without an exponent or groups of digits. Other cells stay as they are.
func plainEpoch(cell string, unit time.Duration) (string, error) {
	if len(cell) > 1 && !isDigits(cell[1:2]) { // which spares most cells the regular expression
		if parts := groupedEpoch.FindStringSubmatch(cell); parts != nil {
			cell = strings.Join(strings.FieldsFunc(parts[1], func(r rune) bool { return !unicode.IsDigit(r) }), "") + parts[2]
		}
	}
	mantissa, exponent, hasExponent := strings.Cut(strings.ToUpper(cell), "E")
	if !hasExponent && unit != time.Millisecond {
		return cell, nil
	}
	whole, fraction, _ := strings.Cut(strings.Replace(mantissa, ",", ".", 1), ".")
	digits, point := whole+fraction, len(whole)
	if !isDigits(digits) {
		return cell, nil
	}
	if hasExponent {
		power, err := strconv.ParseUint(strings.TrimPrefix(exponent, "+"), 10, 8)
		if err != nil {
			return cell, nil //nolint:nilerr // the parser of times says what is wrong with it
		}
		point += int(power)
	}
	if unit == time.Millisecond {
		digits = "000" + digits
	}
	if len(digits) < point {
		return "", fmt.Errorf("%q has been rounded to scientific notation, as a spreadsheet does; "+
			"use the file as it was published, or save the times with all their digits", cell)
	}
	return digits[:point] + "." + digits[point:], nil
}

// parseDuration takes a negative number for 0, as CIC-IDS2017 has some.
func parseDuration(cell string, unit time.Duration) (time.Duration, error) {
	const longest = 1e18
	if isAny(cell) {
		return 0, nil
	}
	number, err := strconv.ParseFloat(cell, 64)
	// Only seconds have fractions, so other units may have their digits grouped.
	if whole, ok := parseWhole(cell, 63); ok && unit < time.Second {
		number, err = float64(whole), nil
	} else if err != nil && strings.Contains(cell, ".") {
		number, err = strconv.ParseFloat(withoutGrouping(cell), 64)
	} else if err != nil {
		number, err = strconv.ParseFloat(strings.Replace(cell, ",", ".", 1), 64)
	}
	if err != nil || math.IsNaN(number) {
		return 0, fmt.Errorf("%q is not a duration; write a plain number, in units of %v", cell, unit)
	}
	return time.Duration(math.Round(min(max(number, 0)*float64(unit), longest))), nil
}

// withoutGrouping rewrites 1,234.5 and 1.234,5 as 1234.5.
func withoutGrouping(number string) string {
	if strings.LastIndex(number, ",") > strings.LastIndex(number, ".") {
		return strings.NewReplacer(".", "", ",", ".").Replace(number)
	}
	return strings.ReplaceAll(number, ",", "")
}
