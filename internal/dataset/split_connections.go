package dataset

import (
	"cmp"
	"slices"
	"strings"
	"time"
)

// A span is when a row's packets came, in microseconds, and whether TCP opened or closed among them.
type span struct {
	first, last   int64
	opens, closes bool
}

// parseSpan returns the zero span with an error, which findConnections takes for the rest of a connection.
func parseSpan(cells []string) (span, error) {
	first, firstErr := time.Parse(time.RFC3339Nano, cells[firstColumn])
	last, lastErr := time.Parse(time.RFC3339Nano, cells[lastColumn])
	if err := cmp.Or(firstErr, lastErr); err != nil {
		return span{}, err
	}
	flags := cells[flagsColumn]
	return span{first.UnixMicro(), last.UnixMicro(), strings.Contains(flags, "S"), strings.ContainsAny(flags, "FR")}, nil
}

// longestHandshake is about how long a SYN or its answer is sent again, in microseconds.
const longestHandshake = int64(2 * time.Minute / time.Microsecond)

// follows reports whether a row begins another TCP connection than the one so far.
func (s span) follows(earlier span) bool {
	return s.opens && s.first > earlier.last && (earlier.closes || s.first-earlier.last > longestHandshake)
}

func (s *splitter) inOrderOfTime() (order []uint32) {
	for row := range s.kept {
		order = append(order, uint32(row))
	}
	slices.SortFunc(order, func(a, b uint32) int {
		return cmp.Or(cmp.Compare(s.spans[a].first, s.spans[b].first), cmp.Compare(a, b))
	})
	return order
}

// findConnections divides the sessions where a new handshake reuses their ports. Such rows
// stay together where that costs nothing, but none is left out for it: a flood uses each
// port many times, and would have no late rows left.
func (s *splitter) findConnections(order []uint32) {
	type connection struct {
		span
		firstRow uint32
		exists   bool
	}
	latest := make([]connection, s.rows)
	s.connections = make(groups, s.rows)
	for _, row := range order {
		c, own := &latest[s.sessions[row]], s.spans[row]
		if !c.exists || own.follows(c.span) {
			*c = connection{own, row, true}
		}
		c.last, c.closes = max(c.last, own.last), c.closes || own.closes
		s.connections[row] = c.firstRow
	}
}
