package report

import (
	"cmp"
	"fmt"
	"html"
	"slices"
	"strings"
)

// The geometry of a chart, in pixels.
const (
	chartWidth  = 880
	margin      = 20
	barsLeft    = 190
	longestBar  = 370
	rowHeight   = 22
	titleHeight = 34
)

const (
	ink       = "#1f2328"
	faintInk  = "#59636e"
	ourColour = "#0b6bcb"
	peerGrey  = "#8c959f"
	paleGrey  = "#d1d9e0"
	wrongRed  = "#b42318"
	paleRed   = "#f6cdc8"
)

// canvas draws an SVG from the top down. It has its own background, so it reads on a dark page too.
type canvas struct {
	body strings.Builder
	y    int
}

func (c *canvas) text(x float64, attributes, colour, text string) {
	fmt.Fprintf(&c.body, `<text x="%.1f" y="%d" fill="%s" %s>%s</text>`+"\n", x, c.y, colour, attributes, html.EscapeString(withoutControls(text)))
}

func (c *canvas) title(text, aside string) {
	c.y += titleHeight
	c.text(margin, `font-weight="600" font-size="15"`, ink, text)
	c.text(chartWidth-margin, `text-anchor="end"`, faintInk, aside)
	c.y += 4
}

func (c *canvas) svg(label string) string {
	return fmt.Sprintf(`<svg xmlns="http://www.w3.org/2000/svg" role="img" aria-label="%s" viewBox="0 0 %d %d" width="%[2]d" height="%[3]d" `+
		`font-family="system-ui, 'Segoe UI', Helvetica, Arial, sans-serif" font-size="13">`+"\n"+
		`<rect width="100%%" height="100%%" rx="8" fill="#fff"/>`+"\n%s</svg>\n", html.EscapeString(label), chartWidth, c.y+margin, c.body.String())
}

// bars draws the trials' times on one linear scale. Wrong and failed tools come last, however fast.
func (c *canvas) bars(trials []Trial) {
	rank := map[Status]int{Overtime: 1, Wrong: 2, Failed: 3}
	trials = slices.SortedStableFunc(slices.Values(trials), func(a, b Trial) int {
		return cmp.Or(cmp.Compare(rank[a.Status], rank[b.Status]), cmp.Compare(a.Wall.Median, b.Wall.Median))
	})
	var longest float64
	for _, t := range trials {
		longest = max(longest, t.Wall.Median)
	}
	for _, t := range trials {
		c.y += rowHeight
		length := 0.0
		if t.Wall.Median > 0 {
			length = max(2, longestBar*t.Wall.Median/longest)
		}
		fill, colour := peerGrey, ink
		weight := ""
		label := t.Time()
		switch {
		case t.Status == Wrong:
			fault, _, _ := strings.Cut(t.Detail, ", ")
			fill, colour = paleRed, wrongRed
			label += ", wrong: " + fault
		case t.Status == Failed:
			colour = wrongRed
		case t.Role == Subject:
			fill, colour = ourColour, ourColour
			weight = `font-weight="700"`
		case !competes(t):
			fill, colour = paleGrey, faintInk
		}
		c.text(barsLeft-10, `text-anchor="end" `+weight, ink, t.Tool)
		fmt.Fprintf(&c.body, `<rect x="%d" y="%d" width="%.1f" height="15" rx="2" fill="%s"/>`+"\n", barsLeft, c.y-12, length, fill)
		c.text(barsLeft+length+8, weight, colour, label)
	}
}

func scenarioChart(s Scenario) string {
	var c canvas
	c.bars(s.Trials)
	return c.svg("Time of each tool")
}

// headlineChart shows the product's main job: sessions from repeated traffic, from the sample with the most of them, and from mixed traffic.
// If the run has none of them, it shows its first scenario.
func headlineChart(run *Run) string {
	measured := slices.DeleteFunc(slices.Clone(run.Scenarios), func(s Scenario) bool { return s.Trials == nil })
	var shown []Scenario
	for _, name := range []string{"real", "split_session", "mixed"} {
		named := slices.DeleteFunc(slices.Clone(measured), func(s Scenario) bool { return s.Name != name })
		if len(named) > 0 {
			shown = append(shown, slices.MaxFunc(named, func(a, b Scenario) int { return cmp.Compare(a.Trials[0].Files, b.Trials[0].Files) }))
		}
	}
	if shown == nil {
		shown = measured[:min(len(measured), 1)]
	}
	var c canvas
	for _, s := range shown {
		c.title(fmt.Sprintf("%s into %s files", s.Input.Name, Count(int64(s.Trials[0].Files))),
			fmt.Sprintf("%s, %s packets", Bytes(s.Input.Bytes), Count(s.Input.Packets)))
		c.bars(s.Trials)
	}
	c.y += titleHeight
	c.text(margin, `font-size="12"`, faintInk, fmt.Sprintf("Wall time on %d cores and %s; shorter is better. The floor only creates and fills the same files.", run.Machine.Cores, run.FileSystem))
	for _, t := range run.Tools {
		if t.Runtime != "" {
			c.y += rowHeight
			c.text(margin, `font-size="12"`, faintInk, fmt.Sprintf("%s ran under %s, not on Windows. The runtime's start is in its time.", t.Name, t.Runtime))
		}
	}
	return c.svg("Time to split a capture into sessions")
}

func soakChart(soak *Soak) string {
	var c canvas
	c.line("Resident memory", soak.Samples, Bytes, func(s Sample) int64 { return s.ResidentBytes })
	c.line("Open descriptors", soak.Samples, Count, func(s Sample) int64 { return int64(s.Descriptors) })
	return c.svg("Memory and descriptors in each second of the soak")
}

// line draws a series on a scale that starts at zero.
func (c *canvas) line(title string, samples []Sample, show func(int64) string, value func(Sample) int64) {
	const height, width = 110, chartWidth - 2*margin
	var peak int64
	for _, s := range samples {
		peak = max(peak, value(s))
	}
	c.title(title, fmt.Sprintf("peak %s in %s samples, one a second", show(peak), Count(int64(len(samples)))))
	c.y += height + 12
	var points strings.Builder
	for i, s := range samples {
		fmt.Fprintf(&points, "%.1f,%.1f ", margin+width*float64(i)/float64(max(len(samples)-1, 1)), float64(c.y)-height*float64(value(s))/float64(max(peak, 1)))
	}
	fmt.Fprintf(&c.body, `<path d="M%d %dh%d" stroke="%s"/><polyline points="%s" fill="none" stroke="%s" stroke-width="1.5"/>`+"\n",
		margin, c.y, width, paleGrey, points.String(), ourColour)
}
