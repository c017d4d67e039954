package report

import (
	"cmp"
	"net/netip"
	"strconv"

	"github.com/capsplit/capsplit/pcapio"
	"github.com/capsplit/capsplit/pcapio/dissect"
	"github.com/capsplit/capsplit/split/session"
)

// A kind says how a column's values are quoted and aligned.
type kind uint8

const (
	number kind = iota
	word        // made here, and never in need of an escape
	label       // the user's text
	path        // the user's text, naming a file
	labels      // a list of the user's texts, each ended by a zero byte
)

// A column is one value of each row.
type column struct {
	name string
	kind kind
	// append appends the value, or nothing if the row has none.
	append func(dst []byte, row *Row) []byte
	// compare orders rows from low to high. If it is nil, their text does.
	compare func(a, b *Row) int
	// amount is set if the highest come first unless the user says otherwise.
	amount bool
	needs  Needs
	// field, if set, empties the column in a row where it is mixed.
	field session.Fields
}

func (c *column) value(dst []byte, row *Row) []byte {
	if row.Mixed&c.field != 0 {
		return dst
	}
	return c.append(dst, row)
}

// usualColumns are those of list. Frozen: scripts read them by position.
func usualColumns() []column {
	return []column{
		ordinal("id", func(r *Row) uint64 { return r.ID }).of(session.Identity),
		{name: "proto", kind: word, field: session.Protocol, append: func(dst []byte, r *Row) []byte { return append(dst, protocolName(&r.Flow)...) }},
		address("client", (*dissect.Flow).SrcAddr).of(session.Client),
		port("client_port", func(r *Row) uint16 { return r.Flow.SrcPort }).of(session.ClientPort),
		address("server", (*dissect.Flow).DstAddr).of(session.Server),
		port("server_port", func(r *Row) uint16 { return r.Flow.DstPort }).of(session.ServerPort),
		moment("first", func(r *Row) pcapio.Time { return r.First }),
		moment("last", func(r *Row) pcapio.Time { return r.Last }),
		count("packets", func(r *Row) uint64 { return r.Total().Packets }),
		count("bytes", func(r *Row) uint64 { return r.Total().Bytes }),
		count("client_packets", func(r *Row) uint64 { return r.ToServer.Packets }),
		count("client_bytes", func(r *Row) uint64 { return r.ToServer.Bytes }),
		count("server_packets", func(r *Row) uint64 { return r.ToClient.Packets }),
		count("server_bytes", func(r *Row) uint64 { return r.ToClient.Bytes }),
		{name: "tcp_flags", kind: word, append: func(dst []byte, r *Row) []byte { return appendFlags(dst, r.TCPFlags) }},
		{name: "community_id", kind: word, field: session.Identity, append: func(dst []byte, r *Row) []byte { return r.Flow.CommunityID().Append(dst) }},
	}
}

// otherColumns are those that any row can have on request.
func otherColumns() []column {
	return []column{
		userText("input", path, NeedsOrigin, func(r *Row) string { return r.Origin.Input }),
		ordinal("part", func(r *Row) uint64 { return uint64(r.Generation) + 1 }),
		userText("bucket", label, NeedsBucket, func(r *Row) string { return r.Bucket }),
		userText("name", label, NeedsName, func(r *Row) string { return r.Names.First() }),
		{name: "names", kind: labels, needs: NeedsNames, append: func(dst []byte, r *Row) []byte {
			for _, name := range r.Names.List {
				dst = append(append(dst, name...), 0)
			}
			return dst
		}},
		{name: "app", kind: word, needs: NeedsApp, append: func(dst []byte, r *Row) []byte { return append(dst, r.Names.App.String()...) }},
		{name: "ja4", kind: word, needs: NeedsApp, append: func(dst []byte, r *Row) []byte { return append(dst, r.Names.JA4.String()...) }},
	}
}

func fileColumn() column {
	return userText("file", path, NeedsFile, func(r *Row) string { return r.File })
}

func arrayColumns() []column {
	return []column{ordinal("row", func(r *Row) uint64 { return r.Number }), labelColumn()}
}

func labelColumn() column {
	return userText("label", label, NeedsOrigin, func(r *Row) string { return r.Origin.Label })
}

func (c column) of(field session.Fields) column {
	c.field = field
	return c
}

func ordinal(name string, of func(*Row) uint64) column {
	return column{
		name:    name,
		append:  func(dst []byte, r *Row) []byte { return strconv.AppendUint(dst, of(r), 10) },
		compare: func(a, b *Row) int { return cmp.Compare(of(a), of(b)) },
	}
}

func count(name string, of func(*Row) uint64) column {
	c := ordinal(name, of)
	c.amount = true
	return c
}

func userText(name string, k kind, needs Needs, of func(*Row) string) column {
	return column{name: name, kind: k, needs: needs, append: func(dst []byte, r *Row) []byte { return append(dst, of(r)...) }}
}

func address(name string, of func(*dissect.Flow) netip.Addr) column {
	return column{
		name: name, kind: word,
		append:  func(dst []byte, r *Row) []byte { return of(&r.Flow).AppendTo(dst) },
		compare: func(a, b *Row) int { return of(&a.Flow).Compare(of(&b.Flow)) },
	}
}

func port(name string, of func(*Row) uint16) column {
	c := ordinal(name, func(r *Row) uint64 { return uint64(of(r)) })
	c.append = func(dst []byte, r *Row) []byte {
		if r.Flow.Ports == dissect.NoPorts {
			return dst
		}
		return strconv.AppendUint(dst, uint64(of(r)), 10)
	}
	return c
}

func moment(name string, of func(*Row) pcapio.Time) column {
	return column{
		name: name, kind: word,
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
