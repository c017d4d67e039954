package report

import (
	"net/netip"
	"strconv"

	"github.com/capsplit/capsplit/internal/dissect"
	"github.com/capsplit/capsplit/internal/index"
	"github.com/capsplit/capsplit/internal/pcapio"
)

// A Row is a session, and in a manifest where it was written.
type Row struct {
	index.Session
	File string
	// Number and Label are those of a row of an array.
	Number uint64
	Label  string
}

// A Layout says which columns rows have. Each adds to the one before.
type Layout uint8

// The layouts.
const (
	List          Layout = iota
	Manifest             // with file
	ArrayManifest        // with row and label
)

// A kind says how a column's values are quoted and aligned.
type kind uint8

const (
	number kind = iota
	word        // made here, and never in need of an escape
	label       // the user's text
	path        // the user's text, naming a file
)

// A column appends its value for a row, or nothing if the row has none.
type column struct {
	name   string
	kind   kind
	append func(dst []byte, row *Row) []byte
}

// columns lists the layout's columns. Scripts depend on their names and order.
func (l Layout) columns() []column {
	columns := []column{
		count("id", func(r *Row) uint64 { return r.ID }),
		{"proto", word, func(dst []byte, r *Row) []byte { return append(dst, protocolName(&r.Flow)...) }},
		address("client", (*dissect.Flow).SrcAddr),
		port("client_port", func(r *Row) uint16 { return r.Flow.SrcPort }),
		address("server", (*dissect.Flow).DstAddr),
		port("server_port", func(r *Row) uint16 { return r.Flow.DstPort }),
		moment("first", func(r *Row) pcapio.Time { return r.First }),
		moment("last", func(r *Row) pcapio.Time { return r.Last }),
		count("packets", func(r *Row) uint64 { return r.Total().Packets }),
		count("bytes", func(r *Row) uint64 { return r.Total().Bytes }),
		count("client_packets", func(r *Row) uint64 { return r.ToServer.Packets }),
		count("client_bytes", func(r *Row) uint64 { return r.ToServer.Bytes }),
		count("server_packets", func(r *Row) uint64 { return r.ToClient.Packets }),
		count("server_bytes", func(r *Row) uint64 { return r.ToClient.Bytes }),
		{"tcp_flags", word, func(dst []byte, r *Row) []byte { return appendFlags(dst, r.TCPFlags) }},
		{"community_id", word, func(dst []byte, r *Row) []byte { return r.Flow.CommunityID().Append(dst) }},
	}
	if l >= Manifest {
		columns = append(columns, column{"file", path, func(dst []byte, r *Row) []byte { return append(dst, r.File...) }})
	}
	if l >= ArrayManifest {
		columns = append(columns,
			count("row", func(r *Row) uint64 { return r.Number }),
			column{"label", label, func(dst []byte, r *Row) []byte { return append(dst, r.Label...) }})
	}
	return columns
}

func count(name string, of func(*Row) uint64) column {
	return column{name, number, func(dst []byte, r *Row) []byte { return strconv.AppendUint(dst, of(r), 10) }}
}

func address(name string, of func(*dissect.Flow) netip.Addr) column {
	return column{name, word, func(dst []byte, r *Row) []byte { return of(&r.Flow).AppendTo(dst) }}
}

func port(name string, of func(*Row) uint16) column {
	return column{name, number, func(dst []byte, r *Row) []byte {
		if r.Flow.Ports == dissect.NoPorts {
			return dst
		}
		return strconv.AppendUint(dst, uint64(of(r)), 10)
	}}
}

func moment(name string, of func(*Row) pcapio.Time) column {
	return column{name, word, func(dst []byte, r *Row) []byte { return appendTime(dst, of(r)) }}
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
