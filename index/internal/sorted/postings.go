package sorted

import (
	"slices"

	"github.com/capsplit/capsplit/index/column"
)

// PostingsSchema describes a table that maps keys to values, many to many. Its columns
// are run, key and value. Pairs are sorted a run at a time, so that writing takes flat
// memory and no scratch file. A search visits each run.
func PostingsSchema() Schema {
	return Schema{Key: 2, Columns: []column.Kind{column.Plain, column.Delta, column.Delta}, PageRows: 1024}
}

type pair struct {
	key, value uint64
}

// A Run collects pairs in any order. The zero Run is empty.
type Run struct {
	pairs, scratch []pair
}

// Reserve makes room for so many more pairs.
func (r *Run) Reserve(pairs int) { r.pairs = slices.Grow(r.pairs, pairs) }

// Add posts a value under a key. A repeat of the key's last value is dropped.
func (r *Run) Add(key, value uint64) { r.pairs = append(r.pairs, pair{key, value}) }

// End sorts the pairs into pages as the run with this number, and empties r.
func (r *Run) End(number uint64, pages *Pages) {
	r.sort()
	pages.Expect(len(r.pairs))
	for _, each := range slices.Compact(r.pairs) {
		pages.Add(number, each.key, each.value)
	}
	pages.EndPage()
	r.pairs = r.pairs[:0]
}

// Postings writes a postings table from pairs that come one at a time.
type Postings struct {
	table    *Writer
	run      Run
	runPairs int
	number   uint64
}

// Postings starts a postings table with this many pairs to a run.
func (w *PageWriter) Postings(runPairs int) *Postings {
	return &Postings{table: w.Table(PostingsSchema(), 0), runPairs: runPairs}
}

// Reserve makes room for so many more pairs, or for a whole run.
func (p *Postings) Reserve(pairs int) { p.run.Reserve(min(pairs, p.runPairs-len(p.run.pairs))) }

// Add posts a value under a key, and stores the run when it is full.
func (p *Postings) Add(key, value uint64) {
	p.run.Add(key, value)
	if len(p.run.pairs) == p.runPairs {
		p.EndRun()
	}
}

// EndRun stores the pairs so far.
func (p *Postings) EndRun() {
	p.run.End(p.number, p.table.pending)
	p.table.AddPages(p.table.pending)
	p.number++
}

// Finish stores the rest, and returns the table's root.
func (p *Postings) Finish() Ref {
	p.EndRun()
	p.run = Run{}
	return p.table.Finish()
}

// sort is a radix sort by key. It is stable, compares nothing, and
// passes over the bytes in which all keys agree.
func (r *Run) sort() {
	var varying uint64
	for _, each := range r.pairs {
		varying |= each.key ^ r.pairs[0].key
	}
	r.scratch = slices.Grow(r.scratch[:0], len(r.pairs))[:len(r.pairs)]
	for shift := 0; varying>>shift != 0; shift += 8 {
		if byte(varying>>shift) == 0 {
			continue
		}
		var next [256]int
		for _, each := range r.pairs {
			next[byte(each.key>>shift)]++
		}
		start := 0
		for digit, count := range next {
			next[digit] = start
			start += count
		}
		for _, each := range r.pairs {
			digit := byte(each.key >> shift)
			r.scratch[next[digit]] = each
			next[digit]++
		}
		r.pairs, r.scratch = r.scratch, r.pairs
	}
}

// Keys is a set of keys to look up.
type Keys interface {
	// From returns the lowest key of the set that is not below this one.
	From(key uint64) (next uint64, found bool)
}

// Lookup adds to a set the values posted under any of the keys. They must be
// below limit.
func (r *Reader) Lookup(root Ref, keys Keys, limit uint64, values *Set) {
	lowest, found := keys.From(0)
	if !found {
		return
	}
	c := r.Cursor(root, PostingsSchema())
	for more := c.Seek(0, lowest); more; {
		run := c.At(0)
		key := c.At(1)
		value := c.At(2)
		switch next, found := keys.From(key); {
		case !found:
			more = run+1 > run && c.Seek(run+1, lowest)
		case next > key:
			more = c.Seek(run, next)
		case value >= limit:
			c.Fail()
			return
		default:
			values.Add(value)
			more = c.Next()
		}
	}
}
