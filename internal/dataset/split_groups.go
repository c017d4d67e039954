package dataset

import (
	"cmp"
	"context"
	"encoding/csv"
	"fmt"
	"slices"
	"strings"

	"github.com/cespare/xxhash/v2"
)

// groups has for each kept row the first row of its group. After a join it may have
// only an earlier one, and first leads on from there, as in any union-find.
type groups []uint32

func (g groups) first(row uint32) uint32 {
	for g[row] != row {
		g[row] = g[g[row]]
		row = g[row]
	}
	return row
}

// join makes one group of those of two rows.
func (g groups) join(one, other uint32) {
	one, other = g.first(one), g.first(other)
	g[max(one, other)] = min(one, other)
}

// amongKept gives a new first row to each group whose own has been left out since.
func (b *Builder) amongKept(g groups) groups {
	for row := range b.kept {
		first := g[row]
		if !b.record(int(first)).outcome.isKept() {
			if g[first] == first {
				g[first] = uint32(row)
			}
			g[row] = g[first]
		}
	}
	return g
}

// firstRows has the first row with each value. It keeps only the values' hashes: two
// groups that are taken for one merely stay in one split.
type firstRows map[uint64]uint32

func (f firstRows) of(hash uint64, row int) uint32 {
	first, known := f[hash]
	if !known {
		first = uint32(row)
		f[hash] = first
	}
	return first
}

// traits are what a split needs to know of the kept rows. They come from the table,
// so that a join finds the same as one run.
type traits struct {
	// sessions go by protocol, addresses and ports, whatever the input.
	sessions, servers, units groups
	spans                    []span
}

func (b *Builder) readTraits(ctx context.Context) (t traits, err error) {
	table := csv.NewReader(b.readTable())
	heading, err := table.Read()
	if err != nil {
		return t, err
	}
	table.ReuseRecord = true
	unitColumn, hasOwnUnits := map[Unit]int{byClient: clientColumn, byServer: serverColumn, byInput: slices.Index(heading, "input")}[b.options.SplitBy]
	t = traits{sessions: make(groups, b.rows), servers: make(groups, b.rows), spans: make([]span, b.rows)}
	t.units = t.sessions
	if hasOwnUnits {
		t.units = make(groups, b.rows)
	}
	sessions, servers, units := firstRows{}, firstRows{}, firstRows{}
	for row := range b.rows {
		r := b.record(row)
		if !r.outcome.hasLine() {
			continue
		}
		cells, err := table.Read()
		err = cmp.Or(err, ctx.Err())
		if err != nil {
			return t, err
		}
		if !r.outcome.isKept() {
			continue
		}
		t.sessions[row] = sessions.of(hashSession(cells), row)
		t.servers[row] = servers.of(xxhash.Sum64String(cells[serverColumn]), row)
		if hasOwnUnits {
			t.units[row] = units.of(xxhash.Sum64String(cells[unitColumn]), row)
		}
		t.spans[row], err = parseSpan(cells)
		if err != nil && b.options.SplitBy == ByTime {
			return t, fmt.Errorf("--split-by time cannot order a row from %q to %q; split by another unit", cells[firstColumn], cells[lastColumn])
		}
	}
	return t, nil
}

// hashSession gives the same for all parts of a session, for both its directions, and
// for its pieces in other inputs, where the client may have been taken for the server.
func hashSession(cells []string) uint64 {
	protocol := cells[protocolColumn]
	hashEnd := func(address, port string) uint64 {
		if strings.HasPrefix(protocol, "ICMP") { // its types stand for ports, and differ by direction
			port = ""
		}
		return xxhash.Sum64String(protocol + " " + address + " " + port)
	}
	return hashEnd(cells[clientColumn], cells[clientPortColumn]) + hashEnd(cells[serverColumn], cells[serverPortColumn])
}
