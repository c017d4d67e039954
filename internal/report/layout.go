package report

import (
	"fmt"
	"net/netip"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/capsplit/capsplit/pcapio/dissect"
	"github.com/capsplit/capsplit/split/session"
)

// A Shape says what rows are about, which decides their usual columns.
type Shape struct {
	Format Format
	// Files is set for a manifest, and Arrays if those files are arrays.
	Files, Arrays bool
	// Labels offers the column label to rows that are not those of arrays.
	Labels bool
	// These say that rows come from several inputs, that sessions are cut into
	// parts, and that rows are of other buckets than sessions.
	Inputs, Parts, Buckets bool
}

// A Layout is a format and the columns to write in it.
type Layout struct {
	format  Format
	columns []column
}

// NewLayout reads a choice of columns: "a,b" for just those, "+a,b" for those
// after the usual ones, or nothing. The name "stats" stands for all Statistics.
func NewLayout(shape Shape, choice string) (Layout, error) {
	choice, adds := strings.CutPrefix(strings.TrimSpace(choice), "+")
	l := Layout{format: shape.Format}
	if adds || choice == "" {
		l.columns = shape.usual()
	}
	if !adds && choice == "" {
		return l, nil
	}
	for name := range strings.SplitSeq(choice, ",") {
		found, err := shape.lookUp(strings.TrimPrefix(strings.TrimSpace(name), "+"))
		if err != nil {
			return l, err
		}
		for _, c := range found {
			if !slices.ContainsFunc(l.columns, func(had column) bool { return had.name == c.name }) {
				l.columns = append(l.columns, c)
			}
		}
	}
	return l, nil
}

// Needs returns what the rows must hold for these columns.
func (l Layout) Needs() (needs Needs) {
	for _, c := range l.columns {
		needs |= c.needs
	}
	return needs
}

// usual adds nothing to the frozen columns of CSV, except where rows could not be told apart without.
func (s Shape) usual() []column {
	columns, other := append(usualColumns(), s.outputColumns()...), otherColumns()
	input, part, bucket := other[0], other[1], other[2]
	if s.Format == Table {
		columns = append(tableColumns(), s.outputColumns()...)
	}
	switch {
	case !s.Buckets || s.Files:
	case s.Format == Table:
		columns[0] = bucket
	default:
		columns = append(columns, bucket)
	}
	if s.Parts && s.Format != CSV {
		columns = append(columns, part)
	}
	if s.Inputs && s.Format != CSV {
		columns = append(columns, input)
	}
	return columns
}

func (s Shape) outputColumns() (columns []column) {
	if s.Files {
		columns = append(columns, fileColumn())
	}
	if s.Arrays {
		columns = append(columns, arrayColumns()...)
	}
	return columns
}

// lookUp returns the column with a name, or those of a set.
func (s Shape) lookUp(name string) ([]column, error) {
	plain, statistics := strings.ReplaceAll(strings.ToLower(name), "-", "_"), statisticColumns()
	if plain == "stats" {
		return statistics, nil
	}
	all := slices.Concat(usualColumns(), otherColumns(), s.outputColumns())
	if s.Labels {
		all = append(all, labelColumn())
	}
	all = append(all, statistics...)
	var names []string
	for _, c := range all {
		if c.name == plain {
			return []column{c}, nil
		}
		names = append(names, c.name)
	}
	return nil, fmt.Errorf("there is no column %q; use one of %s, or stats for %s and others like %s", name,
		strings.Join(names[:len(all)-len(statistics)], ", "), statistics[0].name, statistics[len(statistics)-2].name)
}

// tableColumns are few and short enough for 120 columns of a terminal, with IPv4 addresses.
func tableColumns() []column {
	usual := usualColumns()
	id, protocol, packets, bytes := usual[0], usual[1], usual[8], usual[9]
	return []column{
		id, protocol,
		endpoint("client", session.Client, session.ClientPort, func(f *dissect.Flow) (netip.Addr, uint16) { return f.SrcAddr(), f.SrcPort }),
		endpoint("server", session.Server, session.ServerPort, func(f *dissect.Flow) (netip.Addr, uint16) { return f.DstAddr(), f.DstPort }),
		{name: "first", kind: word, append: func(dst []byte, r *Row) []byte { return utc(r.First).AppendFormat(dst, time.RFC3339) }},
		{name: "duration", append: func(dst []byte, r *Row) []byte {
			seconds, decimals := session.Seconds(r.First, r.Last), 3
			if seconds >= 10_000 {
				decimals = 0
			}
			return strconv.AppendFloat(dst, seconds, 'f', decimals, 64)
		}},
		packets, bytes,
	}
}

// endpoint joins an address and its port. A star stands for either if it is mixed.
func endpoint(name string, address, port session.Fields, of func(*dissect.Flow) (netip.Addr, uint16)) column {
	return column{name: name, kind: word, append: func(dst []byte, r *Row) []byte {
		addr, number := of(&r.Flow)
		hasPort := r.Flow.Ports != dissect.NoPorts && r.Mixed&port == 0
		switch {
		case r.Mixed&address != 0 && hasPort:
			return strconv.AppendUint(append(dst, "*:"...), uint64(number), 10)
		case r.Mixed&address != 0:
			return append(dst, '*')
		case hasPort:
			return netip.AddrPortFrom(addr, number).AppendTo(dst)
		}
		return addr.AppendTo(dst)
	}}
}
