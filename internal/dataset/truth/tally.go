package truth

import (
	"context"
	"fmt"
	"math/bits"
	"time"

	"github.com/capsplit/capsplit/internal/notice"
	"github.com/capsplit/capsplit/internal/units"
)

// A Tally says which rows of some truth files have met a session. A flow meets each
// session that it coincides with, and a rule each that it is the first to fit, in either direction.
type Tally struct {
	// Digest is the same for the same files and options.
	Digest string `json:"digest"`
	// Rows does not count those that were passed over.
	Rows uint64 `json:"rows"`
	Met  RowSet `json:"met"`
}

// A RowSet has a bit for each row.
type RowSet []byte

func (s RowSet) add(number uint32)      { s[number/8] |= 1 << (number % 8) }
func (s RowSet) has(number uint32) bool { return s[number/8]&(1<<(number%8)) != 0 }

// Unmet counts the rows that have met no session.
func (t *Tally) Unmet() uint64 {
	var met uint64
	for _, b := range t.Met {
		met += uint64(bits.OnesCount8(b))
	}
	return t.Rows - min(met, t.Rows)
}

// Merge adds the rows that have met the sessions of another run. It reports false if that had other rows.
func (t *Tally) Merge(other *Tally) bool {
	if t.Digest != other.Digest || len(t.Met) != len(other.Met) {
		return false
	}
	for i, b := range other.Met {
		t.Met[i] |= b
	}
	return true
}

// Tally returns the rows that have met a session so far.
func (t *Table) Tally() *Tally {
	for _, rows := range t.trees() {
		rows.eachCopy(rows.root, func(duplicate, original *row) {
			if t.tally.Met.has(original.number) {
				t.tally.Met.add(duplicate.number)
			}
		})
	}
	return &t.tally
}

func (t *Table) trees() [3]*tree { return [...]*tree{&t.rules, &t.flows, &t.partialFlows} }

// A fileSummary is what is kept of a file for the remarks at the end.
type fileSummary struct {
	name string
	// Its rows have the numbers from start to before end.
	start, end uint32
	times      timeSpan
}

func (f *fileSummary) hasMet(met RowSet) bool {
	for number := f.start; number < f.end; number++ {
		if met.has(number) {
			return true
		}
	}
	return false
}

// Remark tells of labels and files that no session has used, as when a zone is wrong.
func (t *Table) Remark(ctx context.Context) {
	if t.sessions == 0 {
		return
	}
	tally := t.Tally()
	tell := notice.Note
	if tally.Unmet() == tally.Rows {
		tell = notice.Warn
	}
	for _, file := range t.files {
		if !file.hasMet(tally.Met) {
			tell(ctx, fmt.Sprintf("%s labels none of the %s; %s", file.name, units.Counted(t.sessions, "session"), t.hint(&file.times)))
		}
	}
	var unused []string
	for number, label := range t.labels {
		if label != "" && !t.given[number] {
			unused = append(unused, label)
		}
	}
	if unused != nil && tally.Unmet() < tally.Rows {
		notice.Note(ctx, "no session has the label "+units.ListSome(unused))
	}
}

// hint says why a file may have met no session.
func (t *Table) hint(times *timeSpan) string {
	if !times.exists {
		return "check its addresses and ports"
	}
	spell := func(when int64) string { return time.Unix(0, when).UTC().Format(time.DateTime) }
	hint := fmt.Sprintf("in UTC, its times go from %s to %s, and the sessions begin from %s to %s",
		spell(times.earliest), spell(times.latest), spell(t.earliest), spell(t.latest))
	if !times.hasExactTime {
		hint += "; all its times are whole thousands of seconds, so a spreadsheet may have rounded them"
	}
	return hint
}
