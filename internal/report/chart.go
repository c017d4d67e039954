package report

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/capsplit/capsplit/internal/index"
)

const (
	chartWidth  = 64
	chartHeight = 6
	// scaleWidth is the room for a rate at the left of the chart.
	scaleWidth = 13
)

// addChart draws the bit rate over time, unless all traffic is in one instant.
func (p *page) addChart(histogram *index.Histogram) {
	bins := histogram.Bins
	if len(bins) < 2 {
		return
	}
	perBar := (len(bins) + chartWidth - 1) / chartWidth
	bars := make([]float64, (len(bins)+perBar-1)/perBar)
	for i, bin := range bins {
		bars[i/perBar] += float64(bin.Bytes)
	}
	barWidth, tallest := chartWidth/len(bars), max(slices.Max(bars), 1)
	barSeconds := secondsBetween(histogram.Start(0), histogram.Start(perBar))

	fmt.Fprintf(p, "\n%s  %s\n", p.paint(bold, "Traffic over time"), p.paint(faint, "each bar is "+duration(barSeconds)+"; times are UTC"))
	for line := chartHeight - 1; line >= 0; line-- {
		scale, cells := "│", ""
		if height := line + 1; height%(chartHeight/2) == 0 {
			scale = bitRate(tallest/barSeconds*float64(height)/chartHeight) + " ┤"
		}
		for _, bar := range bars {
			cells += strings.Repeat(barCell(bar/tallest*chartHeight-float64(line)), barWidth)
		}
		p.WriteString(p.paint(faint, fmt.Sprintf("%*s", scaleWidth+2, scale)) + p.paint(accent, strings.TrimRight(cells, " ")) + "\n")
	}
	p.addTimeAxis(utc(histogram.Start(0)), utc(histogram.Start(len(bars)*perBar)), len(bars)*barWidth)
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
	left, margin := from.Format(layout), strings.Repeat(" ", scaleWidth+1)
	p.WriteString(p.paint(faint, margin+"└"+strings.Repeat("─", width)) + "\n")
	p.WriteString(p.paint(faint, fmt.Sprintf("%s %s %*s", margin, left, width-len(left)-1, to.Format(layout))) + "\n")
}
