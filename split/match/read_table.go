package match

import (
	"errors"
	"fmt"
	"slices"
	"strings"
)

// A table says how the rows of CSV, or of a log with tabs, are read.
type table struct {
	separator byte
	width     int
	// isUnquoted says that a quote is a character like any other.
	isUnquoted bool
	// headings, with their roles and fields, are nil if the table has none.
	headings []string
	roles    []role
	fields   []fieldName
	// isLog says that each row is an event.
	isLog bool
	// columns hold the indicators. They are nil until a heading or a row has shown which do.
	columns []int
	// isGeneral says that they hold every kind, and typeColumn is the one that says which, or -1.
	isGeneral  bool
	typeColumn int
}

func newTable(headings []string, separator byte) *table {
	t := &table{separator: separator, width: len(headings), headings: slices.Clone(headings)}
	best := hashes
	for _, heading := range headings {
		t.fields = append(t.fields, fieldsByKey[fieldKey(heading)])
		t.roles = append(t.roles, roleOf(heading))
		best = max(best, t.roles[len(t.roles)-1])
	}
	for i, role := range t.roles {
		if role == best {
			t.columns = append(t.columns, i)
		}
	}
	t.isGeneral = best == generalIndicators
	t.typeColumn = slices.Index(t.roles, typeOfIndicator)
	t.isLog = t.hasField(sourceAddress) && t.hasField(destinationAddress) || t.hasField(communityID)
	return t
}

func (t *table) hasField(f field) bool {
	return slices.ContainsFunc(t.fields, func(name fieldName) bool { return name.rank > 0 && name.field == f })
}

// knownHeading returns the table that some cells head, or nil unless they say where its indicators or events are.
func knownHeading(cells []string, separator byte) *table {
	t := newTable(cells, separator)
	for i, cell := range cells {
		// A dotted heading looks like a name.
		isHeading := t.fields[i].rank > 0 || strings.HasPrefix(strings.ToLower(cell), "meta.")
		if !t.isLog && !isHeading && isIndicator(cell) {
			return nil
		}
	}
	if !t.isLog && t.columns == nil {
		return nil
	}
	return t
}

// mayEndAt cheaply rules out most rows as the heading of another table.
func (t *table) mayEndAt(cells []string) bool {
	if len(t.columns) == 0 || t.isLog {
		return !slices.ContainsFunc(cells, func(cell string) bool { return cell != "" && isNumber(cell[:1]) })
	}
	cell := cellAt(cells, t.columns[0])
	return !strings.ContainsAny(cell, ".:") && (len(cells) != t.width || roleOf(cell) != unknownRole)
}

// addRow adds the event or the indicators of a row.
func (r *listReader) addRow(t *table, cells []string) error {
	if t.isLog {
		var fields eventFields
		for i, cell := range cells[:min(len(cells), t.width)] {
			fields.set(t.fields[i], cell)
		}
		return r.addSensorEvent(&fields)
	}
	if err := t.settleColumns(cells); err != nil {
		return err
	}
	for _, column := range t.columns {
		cell := cellAt(cells, column)
		if isUnset(cell) && t.headings != nil {
			continue
		}
		if err := r.addTyped(withoutComment(cell), cellAt(cells, t.typeColumn)); err != nil {
			return err
		}
	}
	return nil
}

func cellAt(cells []string, column int) string {
	if column < 0 || column >= len(cells) {
		return ""
	}
	return cells[column]
}

// settleColumns lets the first row show where the indicators are, if no heading has.
// Where several columns may hold them, it does not guess.
func (t *table) settleColumns(cells []string) error {
	if len(t.columns) > 1 && t.roles[t.columns[0]] == qualifiedIndicators {
		return ambiguousColumns(t.columns, t.headings)
	}
	if t.columns != nil {
		return nil
	}
	var found []int
	for i, cell := range cells {
		if (i >= len(t.roles) || t.roles[i] != remark) && isIndicator(withoutComment(cell)) {
			found = append(found, i)
		}
	}
	switch {
	case len(found) == 0 && t.headings != nil:
		return errors.New(`no column has an indicator, other than those of remarks; head the one to match "indicator"`)
	case len(found) == 0:
		return notAnIndicator(cells[0])
	case len(found) > 1 && found[0] > 0:
		return ambiguousColumns(found, cells)
	}
	t.columns = found[:1]
	return nil
}

func ambiguousColumns(columns []int, cells []string) error {
	a, b := columns[0], columns[1]
	return fmt.Errorf(`the indicators may be in column %d (%s) or in column %d (%s); head the right one "indicator"`, a+1, quote(cells[a]), b+1, quote(cells[b]))
}

// addTyped adds an indicator whose row may give its type.
func (r *listReader) addTyped(value, kind string) error {
	if kind == "" {
		return r.addIndicator(value)
	}
	base := baseType(kind)
	if slices.Contains(misleadingTypes, base) {
		r.passed.Unmatchable++
		return nil
	}
	// MISP joins two values, as in ip-dst|port and domain|ip.
	if first, second, isPair := strings.Cut(value, "|"); isPair && strings.Contains(kind, "|") {
		switch {
		case !isNumber(second):
			return errors.Join(r.addTyped(first, base), r.addTyped(second, base))
		case strings.Contains(first, ":"):
			value = "[" + first + "]:" + second
		default:
			value = first + ":" + second
		}
	}
	err := r.addIndicator(value)
	if err != nil && !slices.Contains(networkTypes, base) {
		r.passed.Unmatchable++
		return nil
	}
	return err
}
