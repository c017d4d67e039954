package truth

import (
	"fmt"
	"net/netip"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/capsplit/capsplit/internal/text"
	"github.com/capsplit/capsplit/internal/units"
	"github.com/capsplit/capsplit/split/filter"
)

// A watch looks at the columns that are not read. If one holds a condition, the rows
// would fit more sessions than their author meant, so the file is refused.
type watch struct {
	header *header
	// columns may not hold an address.
	columns  []int
	suspects []suspect
}

// A suspect is a column that is taken for a condition unless one of its cells shows otherwise.
type suspect struct {
	index int
	*content
	// example is its first filled cell.
	example string
}

// A content is a condition that a column may hold.
type content struct {
	name string
	// fields are what --label-map could make of it.
	fields string
	// isMissing reports whether a file has no other column for it.
	isMissing func(h *header) bool
	// heading, if set, must match the column's.
	heading func(plain string) bool
	holds   func(cell string) bool
}

func contents() []content {
	// These are a time of day, and seconds since 1970 from 2001 to 2033 or thousandths of them.
	clockOrEpoch := regexp.MustCompile(`^(?:\d\d?:\d\d\b[\d:.,]*\s*\pL*|1\d{9}(?:\d{3})*(?:[.,]\d+)?|1[.,]\d+[eE]\+(?:09|12))$`)
	dates := units.TimeParser{Zone: time.UTC, MonthAndDay: func(units.NumericDate) (int, int, error) { return 1, 1, nil }}
	return []content{
		{
			name: "times", fields: "start, end or timestamp",
			isMissing: func(h *header) bool { return !h.hasStart() || !h.hasEnd() && !h.has(durationField) },
			holds: func(cell string) bool {
				_, err := dates.Parse(cell)
				return clockOrEpoch.MatchString(cell) || err == nil && strings.ContainsAny(cell, "-/: ")
			},
		},
		{
			name: "durations", fields: "duration, if they are seconds,", heading: regexp.MustCompile(`dur|elapsed|^(?:seconds|minutes|hours)$`).MatchString,
			isMissing: func(h *header) bool { return h.hasStart() && !h.hasEnd() && !h.has(durationField) },
			holds:     func(cell string) bool { return '0' <= cell[0] && cell[0] <= '9' },
		},
		{
			name: "ports", fields: "sport or dport", heading: namesPorts,
			isMissing: func(h *header) bool { return !h.has(srcPortField) || !h.has(dstPortField) },
			holds:     func(cell string) bool { return '0' <= cell[0] && cell[0] <= '9' },
		},
		{
			name: "protocols", fields: "proto",
			isMissing: func(h *header) bool { return !h.has(protocolField) },
			holds:     regexp.MustCompile(`^(?i:tcp|udp|icmp)$`).MatchString,
		},
		{
			name: "protocols", fields: "proto", heading: regexp.MustCompile(`^(?:ip|l4)proto|^proto(?:col)?(?:n|id)|^transport`).MatchString,
			isMissing: func(h *header) bool { return !h.has(protocolField) },
			holds:     func(cell string) bool { _, ok := parseWhole(cell, 8); return ok },
		},
	}
}

func namesPorts(heading string) bool {
	heading = strings.NewReplacer("report", "", "support", "", "transport", "", "export", "", "importan", "", "portion", "").Replace(heading)
	return strings.Contains(heading, "port") || slices.Contains([]string{"sp", "dp", "spt", "dpt"}, heading)
}

func newWatch(h *header) *watch {
	w := &watch{header: h, columns: slices.DeleteFunc(h.unused(), func(index int) bool { return slices.Contains(h.ignored, index) })}
	for _, c := range contents() {
		for _, index := range w.columns {
			if c.isMissing(h) && (c.heading == nil || c.heading(text.PlainHeading(h.cells[index]))) {
				w.suspects = append(w.suspects, suspect{index: index, content: &c})
			}
		}
	}
	return w
}

// look takes the cells of a row.
func (w *watch) look(cells []string) error {
	for _, index := range w.columns {
		if index < len(cells) && holdsAddresses(cells[index]) {
			return w.refusal(index, "addresses", cells[index], "src or dst")
		}
	}
	remaining := w.suspects[:0]
	for _, s := range w.suspects {
		if cell := cellAt(cells, s.index); !isAny(cell) {
			if !s.holds(cell) {
				continue
			}
			if s.example == "" {
				s.example = cell
			}
		}
		remaining = append(remaining, s)
	}
	w.suspects = remaining
	return nil
}

// check is called after the last row.
func (w *watch) check() error {
	for _, s := range w.suspects {
		if s.example != "" {
			return w.refusal(s.index, s.name, s.example, s.fields)
		}
	}
	return nil
}

func (w *watch) refusal(index int, name, example, fields string) error {
	heading := strings.TrimSpace(w.header.cells[index])
	if text.PlainHeading(heading) == "" {
		return fmt.Errorf("column %d holds %s, such as %.60q, but has no heading; head it %s or remove it", index+1, name, example, fields)
	}
	first := strings.FieldsFunc(fields, func(r rune) bool { return r == ',' || r == ' ' })[0]
	return fmt.Errorf("the column %q holds %s, such as %.60q, but would not be used; name it as %s with --label-map %q, or give --label-map %q",
		heading, name, example, fields, first+"="+heading, "ignore="+heading)
}

// holdsAddresses reports whether a cell is a list of addresses, networks or addresses with ports.
func holdsAddresses(cell string) bool {
	const shortest = len("1.1.1.1")
	if len(cell) < shortest || strings.Count(cell, ".") < 3 && strings.Count(cell, ":") < 2 {
		return false
	}
	words := strings.FieldsFunc(cell, func(r rune) bool { return text.IsBlank(r) || strings.ContainsRune(",;|->", r) })
	return !slices.ContainsFunc(words, func(word string) bool {
		_, isNetwork := filter.ParseNetwork(word)
		_, err := netip.ParseAddrPort(word)
		return !isNetwork && err != nil
	})
}
