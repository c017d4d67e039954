package sorted

import (
	"slices"

	"github.com/capsplit/capsplit/internal/column"
)

// A postings table maps keys to values, many to many. Its rows are run, key and
// value. Pairs are sorted a run at a time, so that writing takes flat memory
// and no scratch file, and a search visits each run.
func postingsSchema(values column.Kind) Schema {
	return Schema{Key: 2, Columns: []column.Kind{column.Plain, column.Delta, values}, PageRows: 1024}
}

type pair struct {
	key, value uint64
}

// Postings writes a postings table.
type Postings struct {
	table          *Writer
	runPairs       int
	run            uint64
	pairs, scratch []pair
}

// Postings starts a postings table with this many pairs to a run.
func (b *Book) Postings(values column.Kind, runPairs int) *Postings {
	return &Postings{table: b.Table(postingsSchema(values)), runPairs: runPairs}
}

// Reserve makes room for so many more pairs, or for a whole run.
func (p *Postings) Reserve(pairs int) {
	p.pairs = slices.Grow(p.pairs, min(pairs, p.runPairs-len(p.pairs)))
}

// Add posts a value under a key. A repeat of the key's last value is dropped.
func (p *Postings) Add(key, value uint64) {
	if len(p.pairs) == p.runPairs {
		p.endRun()
	}
	p.pairs = append(p.pairs, pair{key, value})
}

// Finish stores the last run and returns the table's root. After it, p starts
// a new table in the same memory.
func (p *Postings) Finish() Ref {
	p.endRun()
	root := p.table.Finish()
	p.table, p.run = p.table.book.Table(p.table.schema), 0
	return root
}

func (p *Postings) endRun() {
	p.sort()
	for _, each := range slices.Compact(p.pairs) {
		p.table.Add(p.run, each.key, each.value)
	}
	p.pairs = p.pairs[:0]
	p.run++
}

// sort is a radix sort by key. It is stable, compares nothing, and
// passes over the bytes in which all keys agree.
func (p *Postings) sort() {
	var varying uint64
	for _, each := range p.pairs {
		varying |= each.key ^ p.pairs[0].key
	}
	p.scratch = slices.Grow(p.scratch[:0], len(p.pairs))[:len(p.pairs)]
	for shift := 0; varying>>shift != 0; shift += 8 {
		if byte(varying>>shift) == 0 {
			continue
		}
		var next [256]int
		for _, each := range p.pairs {
			next[byte(each.key>>shift)]++
		}
		start := 0
		for digit, count := range next {
			next[digit], start = start, start+count
		}
		for _, each := range p.pairs {
			digit := byte(each.key >> shift)
			p.scratch[next[digit]] = each
			next[digit]++
		}
		p.pairs, p.scratch = p.scratch, p.pairs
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
	c := r.Cursor(root, postingsSchema(column.Plain))
	for more := c.Seek(0, lowest); more; {
		run, key, value := c.At(0), c.At(1), c.At(2)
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
