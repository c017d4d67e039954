package report

import (
	"fmt"
	"io"
	"strings"

	"github.com/capsplit/capsplit/index"
	"github.com/capsplit/capsplit/internal/text"
	"github.com/capsplit/capsplit/internal/units"
	"github.com/capsplit/capsplit/pcapio/dissect"
)

// WriteText writes the overview for a person, with a terminal's attributes if styled.
func (o *Overview) WriteText(out io.Writer, styled bool) error {
	p := &page{styled: styled}
	p.WriteString(p.paint(bold, text.Printable(o.Name)) + "\n")
	o.addFacts(p)
	timeline, outOfOrder, _ := o.Summary.Timeline()
	o.addWarnings(p, outOfOrder)
	p.addChart(timeline)
	o.addInterfaces(p)
	p.addShares("Protocols", o.protocols.top(), o.Summary.Bytes)
	p.addShares("Top apps", o.apps.top(), o.Summary.Bytes)
	p.addShares("Top services", o.services.top(), o.Summary.Bytes)
	p.addShares("Top talkers", o.talkers.top(), o.Summary.Bytes)
	p.addShares("Top names", o.names.top(), o.Summary.Bytes)
	_, err := io.WriteString(out, p.String())
	return err
}

func (o *Overview) addFacts(p *page) {
	s := o.Summary
	p.addFact("Format", o.describeFormat())
	packets := units.FormatCount(s.Packets)
	if o.Selected {
		packets += " selected"
	}
	if s.Drops > 0 {
		packets += ", and " + units.FormatCount(s.Drops) + " dropped while capturing"
	}
	p.addFact("Packets", packets)
	if s.Packets == 0 {
		return
	}
	p.addFact("Sessions", units.FormatCount(o.sessions))
	if o.nameCount > 0 {
		names := units.FormatCount(o.nameCount) + " in " + units.Counted(o.named, "session")
		if o.commonDomain != "" {
			names += "; " + units.FormatCount(o.underCommon) + " of the names end in ." + text.Printable(o.commonDomain)
		}
		p.addFact("Names", names)
	}
	traffic := units.FormatBytes(s.Bytes)
	if captured := units.FormatBytes(s.CapturedBytes); captured != traffic {
		traffic += " on the wire, " + captured + " captured"
	}
	rate := averageRate(s)
	if rate.seconds > 0 && !rate.isPartial {
		traffic += ", at " + formatBitRate(rate.bytesPerSecond()) + " on average"
	}
	p.addFact("Traffic", traffic)
	if rate.seconds > 0 && rate.isPartial {
		p.addFact("Rate", formatBitRate(rate.bytesPerSecond())+" over "+formatSeconds(rate.seconds)+", without stray times and long gaps")
	}
	tunnelled, _ := s.Tunnelled()
	p.addTunnelled(tunnelled, s.Bytes)
	p.addFact("First", formatTime(s.First))
	p.addFact("Last", formatTime(s.Last)+", "+formatSeconds(o.seconds())+" later")
}

func (p *page) addTunnelled(tunnelled index.TunnelTraffic, totalBytes uint64) {
	all, hidden := tunnelled.All, tunnelled.Hidden
	if all.Packets == 0 {
		return
	}
	p.addFact("Tunnels", fmt.Sprintf("%s, %s, %.0f%% of the traffic", units.Counted(all.Packets, "packet"), units.FormatBytes(all.Bytes), 100*fraction(all.Bytes, totalBytes)))
	switch {
	case hidden == all:
		p.addFact("", "--tunnel inner shows the sessions inside")
	case hidden.Packets > 0:
		p.addFact("", "--tunnel inner shows the sessions inside "+units.FormatCount(hidden.Packets)+" of those packets")
	}
}

func fraction(part, total uint64) float64 { return min(1, float64(part)/float64(max(total, 1))) }

func (o *Overview) describeUnanswered() string {
	var counts []string
	for _, kind := range []struct {
		noun  string
		count uint64
	}{
		{"TCP connection", o.unanswered[dissect.TCP]},
		{"UDP session", o.unanswered[dissect.UDP]},
		{"ping session", o.unanswered[dissect.ICMP] + o.unanswered[dissect.ICMPv6]},
	} {
		if kind.count > 0 {
			counts = append(counts, units.Counted(kind.count, kind.noun))
		}
	}
	return strings.Join(counts, ", ")
}

func (o *Overview) addWarnings(p *page, outOfOrder uint64) {
	if len(o.unanswered) > 0 {
		p.addFact("No reply", o.describeUnanswered())
	}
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

// shortenName keeps the end of a long name, which says the most.
func shortenName(name string) string {
	const maxWidth = 60
	if runes := []rune(name); len(runes) > maxWidth {
		return "…" + string(runes[len(runes)-maxWidth+1:])
	}
	return name
}

func (p *page) addShares(title string, shares []share, totalBytes uint64) {
	const barWidth = 9
	rows := [][]string{{title, "sessions", "packets", "bytes", "share"}}
	bars := []string{""}
	for _, s := range shares {
		part := fraction(s.Bytes, totalBytes)
		rows = append(rows, []string{"  " + shortenName(text.Printable(s.name)), units.FormatCount(s.sessions), units.FormatCount(s.Packets), units.FormatBytes(s.Bytes), fmt.Sprintf("%.0f%%", 100*part)})
		bars = append(bars, strings.Repeat("━", int(part*barWidth+0.5)))
	}
	p.addTable(rows, bars)
}
