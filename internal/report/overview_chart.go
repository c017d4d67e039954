package report

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/capsplit/capsplit/index"
	"github.com/capsplit/capsplit/internal/units"
)

const (
	chartWidth  = 64
	chartHeight = 6
	// scaleWidth is the room for a rate at the left of the chart.
	scaleWidth = 13
)

// barsOf returns the bytes of each bar, and the times at which the first begins and the last ends.
func barsOf(bins []index.TimeBin, shift int) (bars []float64, from, to time.Time) {
	first, last := bins[0].Number, bins[len(bins)-1].Number
	joins := 0 // how many times neighbouring bins are joined in pairs
	for last>>joins-first>>joins >= 4*chartWidth {
		joins++
	}
	first, last = first>>joins, last>>joins
	perBar := (last - first + chartWidth) / chartWidth
	bars = make([]float64, (last-first)/perBar+1)
	for _, bin := range bins {
		bars[(bin.Number>>joins-first)/perBar] += float64(bin.Bytes)
	}
	at := func(number int64) time.Time { return time.UnixMilli(number << (shift + joins)).UTC() }
	return bars, at(first), at(first + int64(len(bars))*perBar)
}

// addChart draws the bit rate over time, unless all traffic is in one instant.
func (p *page) addChart(timeline index.Timeline) {
	bins, strays := withoutStrays(timeline.Bins)
	if len(bins) < 2 {
		return
	}
	bars, from, to := barsOf(bins, timeline.Shift)
	barWidth := chartWidth / len(bars)
	tallest := max(slices.Max(bars), 1)
	seconds := float64(to.UnixMilli()-from.UnixMilli()) / 1000
	barSeconds := seconds / float64(len(bars))

	fmt.Fprintf(p, "\n%s  %s\n", p.paint(bold, "Traffic over time"), p.paint(faint, "each bar is "+formatSeconds(barSeconds)+"; times are UTC"))
	for line := chartHeight - 1; line >= 0; line-- {
		scale, cells := "│", ""
		if height := line + 1; height%(chartHeight/2) == 0 {
			scale = formatBitRate(tallest/barSeconds*float64(height)/chartHeight) + " ┤"
		}
		for _, bar := range bars {
			cells += strings.Repeat(barCell(bar/tallest*chartHeight-float64(line)), barWidth)
		}
		p.WriteString(p.paint(faint, fmt.Sprintf("%*s", scaleWidth+2, scale)) + p.paint(accent, strings.TrimRight(cells, " ")) + "\n")
	}
	p.addTimeAxis(from, to, len(bars)*barWidth)
	if strays > 0 {
		p.WriteString(p.paint(faint, fmt.Sprintf("%*s not shown: %s far from the rest in time", scaleWidth+1, "", units.Counted(strays, "packet"))) + "\n")
	}
}

// barCell returns a cell that is filled from the bottom. It rounds up, so that
// little traffic differs from none.
func barCell(fill float64) string {
	return string([]rune(" ▁▂▃▄▅▆▇█")[int(math.Ceil(8*min(max(fill, 0), 1)))])
}

func (p *page) addTimeAxis(from, to time.Time, width int) {
	layout := "15:04:05.000"
	switch span := to.Sub(from); {
	case span >= 12*time.Hour:
		layout = "2006-01-02 15:04"
	case span >= time.Minute:
		layout = time.TimeOnly
	}
	left := from.Format(layout)
	margin := strings.Repeat(" ", scaleWidth+1)
	p.WriteString(p.paint(faint, margin+"└"+strings.Repeat("─", width)) + "\n")
	p.WriteString(p.paint(faint, fmt.Sprintf("%s %s %*s", margin, left, width-len(left)-1, to.Format(layout))) + "\n")
}
