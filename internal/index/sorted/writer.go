// Package sorted stores tables of integers, in order of their leading columns,
// as trees of pages that are searched in place.
//
//	page  level (one byte), rows (uvarint), columns (uvarint), each column
//
// Level 0 holds the table's rows. A row of a higher level stands for a page one
// level down: that page's last key, then its Ref. Since a Ref holds a checksum,
// the root's Ref vouches for the whole table. The format is frozen.
//
// A Book, a Reader and all that comes from them are for one goroutine at a
// time. A Reader keeps its first error, and reads nothing after it.
package sorted

import (
	"encoding/binary"
	"slices"

	"github.com/cespare/xxhash/v2"

	"github.com/capsplit/capsplit/internal/column"
)

// Limits of the format.
const (
	maxRows    = 4096
	maxColumns = 64
	maxLevel   = 15
	maxBytes   = 4 << 20
)

const branchRows = 128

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
}

// branch returns the schema of the level above.
func (s Schema) branch() Schema {
	return Schema{s.Key, append(slices.Clone(s.Columns[:s.Key]), column.Delta, column.Plain, column.Plain), branchRows}
}

// A Store keeps pages, each at a higher offset than the one before.
type Store interface {
	AppendPage(page []byte) (offset int64)
}

// A Book writes the pages of any number of tables to one store.
type Book struct {
	Store Store

	encoder column.Encoder
	page    []byte
}

// Put stores a page of any content.
func (b *Book) Put(page []byte) Ref {
	offset := b.Store.AppendPage(page)
	return Ref{uint64(offset), uint64(len(page)), xxhash.Sum64(page)}
}

// A Writer writes one level of a table, and through its parent the rest.
type Writer struct {
	book    *Book
	schema  Schema
	level   byte
	columns [][]uint64
	parent  *Writer
}

// Table starts a table.
func (b *Book) Table(schema Schema) *Writer {
	return &Writer{book: b, schema: schema, columns: make([][]uint64, len(schema.Columns))}
}

// Add appends a row, whose key must not be below the last one's.
func (w *Writer) Add(row ...uint64) {
	if len(w.columns[0]) == w.schema.PageRows {
		w.turnPage()
	}
	for i, value := range row {
		w.columns[i] = append(w.columns[i], value)
	}
}

// Finish stores the remaining pages and returns the root.
func (w *Writer) Finish() Ref {
	switch {
	case len(w.columns[0]) == 0:
		return Ref{}
	case w.parent == nil:
		return w.putPage()
	}
	w.turnPage()
	return w.parent.Finish()
}

func (w *Writer) turnPage() {
	if w.parent == nil {
		w.parent = w.book.Table(w.schema.branch())
		w.parent.level = w.level + 1
	}
	ref := w.putPage()
	row := make([]uint64, 0, 8)
	for i, values := range w.columns {
		if i < w.schema.Key {
			row = append(row, values[len(values)-1])
		}
		w.columns[i] = values[:0]
	}
	w.parent.Add(append(row, ref.Offset, ref.Length, ref.Checksum)...)
}

func (w *Writer) putPage() Ref {
	page := binary.AppendUvarint(append(w.book.page[:0], w.level), uint64(len(w.columns[0])))
	page = binary.AppendUvarint(page, uint64(len(w.columns)))
	for i, values := range w.columns {
		page = w.book.encoder.Append(page, w.schema.Columns[i], values)
	}
	w.book.page = page
	return w.book.Put(page)
}
