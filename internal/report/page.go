package report

import (
	"fmt"
	"strings"
	"unicode/utf8"
)

// A page is an overview being laid out. It fits 80 columns unless names are long.
type page struct {
	strings.Builder
	styled bool
}

// The terminal's own attributes, which suit any colour scheme.
const (
	bold   = "1"
	faint  = "2"
	accent = "36"
)

func (p *page) paint(attribute, s string) string {
	if !p.styled || s == "" {
		return s
	}
	return "\x1b[" + attribute + "m" + s + "\x1b[0m"
}

func (p *page) addFact(name, value string) {
	fmt.Fprintf(p, "  %s  %s\n", p.paint(faint, fmt.Sprintf("%-8s", name)), value)
}

// addTable lays out a heading and its rows, if there are any. The first column
// is text and the others are numbers. Each row may end in a bar.
func (p *page) addTable(rows [][]string, bars []string) {
	if len(rows) == 1 {
		return
	}
	widths := []int{27, 11, 9, 10, 5}
	for _, row := range rows {
		for i, cell := range row {
			widths[i] = max(widths[i], utf8.RuneCountInString(cell))
		}
	}
	p.WriteString("\n")
	for n, row := range rows {
		name, numbers := fmt.Sprintf("%-*s", widths[0], row[0]), ""
		for i := 1; i < len(row); i++ {
			numbers += fmt.Sprintf("  %*s", widths[i], row[i])
		}
		if n == 0 {
			name, numbers = p.paint(bold, name), p.paint(faint, numbers)
		}
		if n < len(bars) && bars[n] != "" {
			numbers += " " + p.paint(accent, bars[n])
		}
		p.WriteString(name + numbers + "\n")
	}
}
