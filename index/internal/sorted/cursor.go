package sorted

import (
	"errors"
	"io"
	"slices"
	"sort"

	"github.com/cespare/xxhash/v2"

	"github.com/capsplit/capsplit/index/column"
	"github.com/capsplit/capsplit/pcapio"
)

// A Reader reads the pages of one file.
type Reader struct {
	Name string
	File io.ReaderAt
	Size int64
	// Err is a *pcapio.DamageError, unless reading itself failed.
	Err error

	decoder column.Decoder
	page    []byte
}

// Fail records damage that was found in a page.
func (r *Reader) Fail(page Ref, cause string) {
	if r.Err == nil {
		r.Err = &pcapio.DamageError{Name: r.Name, Offset: int64(min(page.Offset, uint64(r.Size))), Cause: cause}
	}
}

// Get returns a page, or nil after an error. It is valid until the next read.
func (r *Reader) Get(ref Ref) []byte {
	if ref.Length > maxBytes || ref.Offset > uint64(r.Size) {
		r.Fail(ref, "an index page is out of bounds")
	}
	if r.Err != nil {
		return nil
	}
	r.page = slices.Grow(r.page[:0], int(ref.Length))[:ref.Length]
	n, err := r.File.ReadAt(r.page, int64(ref.Offset))
	if err != nil && !errors.Is(err, io.EOF) {
		r.Err = err
	}
	if n < len(r.page) || xxhash.Sum64(r.page) != ref.Checksum {
		r.Fail(ref, "an index page fails its checksum")
	}
	if r.Err != nil {
		return nil
	}
	return r.page
}

// A Cursor moves through a table, forward only. So even a forged table cannot
// keep it going for ever.
type Cursor struct {
	reader *Reader
	schema Schema
	// levels has the open page of each level, from the rows up to the root.
	levels []openPage
}

type openPage struct {
	ref       Ref
	values    []uint64 // one column after the other
	rows, row int
}

func (p *openPage) at(row, column int) uint64 { return p.values[column*p.rows+row] }

// skipTo moves to the first row from here on that is not below key.
func (p *openPage) skipTo(key []uint64) {
	reached := func(ahead int) bool {
		for i, want := range key {
			if have := p.at(p.row+ahead, i); have != want {
				return have > want
			}
		}
		return true
	}
	// In a scan it is this row or the next.
	for range 2 {
		if p.row == p.rows || reached(0) {
			return
		}
		p.row++
	}
	p.row += sort.Search(p.rows-p.row, reached)
}

// Cursor opens a table. Call Seek first.
func (r *Reader) Cursor(root Ref, schema Schema) *Cursor {
	c := &Cursor{reader: r, schema: schema}
	if root == (Ref{}) {
		return c
	}
	page := r.Get(root)
	if len(page) == 0 || page[0] > maxLevel {
		r.Fail(root, malformed)
		return c
	}
	c.levels = make([]openPage, page[0]+1)
	c.decode(len(c.levels)-1, root, page)
	return c
}

const malformed = "an index page is malformed"

// Seek moves to the first row from here on whose key is not below this one, or
// its leading part. It reports whether there is such a row.
func (c *Cursor) Seek(key ...uint64) bool {
	return len(c.levels) > 0 && c.seek(0, key)
}

// Next moves on from a row, and reports whether there is another.
func (c *Cursor) Next() bool {
	leaf := &c.levels[0]
	leaf.row++
	return leaf.row < leaf.rows || c.Seek()
}

// At returns a column of the current row.
func (c *Cursor) At(column int) uint64 {
	return c.levels[0].at(c.levels[0].row, column)
}

// Fail records that the current row makes no sense.
func (c *Cursor) Fail() { c.reader.Fail(c.levels[0].ref, malformed) }

func (c *Cursor) seek(level int, key []uint64) bool {
	page := &c.levels[level]
	for c.reader.Err == nil {
		page.skipTo(key)
		if page.row < page.rows {
			return true
		}
		if level+1 == len(c.levels) || !c.seek(level+1, key) {
			return false
		}
		parent := &c.levels[level+1]
		k := c.schema.Key
		ref := Ref{parent.at(parent.row, k), parent.at(parent.row, k+1), parent.at(parent.row, k+2)}
		parent.row++
		if page.rows > 0 && ref.Offset <= page.ref.Offset {
			c.reader.Fail(parent.ref, malformed)
		}
		c.decode(level, ref, c.reader.Get(ref))
	}
	return false
}

// decode reads the columns that the schema knows. A later version may add more.
func (c *Cursor) decode(level int, ref Ref, stored []byte) {
	known := len(c.schema.Columns)
	optional := c.schema.Optional
	if level > 0 {
		known = c.schema.Key + 3
		optional = 0
	}
	in := column.NewFieldReader(stored)
	storedLevel := in.Int(maxLevel)
	rows := in.Int(maxRows)
	columns := in.Int(maxColumns)
	if in.Failed() || storedLevel != level || rows == 0 || columns < known-optional {
		c.reader.Fail(ref, malformed)
		return
	}
	page := &c.levels[level]
	*page = openPage{ref: ref, values: slices.Grow(page.values[:0], rows*known)[:rows*known], rows: rows}
	rest := in.Rest()
	clear(page.values[rows*min(columns, known):])
	for values := range slices.Chunk(page.values[:rows*min(columns, known)], rows) {
		var err error
		if rest, err = c.reader.decoder.Decode(values, rest); err != nil {
			c.reader.Fail(ref, malformed)
			return
		}
	}
}
