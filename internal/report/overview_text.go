package report

import (
	"fmt"
	"io"
	"strings"
	"unicode/utf8"

	"github.com/capsplit/capsplit/internal/text"
	"github.com/capsplit/capsplit/internal/units"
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

// WriteText writes the overview for a person, with a terminal's attributes if styled.
func (o *Overview) WriteText(out io.Writer, styled bool) error {
	p := &page{styled: styled}
	p.WriteString(p.paint(bold, text.Printable(o.Name)) + "\n")
	o.addFacts(p)
	timeline, outOfOrder, _ := o.Summary.Timeline()
	o.addFaults(p, outOfOrder)
	p.addChart(timeline)
	o.addInterfaces(p)
	p.addShares("Protocols", o.protocols, o.Summary.Bytes)
	p.addShares("Top services", o.services, o.Summary.Bytes)
	p.addShares("Top talkers", o.talkers, o.Summary.Bytes)
	p.addShares("Top names", o.names, o.Summary.Bytes)
	_, err := io.WriteString(out, p.String())
	return err
}

func (p *page) addFact(name, value string) {
	fmt.Fprintf(p, "  %s  %s\n", p.paint(faint, fmt.Sprintf("%-8s", name)), value)
}

func (o *Overview) addFacts(p *page) {
	s, fact := o.Summary, p.addFact
	fact("Format", o.describeFormat())
	packets := units.FormatCount(s.Packets)
	if o.Selected {
		packets += " selected"
	}
	if s.Drops > 0 {
		packets += ", and " + units.FormatCount(s.Drops) + " dropped while capturing"
	}
	fact("Packets", packets)
	if s.Packets == 0 {
		return
	}
	fact("Sessions", units.FormatCount(o.sessions))
	if o.nameCount > 0 {
		names := units.FormatCount(o.nameCount) + " in " + units.Counted(o.named, "session")
		if o.commonDomain != "" {
			names += "; " + units.FormatCount(o.underCommon) + " of the names end in ." + text.Printable(o.commonDomain)
		}
		fact("Names", names)
	}
	traffic := units.FormatBytes(s.Bytes)
	if captured := units.FormatBytes(s.CapturedBytes); captured != traffic {
		traffic += " on the wire, " + captured + " captured"
	}
	if seconds := o.seconds(); seconds > 0 {
		traffic += ", at " + bitRate(float64(s.Bytes)/seconds) + " on average"
	}
	fact("Traffic", traffic)
	fact("First", string(appendTime(nil, s.First)))
	fact("Last", string(appendTime(nil, s.Last))+", "+duration(o.seconds())+" later")
}

func (o *Overview) addFaults(p *page, outOfOrder uint64) {
	if outOfOrder > 0 {
		p.addFact("Order", units.Counted(outOfOrder, "packet")+" out of time order; --reorder sorts them")
	}
	if o.Duplicates != nil && *o.Duplicates > 0 {
		p.addFact("Repeats", units.Counted(*o.Duplicates, "duplicate packet")+"; --dedup drops them")
	}
	if o.Damage != "" {
		p.addFact("Damage", text.Printable(o.Damage))
	}
	for _, remark := range o.Remarks {
		p.addFact("Archive", remark)
	}
}

func (o *Overview) describeFormat() string {
	description := o.format()
	if sections := o.Summary.SectionCount; sections > 1 {
		description += " of " + units.FormatCount(sections) + " sections"
	}
	switch {
	case o.Archive:
		description += " in an archive"
	case o.Compression != "":
		description += " in " + o.Compression
	}
	if o.Size >= 0 {
		description += ", " + units.FormatBytes(uint64(o.Size))
	}
	if o.Indexed {
		description += ", indexed"
	}
	return description
}

func (o *Overview) addInterfaces(p *page) {
	const maxShown = 16
	s := o.Summary
	shown := s.Interfaces[:min(maxShown, len(s.Interfaces))]
	rows := [][]string{{"Interfaces", "snap length", "packets", "drops"}}
	for _, i := range shown {
		name := linkName(i.LinkType)
		if i.Name() != "" {
			name = text.Printable(i.Name()) + ", " + name
		}
		rows = append(rows, []string{fmt.Sprintf("  %d  %s", i.Index, name), units.FormatCount(uint64(i.SnapLength)), units.FormatCount(i.Packets), units.FormatCount(i.Drops)})
	}
	p.addTable(rows, nil)
	if more := s.InterfaceCount - uint64(len(shown)); more > 0 {
		fmt.Fprintf(p, "  and %s more\n", units.FormatCount(more))
	}
}

// nameEnd keeps the end of a long name, which says the most.
func nameEnd(name string) string {
	const maxWidth = 60
	if runes := []rune(name); len(runes) > maxWidth {
		return "…" + string(runes[len(runes)-maxWidth+1:])
	}
	return name
}

func (p *page) addShares(title string, shares []share, totalBytes uint64) {
	const barWidth = 9
	rows, bars := [][]string{{title, "sessions", "packets", "bytes", "share"}}, []string{""}
	for _, s := range shares {
		part := min(1, float64(s.Bytes)/float64(max(totalBytes, 1)))
		rows = append(rows, []string{"  " + nameEnd(text.Printable(s.name)), units.FormatCount(s.sessions), units.FormatCount(s.Packets), units.FormatBytes(s.Bytes), fmt.Sprintf("%.0f%%", 100*part)})
		bars = append(bars, strings.Repeat("━", int(part*barWidth+0.5)))
	}
	p.addTable(rows, bars)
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
