package report

import (
	"net/netip"
	"strconv"
	"time"

	"github.com/capsplit/capsplit/pcapio/dissect"
	"github.com/capsplit/capsplit/split/session"
)

// tableColumns are the default columns of a table.
func (s Shape) tableColumns() []column {
	frozen, optional := frozenColumns(), optionalColumns()
	hidden := func(when sacrifice, c column) column {
		c.fit.hide = when
		return c
	}
	columns := []column{
		s.identifyingColumn(),
		hidden(hideProtocol, named(frozen, "proto")),
		endpointColumn("client", session.Client, session.ClientPort, func(f *dissect.Flow) (netip.Addr, uint16) { return f.SrcAddr(), f.SrcPort }),
		endpointColumn("server", session.Server, session.ServerPort, func(f *dissect.Flow) (netip.Addr, uint16) { return f.DstAddr(), f.DstPort }),
		hidden(hideFirst, column{name: "first", kind: wordCell, append: func(dst []byte, r *Row) []byte { return utc(r.First).AppendFormat(dst, time.RFC3339) }}),
		hidden(hideDuration, column{name: "duration", append: appendShortDuration}),
		hidden(hidePackets, named(frozen, "packets")),
		hidden(hideBytes, named(frozen, "bytes")),
	}
	if s.Unrelated { // such buckets seldom have one app or name
		return columns
	}
	return append(columns, hidden(hideApp, named(optional, "app")), hidden(hideName, named(optional, "name")))
}

// identifyingColumn returns the column by which a row's packets can be found again.
func (s Shape) identifyingColumn() column {
	switch {
	case s.Buckets && !s.Files:
		bucket := named(optionalColumns(), "bucket")
		bucket.fit = fitting{}
		if !s.Unrelated { // the ends tell what the row is about too
			bucket.fit.hide = hideBucket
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
	return column{name: name, kind: wordCell, fit: endpointFitting, append: func(dst []byte, r *Row) []byte {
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
