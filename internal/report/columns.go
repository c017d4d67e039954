package report

import (
	"net/netip"
	"slices"
	"strconv"

	"github.com/capsplit/capsplit/internal/predicate"
	"github.com/capsplit/capsplit/pcapio"
	"github.com/capsplit/capsplit/pcapio/dissect"
	"github.com/capsplit/capsplit/split/names"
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

// A column is one value of each row. One that is added to optionalColumns works in
// --columns, --sort and --where.
type column struct {
	name string
	kind cellKind
	// append appends the value, or nothing if the row has none.
	append func(dst []byte, row *Row) []byte
	// values is the same value with its type, for --where and --sort. Only the table's own columns lack it.
	values predicate.Values[Row]
	// descending is set if the highest values come first unless the user says otherwise.
	descending bool
	needs      Needs
	// field, if set, empties the column in a row where that field is mixed.
	field session.Fields
	// fit says what becomes of the column in a table that is too wide.
	fit fitting
}

// value appends what a row shows in the column.
func (c *column) value(dst []byte, row *Row) []byte {
	if row.Mixed&c.field != 0 {
		return dst
	}
	return c.append(dst, row)
}

func (c *column) isEmpty(row *Row) bool { return len(c.value(make([]byte, 0, 32), row)) == 0 }

// frozenColumns are the default columns of CSV and JSON. They must never change, since
// scripts read them by position.
func frozenColumns() []column {
	return []column{
		numberColumn("id", func(r *Row) uint64 { return r.ID }).emptyIfMixed(session.Identity).needing(NeedsID),
		wordColumn("proto", protocolType, func(r *Row) *dissect.Flow { return &r.Flow }, protocolName).emptyIfMixed(session.Protocol),
		addressColumn("client", (*dissect.Flow).SrcAddr).emptyIfMixed(session.Client),
		portColumn("client_port", func(r *Row) uint16 { return r.Flow.SrcPort }).emptyIfMixed(session.ClientPort),
		addressColumn("server", (*dissect.Flow).DstAddr).emptyIfMixed(session.Server),
		portColumn("server_port", func(r *Row) uint16 { return r.Flow.DstPort }).emptyIfMixed(session.ServerPort),
		timeColumn("first", func(r *Row) pcapio.Time { return r.First }),
		timeColumn("last", func(r *Row) pcapio.Time { return r.Last }),
		countColumn("packets", countType, func(r *Row) uint64 { return r.Total().Packets }),
		countColumn("bytes", sizeType, func(r *Row) uint64 { return r.Total().Bytes }),
		countColumn("client_packets", countType, func(r *Row) uint64 { return r.ToServer.Packets }),
		countColumn("client_bytes", sizeType, func(r *Row) uint64 { return r.ToServer.Bytes }),
		countColumn("server_packets", countType, func(r *Row) uint64 { return r.ToClient.Packets }),
		countColumn("server_bytes", sizeType, func(r *Row) uint64 { return r.ToClient.Bytes }),
		typedColumn("tcp_flags", flagsType, func(r *Row) uint8 { return r.TCPFlags }, appendFlags),
		typedColumn("community_id", communityIDType, func(r *Row) dissect.CommunityID { return r.Flow.CommunityID() }, dissect.CommunityID.Append).emptyIfMixed(session.Identity),
	}
}

// optionalColumns are those that --columns can add to any row.
func optionalColumns() []column {
	return []column{
		textColumn("input", pathCell, NeedsOrigin, func(r *Row) string { return r.Origin.Input }),
		numberColumn("part", func(r *Row) uint64 { return uint64(r.Generation) + 1 }),
		textColumn("bucket", textCell, NeedsBucket, func(r *Row) string { return r.Bucket }),
		nameColumn(),
		namesColumn(),
		wordColumn("app", appType, func(r *Row) names.App { return r.Names.App }, names.App.String).needing(NeedsApp | NeedsFTP),
		ja4Column(),
		parentColumn(),
	}
}

func parentColumn() column {
	c := numberColumn("parent", func(r *Row) uint64 { return r.Parent })
	appendID := c.append
	c.append = func(dst []byte, r *Row) []byte {
		if !r.HasParent {
			return dst
		}
		return appendID(dst, r)
	}
	return c.emptyIfMixed(session.Identity).needing(NeedsParent | NeedsID)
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

func (c column) needing(needs Needs) column {
	c.needs = needs
	return c
}

// typedColumn shows a value of some type as a word.
func typedColumn[T any](name string, kind predicate.Type[T], of func(*Row) T, format func(value T, dst []byte) []byte) column {
	return column{
		name: name, kind: wordCell, values: predicate.ValuesOf(kind, of),
		append: func(dst []byte, r *Row) []byte { return format(of(r), dst) },
	}
}

// wordColumn is typedColumn for values whose text is at hand.
func wordColumn[T any](name string, kind predicate.Type[T], of func(*Row) T, word func(T) string) column {
	return typedColumn(name, kind, of, func(value T, dst []byte) []byte { return append(dst, word(value)...) })
}

func integerColumn(name string, kind predicate.Type[float64], of func(*Row) uint64) column {
	return column{
		name: name, values: predicate.ValuesOf(kind, func(r *Row) float64 { return float64(of(r)) }),
		append: func(dst []byte, r *Row) []byte { return strconv.AppendUint(dst, of(r), 10) },
	}
}

func numberColumn(name string, of func(*Row) uint64) column {
	return integerColumn(name, countType, of)
}

func countColumn(name string, kind predicate.Type[float64], of func(*Row) uint64) column {
	c := integerColumn(name, kind, of)
	c.descending = true
	return c
}

func portColumn(name string, of func(*Row) uint16) column {
	c := integerColumn(name, portType, func(r *Row) uint64 { return uint64(of(r)) })
	c.append = func(dst []byte, r *Row) []byte {
		if r.Flow.Ports == dissect.NoPorts {
			return dst
		}
		return strconv.AppendUint(dst, uint64(of(r)), 10)
	}
	return c
}

func addressColumn(name string, of func(*dissect.Flow) netip.Addr) column {
	return typedColumn(name, addressType, func(r *Row) netip.Addr { return of(&r.Flow) }, netip.Addr.AppendTo)
}

func timeColumn(name string, of func(*Row) pcapio.Time) column {
	return typedColumn(name, timeType, of, func(t pcapio.Time, dst []byte) []byte { return appendTime(dst, t) })
}

func textColumn(name string, kind cellKind, needs Needs, of func(*Row) string) column {
	return column{
		name: name, kind: kind, needs: needs, values: predicate.ValuesOf(textType, of), fit: textFitting,
		append: func(dst []byte, r *Row) []byte { return append(dst, of(r)...) },
	}
}

func nameColumn() column {
	c := textColumn("name", textCell, NeedsName, func(r *Row) string { return r.Names.First() })
	c.values = predicate.ValuesOf(namesType, func(r *Row) []string { return r.Names.List[:min(len(r.Names.List), 1)] })
	return c
}

func namesColumn() column {
	c := typedColumn("names", namesType, func(r *Row) []string { return r.Names.List }, func(list []string, dst []byte) []byte {
		for _, name := range list {
			dst = append(append(dst, name...), 0)
		}
		return dst
	})
	c.kind, c.fit = listCell, textFitting
	return c.needing(NeedsNames)
}

func ja4Column() column {
	c := wordColumn("ja4", ja4Type, func(r *Row) names.JA4 { return r.Names.JA4 }, names.JA4.String)
	c.values = predicate.ValuesOf(ja4Type, func(r *Row) names.JA4 { return r.Names.JA4.Folded() })
	return c.needing(NeedsJA4)
}

// notIP is the protocol of the one session of all that is not IP.
const notIP = "Other"

func protocolName(flow *dissect.Flow) string {
	if flow.Version == 0 {
		return notIP
	}
	return dissect.ProtocolName(flow.Protocol)
}

// flagLetters are tcpdump's letters for the TCP flags, from the lowest bit, but with A for ACK.
const flagLetters = "FSRPAUEW"

func appendFlags(flags uint8, dst []byte) []byte {
	for bit, letter := range []byte(flagLetters) {
		if flags>>bit&1 != 0 {
			dst = append(dst, letter)
		}
	}
	return dst
}
