package sorted

import (
	"bytes"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/capsplit/capsplit/index/column"
	"github.com/capsplit/capsplit/internal/testcap"
)

type memory struct{ bytes.Buffer }

func (m *memory) AppendPage(page []byte) int64 {
	m.Write(page)
	return int64(m.Len() - len(page))
}

func (m *memory) reader() *Reader {
	return &Reader{File: bytes.NewReader(m.Bytes()), Size: int64(m.Len())}
}

func TestSeekingInTreesOfEveryHeight(t *testing.T) {
	schema := Schema{Key: 1, Columns: []column.Kind{column.Delta, column.Plain}, PageRows: 2}
	for _, rows := range []uint64{0, 1, 2, 3, 2 * branchRows, 2*branchRows + 1, 2*branchRows*branchRows + 1} {
		var store memory
		w := (&PageWriter{Store: &store}).Table(schema, 1)
		for i := range rows {
			w.Add(10*i, i)
		}
		root := w.Finish()
		r := store.reader()
		// A reader that knows fewer columns reads a later version's table.
		all, count := r.Cursor(root, Schema{Key: 1, Columns: schema.Columns[:1]}), uint64(0)
		for more := all.Seek(); more && all.At(0) == 10*count; more = all.Next() {
			count++
		}
		c := r.Cursor(root, schema)
		for key := uint64(0); key < 10*rows+20; key += 1 + key/3 {
			if want := (key + 9) / 10; c.Seek(key) != (want < rows) || want < rows && c.At(1) != want {
				t.Fatalf("%d rows: key %d did not lead to row %d", rows, key, want)
			}
		}
		if count != rows || r.Err != nil {
			t.Errorf("read %d rows of %d, error %v", count, rows, r.Err)
		}
	}
}

func TestLookupFindsWhatWasPosted(t *testing.T) {
	testcap.CheckProperty(t, func(t *rapid.T) {
		key := rapid.OneOf(rapid.Uint64Max(20), rapid.Uint64())
		var ranges []Range
		for range rapid.IntRange(0, 4).Draw(t, "ranges") {
			a, b := key.Draw(t, "end"), key.Draw(t, "end")
			ranges = append(ranges, Range{min(a, b), max(a, b)})
		}
		var store memory
		postings := (&PageWriter{Store: &store}).Postings(rapid.IntRange(1, 50).Draw(t, "run"))
		var want []uint64
		for value, key := range rapid.SliceOfN(key, 0, 200).Draw(t, "keys") {
			postings.Add(key, uint64(value))
			if slices.ContainsFunc(ranges, func(r Range) bool { return r.Low <= key && key <= r.High }) {
				want = append(want, uint64(value))
			}
		}
		root := postings.Finish()
		var found Set
		r := store.reader()
		r.Lookup(root, Join(ranges), 200, &found)
		if got := slices.Collect(found.All()); !slices.Equal(got, want) || r.Err != nil {
			t.Fatalf("got %v, want %v; error %v", got, want, r.Err)
		}
	})
}
