package report

import (
	"net/netip"
	"strconv"
	"time"

	"github.com/capsplit/capsplit/pcapio/dissect"
	"github.com/capsplit/capsplit/split/session"
)

// tableColumns are the default columns of a table. In a narrow terminal, they are left out by their rank.
func (s Shape) tableColumns() []column {
	frozen, optional := frozenColumns(), optionalColumns()
	ranked := func(rank int, c column) column {
		c.fit.rank = rank
		return c
	}
	columns := []column{
		s.identifyingColumn(),
		ranked(4, named(frozen, "proto")),
		endpointColumn("client", session.Client, session.ClientPort, func(f *dissect.Flow) (netip.Addr, uint16) { return f.SrcAddr(), f.SrcPort }),
		endpointColumn("server", session.Server, session.ServerPort, func(f *dissect.Flow) (netip.Addr, uint16) { return f.DstAddr(), f.DstPort }),
		ranked(3, column{name: "first", kind: wordCell, append: func(dst []byte, r *Row) []byte { return utc(r.First).AppendFormat(dst, time.RFC3339) }}),
		ranked(2, column{name: "duration", append: appendShortDuration}),
		ranked(1, named(frozen, "packets")),
		ranked(5, named(frozen, "bytes")),
	}
	if s.Unrelated { // such buckets seldom have one app or name
		return columns
	}
	return append(columns, ranked(6, named(optional, "app")), ranked(7, named(optional, "name")))
}

// identifyingColumn returns the column by which a row's packets can be found again.
func (s Shape) identifyingColumn() column {
	switch {
	case s.Buckets && !s.Files:
		bucket := named(optionalColumns(), "bucket")
		if s.Unrelated { // nothing else in the row tells what it is about
			bucket.fit = fitting{}
		}
		return bucket
	case s.Unnumbered:
		return named(frozenColumns(), "community_id")
	}
	return named(frozenColumns(), "id")
}

func appendShortDuration(dst []byte, r *Row) []byte {
	seconds, decimals := session.Seconds(r.First, r.Last), 3
	if seconds >= 10_000 {
		decimals = 0
	}
	return strconv.AppendFloat(dst, seconds, 'f', decimals, 64)
}

// endpointColumn joins an address and its port. A star stands for either if it is mixed.
func endpointColumn(name string, address, port session.Fields, of func(*dissect.Flow) (netip.Addr, uint16)) column {
	return column{name: name, kind: wordCell, fit: fitting{shortest: len("255.255.255.255:65535")}, append: func(dst []byte, r *Row) []byte {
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
