// Package sorted stores tables of integers, in order of their leading columns,
// as trees of pages that are searched in place.
//
//	page  level (one byte), rows (uvarint), columns (uvarint), each column
//
// Level 0 holds the table's rows. A row of a higher level stands for a page one
// level down: that page's last key, then its Ref. Since a Ref holds a checksum,
// the root's Ref vouches for the whole table. The format is frozen.
//
// A PageWriter, a Reader and all that comes from them are for one goroutine at a
// time. A Reader keeps its first error, and reads nothing after it.
package sorted

import (
	"encoding/binary"
	"slices"

	"github.com/cespare/xxhash/v2"

	"github.com/capsplit/capsplit/index/column"
)

// Limits of the format.
const (
	maxRows    = 4096
	maxColumns = 64
	maxLevel   = 15
	maxBytes   = 4 << 20
)

// Branch pages, those above level 0, have branchRows rows. A Writer keeps heldBranches of
// them in memory, so that nearly all end up side by side and one read gets them.
const branchRows, heldBranches = 128, 64

// A Ref locates a page. The zero Ref stands for an empty table.
type Ref struct {
	Offset, Length, Checksum uint64
}

// A Schema describes a table.
type Schema struct {
	// Key is how many of the leading columns give the order.
	Key     int
	Columns []column.Kind
	// PageRows is how many rows a Writer puts on a page.
	PageRows int
	// Optional is how many of the last columns an older table may lack. They read as 0.
	Optional int
}

// branch returns the schema of the level above.
func (s Schema) branch() Schema {
	return Schema{Key: s.Key, Columns: append(slices.Clone(s.Columns[:s.Key]), column.Delta, column.Plain, column.Plain), PageRows: branchRows}
}

// A Store keeps pages, each at a higher offset than the one before. A page is valid only
// until AppendPage returns. If a write fails, the store must tell its owner.
type Store interface {
	AppendPage(page []byte) (offset int64)
}

// A PageWriter writes the pages of any number of tables to one store.
type PageWriter struct {
	Store Store
}

// Put stores a page of any content.
func (w *PageWriter) Put(page []byte) Ref {
	offset := w.Store.AppendPage(page)
	return Ref{uint64(offset), uint64(len(page)), xxhash.Sum64(page)}
}

// Pages packs rows into pages in memory. It needs no PageWriter, so several may be
// filled at once.
type Pages struct {
	schema  Schema
	level   byte
	columns [][]uint64
	encoder column.Encoder

	bytes []byte
	// For each page, ends has where it ends in bytes, and keys its last key.
	ends []int
	keys []uint64
}

// NewPages starts pages of a table's rows.
func NewPages(schema Schema) *Pages {
	return &Pages{schema: schema, columns: make([][]uint64, len(schema.Columns))}
}

// Expect makes room for pages of this many rows in all.
func (p *Pages) Expect(rows int) {
	rows = min(rows, p.schema.PageRows)
	room := make([]uint64, rows*len(p.columns))
	for i := range p.columns {
		p.columns[i] = append(room[i*rows:][:0:rows], p.columns[i]...)
	}
}

// Add appends a row, whose key must not be below the last one's.
func (p *Pages) Add(row ...uint64) {
	for i, value := range row {
		p.columns[i] = append(p.columns[i], value)
	}
	if len(p.columns[0]) == p.schema.PageRows {
		p.EndPage()
	}
}

// EndPage packs the rows that wait for their page to fill.
func (p *Pages) EndPage() {
	rows := len(p.columns[0])
	if rows == 0 {
		return
	}
	p.bytes = binary.AppendUvarint(binary.AppendUvarint(append(p.bytes, p.level), uint64(rows)), uint64(len(p.columns)))
	for i, values := range p.columns {
		if i < p.schema.Key {
			p.keys = append(p.keys, values[rows-1])
		}
		p.bytes = p.encoder.Append(p.bytes, p.schema.Columns[i], values)
		p.columns[i] = values[:0]
	}
	p.ends = append(p.ends, len(p.bytes))
}

// A Writer writes one level of a table, and through its parent the rest.
type Writer struct {
	out     *PageWriter
	pending *Pages
	// held is how many full pages may wait in pending.
	held   int
	stored int
	last   Ref
	parent *Writer
}

// Table starts a table. Up to heldPages of its pages stay in memory until Finish.
func (w *PageWriter) Table(schema Schema, heldPages int) *Writer {
	return &Writer{out: w, pending: NewPages(schema), held: heldPages}
}

// Add appends a row, whose key must not be below the last one's.
func (w *Writer) Add(row ...uint64) {
	w.pending.Add(row...)
	if len(w.pending.ends) > w.held {
		w.AddPages(w.pending)
	}
}

// AddPages stores pages at once, and empties them. No rows of Add may be waiting.
func (w *Writer) AddPages(p *Pages) {
	p.EndPage()
	if w.parent == nil {
		w.parent = w.out.Table(p.schema.branch(), heldBranches)
		w.parent.pending.level = p.level + 1
	}
	start := 0
	row := make([]uint64, 0, 8)
	for i, end := range p.ends {
		w.last = w.out.Put(p.bytes[start:end])
		start = end
		row = append(row[:0], p.keys[i*p.schema.Key:][:p.schema.Key]...)
		w.parent.Add(append(row, w.last.Offset, w.last.Length, w.last.Checksum)...)
	}
	w.stored += len(p.ends)
	p.bytes = p.bytes[:0]
	p.ends = p.ends[:0]
	p.keys = p.keys[:0]
}

// Finish stores the remaining pages and returns the root.
func (w *Writer) Finish() Ref {
	w.AddPages(w.pending)
	if w.stored <= 1 {
		return w.last
	}
	return w.parent.Finish()
}
