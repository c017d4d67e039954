package truth

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/capsplit/capsplit/internal/text"
	"github.com/capsplit/capsplit/internal/units"
)

// Options say what truth files do not say themselves.
type Options struct {
	// Columns name the columns whose headings are not the usual ones.
	Columns []Column
	// Zone is that of times which name none.
	Zone *time.Location
	// Dates is the order of day and month, if the user knows it.
	Dates DateOrder
	// PMBefore makes the hours below it those of the afternoon, unless they say AM.
	PMBefore int
}

// A Column is a heading, and the meaning that the user has given it.
type Column struct {
	field   field
	heading string
}

func (c Column) isHeaded(plainHeading string) bool {
	return text.PlainHeading(c.heading) == plainHeading
}

// MapColumn adds a column that is spelled as in src=Attacker.
func (o *Options) MapColumn(spelling string) error {
	name, heading, _ := strings.Cut(spelling, "=")
	if text.PlainHeading(heading) == "" {
		return fmt.Errorf("%q names no column; write one like src=Attacker", spelling)
	}
	chosen, err := units.Choose(strings.TrimSpace(name), "label", "src", "dst", "sport", "dport", "proto", "start", "end", "timestamp", "duration", "ignore")
	if err != nil {
		return err
	}
	fields := [...]field{labelField, srcField, dstField, srcPortField, dstPortField, protocolField, startField, endField, timestampField, durationField, ignoredField}
	added := Column{fields[chosen], strings.TrimSpace(heading)}
	if slices.ContainsFunc(o.Columns, func(c Column) bool { return c.isHeaded(text.PlainHeading(heading)) && c.field != added.field }) {
		return fmt.Errorf("the column %q has two meanings; give it one", added.heading)
	}
	if label, ok := o.labelHeading(); ok && added.field == labelField && !added.isHeaded(text.PlainHeading(label)) {
		return fmt.Errorf("both %q and %q are named as the column of the labels; name one", label, added.heading)
	}
	o.Columns = append(o.Columns, added)
	return nil
}

// labelHeading returns the heading of the labels, and whether the user has named it.
func (o *Options) labelHeading() (heading string, isNamed bool) {
	for _, c := range o.Columns {
		if c.field == labelField {
			return c.heading, true
		}
	}
	return "label", false
}
