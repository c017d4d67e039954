package report

import (
	"cmp"
	"fmt"
	"math"

	"github.com/capsplit/capsplit/internal/units"
	"github.com/capsplit/capsplit/pcapio"
	"github.com/capsplit/capsplit/pcapio/dissect"
)

// formatBitRate returns a rate in three digits, with the decimal prefixes of networks.
func formatBitRate(bytesPerSecond float64) string {
	const prefixes = "kMGTPE"
	rate, prefix := 8*bytesPerSecond, ""
	for i := 0; rate >= 999.5 && i < len(prefixes); i++ {
		rate, prefix = rate/1000, prefixes[i:i+1]
	}
	return fmt.Sprintf("%.3g %sbit/s", rate, prefix)
}

// formatSeconds returns a length of time in its largest one or two units.
func formatSeconds(seconds float64) string {
	const minute, hour, day = 60, 3600, 86400
	switch whole := int64(math.Round(min(seconds, 1e18))); {
	case seconds > 0 && seconds < 0.9995:
		return fmt.Sprintf("%.3g ms", seconds*1000)
	case whole < minute:
		return fmt.Sprintf("%.3g s", seconds)
	case whole < hour:
		return fmt.Sprintf("%d min %d s", whole/minute, whole%minute)
	case whole < day:
		return fmt.Sprintf("%d h %d min", whole/hour, whole%hour/minute)
	default:
		return fmt.Sprintf("%s d %d h", units.FormatCount(uint64(whole/day)), whole%day/hour)
	}
}

// secondsBetween also covers spans that a time.Duration cannot hold.
func secondsBetween(from, to pcapio.Time) float64 {
	if span := to.Sub(from); span < math.MaxInt64 {
		return float64(span) / 1e9
	}
	return float64(to.Seconds) - float64(from.Seconds)
}

// linkName names a link type, by its number if capsplit does not dissect it.
func linkName(linkType uint16) string {
	return cmp.Or(dissect.LinkName(linkType), fmt.Sprint("link type ", linkType))
}
