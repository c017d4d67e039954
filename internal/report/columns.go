package report

import (
	"cmp"
	"net/netip"
	"slices"
	"strconv"
	"time"

	"github.com/capsplit/capsplit/pcapio"
	"github.com/capsplit/capsplit/pcapio/dissect"
	"github.com/capsplit/capsplit/split/session"
)

// A cellKind says how a column's values are quoted and aligned.
type cellKind uint8

const (
	numberCell cellKind = iota
	wordCell            // text that capsplit makes, such as an address, which needs no escapes
	textCell            // text from a user or a capture
	pathCell            // a user's text that names a file
	listCell            // several texts from a capture, each ended by a zero byte
)

// needsGuard reports whether a value may hold anything, such as control characters.
func (k cellKind) needsGuard() bool { return k >= textCell }

// A column is one value of each row. To add one, add it to optionalColumns.
type column struct {
	name string
	kind cellKind
	// append appends the value, or nothing if the row has none.
	append func(dst []byte, row *Row) []byte
	// compare orders rows from low to high. If it is nil, they are ordered by their text.
	compare func(a, b *Row) int
	// descending is set if the highest values come first unless the user says otherwise.
	descending bool
	needs      Needs
	// field, if set, empties the column in a row where that field is mixed.
	field session.Fields
}

// value appends what a row shows in the column.
func (c *column) value(dst []byte, row *Row) []byte {
	if row.Mixed&c.field != 0 {
		return dst
	}
	return c.append(dst, row)
}

// frozenColumns are the default columns of CSV and JSON. They must never change, since
// scripts read them by position.
func frozenColumns() []column {
	return []column{
		numberColumn("id", func(r *Row) uint64 { return r.ID }).emptyIfMixed(session.Identity),
		{name: "proto", kind: wordCell, field: session.Protocol, append: func(dst []byte, r *Row) []byte { return append(dst, protocolName(&r.Flow)...) }},
		addressColumn("client", (*dissect.Flow).SrcAddr).emptyIfMixed(session.Client),
		portColumn("client_port", func(r *Row) uint16 { return r.Flow.SrcPort }).emptyIfMixed(session.ClientPort),
		addressColumn("server", (*dissect.Flow).DstAddr).emptyIfMixed(session.Server),
		portColumn("server_port", func(r *Row) uint16 { return r.Flow.DstPort }).emptyIfMixed(session.ServerPort),
		timeColumn("first", func(r *Row) pcapio.Time { return r.First }),
		timeColumn("last", func(r *Row) pcapio.Time { return r.Last }),
		countColumn("packets", func(r *Row) uint64 { return r.Total().Packets }),
		countColumn("bytes", func(r *Row) uint64 { return r.Total().Bytes }),
		countColumn("client_packets", func(r *Row) uint64 { return r.ToServer.Packets }),
		countColumn("client_bytes", func(r *Row) uint64 { return r.ToServer.Bytes }),
		countColumn("server_packets", func(r *Row) uint64 { return r.ToClient.Packets }),
		countColumn("server_bytes", func(r *Row) uint64 { return r.ToClient.Bytes }),
		{name: "tcp_flags", kind: wordCell, append: func(dst []byte, r *Row) []byte { return appendFlags(dst, r.TCPFlags) }},
		{name: "community_id", kind: wordCell, field: session.Identity, append: func(dst []byte, r *Row) []byte { return r.Flow.CommunityID().Append(dst) }},
	}
}

// optionalColumns are those that --columns can add to any row.
func optionalColumns() []column {
	return []column{
		textColumn("input", pathCell, NeedsOrigin, func(r *Row) string { return r.Origin.Input }),
		numberColumn("part", func(r *Row) uint64 { return uint64(r.Generation) + 1 }),
		textColumn("bucket", textCell, NeedsBucket, func(r *Row) string { return r.Bucket }),
		textColumn("name", textCell, NeedsName, func(r *Row) string { return r.Names.First() }),
		{name: "names", kind: listCell, needs: NeedsNames, append: func(dst []byte, r *Row) []byte {
			for _, name := range r.Names.List {
				dst = append(append(dst, name...), 0)
			}
			return dst
		}},
		{name: "app", kind: wordCell, needs: NeedsApp, append: func(dst []byte, r *Row) []byte { return append(dst, r.Names.App.String()...) }},
		{name: "ja4", kind: wordCell, needs: NeedsApp, append: func(dst []byte, r *Row) []byte { return append(dst, r.Names.JA4.String()...) }},
	}
}

