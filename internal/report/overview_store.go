package report

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/capsplit/capsplit/archive/store"
	"github.com/capsplit/capsplit/internal/text"
	"github.com/capsplit/capsplit/internal/units"
)

// A StoreOverview describes a store as a whole.
type StoreOverview struct {
	Name string
	*store.Coverage
}

// WriteText writes the overview for a person, with a terminal's attributes if styled.
func (o *StoreOverview) WriteText(out io.Writer, styled bool) error {
	const secondsOfDay = 24 * 60 * 60
	p := &page{styled: styled}
	p.WriteString(p.paint(bold, text.Printable(o.Name)) + "\n")
	p.addFact("Store", o.describeArchives())
	packets := units.FormatCount(o.Packets)
	if o.Strays > 0 {
		packets += ", of which " + units.FormatCount(o.Strays) + " with a stray time"
	}
	p.addFact("Packets", packets)
	if o.Packets > 0 {
		p.addFact("Traffic", units.FormatBytes(o.Bytes)+" on the wire")
		p.addTunnelled(o.Tunnelled, o.Bytes)
		p.addFact("First", formatTime(o.Span.From))
		p.addFact("Last", formatTime(o.Span.To))
		p.addFact("Span", formatSeconds(o.Span.Seconds()))
	}
	if o.Growth() > 0 {
		p.addFact("Rate", formatBitRate(float64(o.Bytes)/o.Covered())+", which takes "+units.FormatBytes(uint64(min(o.Growth()*secondsOfDay, 1<<62)))+" a day on the disk")
	}
	p.addFact("Budget", o.describeBudget())
	o.addGaps(p)
	_, err := io.WriteString(out, p.String())
	return err
}

func (o *StoreOverview) describeArchives() string {
	description := units.Counted(o.Archives, "archive") + ", " + units.FormatBytes(uint64(o.Size))
	switch {
	case o.Recording:
		description += ", being recorded"
	case o.Unfinished > 0:
		description += "; " + units.FormatCount(o.Unfinished) + " left unfinished"
	}
	return description
}

func (o *StoreOverview) describeBudget() string {
	var limits []string
	if o.Keep.Bytes > 0 {
		limits = append(limits, units.FormatBytes(uint64(o.Keep.Bytes)))
	}
	if o.Keep.Time > 0 {
		limits = append(limits, formatSeconds(o.Keep.Time.Seconds()))
	}
	switch description := strings.Join(limits, " or "); {
	case len(limits) == 0:
		return "none is known; without --keep, nothing is deleted"
	case o.Keep.Bytes > 0 && o.Growth() > 0:
		return fmt.Sprintf("%s, which lasts %s at this rate; %.0f%% is used", description, formatSeconds(o.Lasts()), 100*float64(o.Size)/float64(o.Keep.Bytes))
	default:
		return description
	}
}

// addGaps shows the longest ones, in order of time.
func (o *StoreOverview) addGaps(p *page) {
	const maxShown = 10
	if len(o.Gaps) == 0 {
		p.addFact("Gaps", "none")
		return
	}
	shown := slices.SortedStableFunc(slices.Values(o.Gaps), func(a, b store.Period) int { return cmp.Compare(b.Seconds(), a.Seconds()) })
	summary := units.FormatCount(uint64(len(o.Gaps))) + ", " + formatSeconds(o.Span.Seconds()-o.Covered()) + " in all"
	if len(shown) > maxShown {
		shown = shown[:maxShown]
		summary += "; the longest are"
	}
	p.addFact("Gaps", summary)
	slices.SortFunc(shown, func(a, b store.Period) int { return a.From.Compare(b.From) })
	for _, gap := range shown {
		p.addFact("", formatSeconds(gap.Seconds())+" from "+formatTime(gap.From))
	}
}

// Scripts read the JSON names below, so they must not change.

type storeJSON struct {
	File          jsonText      `json:"file"`
	FileBytes     int64         `json:"file_bytes"`
	Store         bool          `json:"store"`
	Archives      uint64        `json:"archives"`
	Unfinished    uint64        `json:"archives_unfinished"`
	Recording     bool          `json:"recording"`
	Packets       uint64        `json:"packets"`
	Strays        uint64        `json:"packets_stray"`
	Bytes         uint64        `json:"bytes"`
	CapturedBytes uint64        `json:"captured_bytes"`
	First         *jsonTime     `json:"first"`
	Last          *jsonTime     `json:"last"`
	Seconds       float64       `json:"duration_seconds"`
	Growth        *float64      `json:"file_bytes_per_second"`
	KeepBytes     *int64        `json:"keep_bytes"`
	KeepSeconds   *float64      `json:"keep_seconds"`
	Lasts         *float64      `json:"budget_seconds"`
	Gaps          []gapJSON     `json:"gaps"`
	Tunnelled     tunnelledJSON `json:"tunnelled"`
}

type gapJSON struct {
	From    jsonTime `json:"from"`
	To      jsonTime `json:"to"`
	Seconds float64  `json:"seconds"`
}

// unlessZero returns nil for 0, which JSON then shows as null.
func unlessZero[T int64 | float64](value T) *T {
	if value == 0 {
		return nil
	}
	return &value
}

// WriteJSON writes the overview as one object on one line.
func (o *StoreOverview) WriteJSON(out io.Writer) error {
	object := storeJSON{
		File: jsonText(o.Name), FileBytes: o.Size, Store: true, Archives: o.Archives, Unfinished: o.Unfinished, Recording: o.Recording,
		Packets: o.Packets, Strays: o.Strays, Bytes: o.Bytes, CapturedBytes: o.CapturedBytes, Seconds: o.Span.Seconds(),
		Growth: unlessZero(o.Growth()), KeepBytes: unlessZero(o.Keep.Bytes), KeepSeconds: unlessZero(o.Keep.Time.Seconds()), Lasts: unlessZero(o.Lasts()),
		Gaps: []gapJSON{}, Tunnelled: newTunnelledJSON(o.Tunnelled),
	}
	if o.Packets > 0 {
		object.First, object.Last = (*jsonTime)(&o.Span.From), (*jsonTime)(&o.Span.To)
	}
	for _, gap := range o.Gaps {
		object.Gaps = append(object.Gaps, gapJSON{jsonTime(gap.From), jsonTime(gap.To), gap.Seconds()})
	}
	return json.NewEncoder(out).Encode(object)
}