func fileColumn() column {
	return textColumn("file", pathCell, NeedsFile, func(r *Row) string { return r.File })
}

func arrayColumns() []column {
	return []column{numberColumn("row", func(r *Row) uint64 { return r.Number }), labelColumn()}
}

func labelColumn() column {
	return textColumn("label", textCell, NeedsOrigin, func(r *Row) string { return r.Origin.Label })
}

// tableColumns are few and short enough for 120 columns of a terminal, with IPv4 addresses.
func tableColumns() []column {
	frozen := frozenColumns()
	return []column{
		named(frozen, "id"),
		named(frozen, "proto"),
		endpointColumn("client", session.Client, session.ClientPort, func(f *dissect.Flow) (netip.Addr, uint16) { return f.SrcAddr(), f.SrcPort }),
		endpointColumn("server", session.Server, session.ServerPort, func(f *dissect.Flow) (netip.Addr, uint16) { return f.DstAddr(), f.DstPort }),
		{name: "first", kind: wordCell, append: func(dst []byte, r *Row) []byte { return utc(r.First).AppendFormat(dst, time.RFC3339) }},
		{name: "duration", append: func(dst []byte, r *Row) []byte {
			seconds, decimals := session.Seconds(r.First, r.Last), 3
			if seconds >= 10_000 {
				decimals = 0
			}
			return strconv.AppendFloat(dst, seconds, 'f', decimals, 64)
		}},
		named(frozen, "packets"),
		named(frozen, "bytes"),
	}
}

// named returns the column with a name, which must be among them.
func named(columns []column, name string) column { return columns[indexOf(columns, name)] }

// indexOf returns the index of the column with a name, or -1.
func indexOf(columns []column, name string) int {
	return slices.IndexFunc(columns, func(c column) bool { return c.name == name })
}

func (c column) emptyIfMixed(field session.Fields) column {
	c.field = field
	return c
}

func numberColumn(name string, of func(*Row) uint64) column {
	return column{
		name:    name,
		append:  func(dst []byte, r *Row) []byte { return strconv.AppendUint(dst, of(r), 10) },
		compare: func(a, b *Row) int { return cmp.Compare(of(a), of(b)) },
	}
}

func countColumn(name string, of func(*Row) uint64) column {
	c := numberColumn(name, of)
	c.descending = true
	return c
}

func textColumn(name string, kind cellKind, needs Needs, of func(*Row) string) column {
	return column{name: name, kind: kind, needs: needs, append: func(dst []byte, r *Row) []byte { return append(dst, of(r)...) }}
}

func addressColumn(name string, of func(*dissect.Flow) netip.Addr) column {
	return column{
		name: name, kind: wordCell,
		append:  func(dst []byte, r *Row) []byte { return of(&r.Flow).AppendTo(dst) },
		compare: func(a, b *Row) int { return of(&a.Flow).Compare(of(&b.Flow)) },
	}
}

func portColumn(name string, of func(*Row) uint16) column {
	c := numberColumn(name, func(r *Row) uint64 { return uint64(of(r)) })
	c.append = func(dst []byte, r *Row) []byte {
		if r.Flow.Ports == dissect.NoPorts {
			return dst
		}
		return strconv.AppendUint(dst, uint64(of(r)), 10)
	}
	return c
}

// endpointColumn joins an address and its port. A star stands for either if it is mixed.
func endpointColumn(name string, address, port session.Fields, of func(*dissect.Flow) (netip.Addr, uint16)) column {
	return column{name: name, kind: wordCell, append: func(dst []byte, r *Row) []byte {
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

func timeColumn(name string, of func(*Row) pcapio.Time) column {
	return column{
		name: name, kind: wordCell,
		append:  func(dst []byte, r *Row) []byte { return appendTime(dst, of(r)) },
		compare: func(a, b *Row) int { return of(a).Compare(of(b)) },
	}
}

func protocolName(flow *dissect.Flow) string {
	if flow.Version == 0 {
		return "Other"
	}
	return dissect.ProtocolName(flow.Protocol)
}

// appendFlags spells TCP flags with tcpdump's letters, but with A for ACK.
func appendFlags(dst []byte, flags uint8) []byte {
	for bit, letter := range []byte("FSRPAUEW") {
		if flags>>bit&1 != 0 {
			dst = append(dst, letter)
		}
	}
	return dst
}
