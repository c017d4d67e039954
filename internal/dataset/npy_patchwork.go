package dataset

import (
	"cmp"
	"slices"
)

const (
	// patchBudget is the memory for patches that are not yet in the file.
	patchBudget = 16 << 20
	patchCost   = 16
	// pageBytes is the size of one allocation for patches, and so of the longest.
	pageBytes = 256 << 10
	// A span of patches is one write. It bridges a gap that costs less to copy
	// than another system call would.
	longestSpan = 1 << 20
	longestGap  = 8 << 10
)

// A patch is some bytes for one place in the file.
type patch struct {
	offset int64
	// stored is the page's number times pageBytes, plus the place in it.
	stored, length uint32
}

func (p patch) end() int64 { return p.offset + int64(p.length) }

// A patchwork turns many small writes all over a file, none of which overlap,
// into a few large ones in order.
type patchwork struct {
	file    *sizedFile
	budget  int
	patches []patch
	pages   [][]byte
	used    int
	span    []byte
}

// put copies data, to be written at offset.
func (w *patchwork) put(offset int64, data []byte) error {
	for len(data) > 0 {
		page := w.used / pageBytes
		if page == len(w.pages) {
			w.pages = append(w.pages, make([]byte, pageBytes))
		}
		n := copy(w.pages[page][w.used%pageBytes:], data)
		w.patches = append(w.patches, patch{offset, uint32(w.used), uint32(n)})
		w.used, offset, data = w.used+n, offset+int64(n), data[n:]
		if w.used+patchCost*len(w.patches) >= w.budget {
			if err := w.spill(); err != nil {
				return err
			}
		}
	}
	return nil
}

func (w *patchwork) spill() error {
	slices.SortFunc(w.patches, func(a, b patch) int { return cmp.Compare(a.offset, b.offset) })
	for rest := w.patches; len(rest) > 0; {
		n := 1
		for n < len(rest) && rest[n].offset-rest[n-1].end() <= longestGap && rest[n].end()-rest[0].offset <= longestSpan {
			n++
		}
		if err := w.writeSpan(rest[:n]); err != nil {
			return err
		}
		rest = rest[n:]
	}
	w.patches, w.used = w.patches[:0], 0
	return nil
}

// writeSpan writes patches, and between them what the file already holds.
func (w *patchwork) writeSpan(patches []patch) error {
	start, end := patches[0].offset, patches[len(patches)-1].end()
	w.span = slices.Grow(w.span[:0], int(end-start))[:end-start]
	clear(w.span)
	if existing := min(end, w.file.size) - start; existing > 0 && len(patches) > 1 {
		if n, err := w.file.ReadAt(w.span[:existing], start); int64(n) < existing {
			return err
		}
	}
	for _, p := range patches {
		copy(w.span[p.offset-start:], w.pages[p.stored/pageBytes][p.stored%pageBytes:][:p.length])
	}
	_, err := w.file.WriteAt(w.span, start)
	return err
}

// A sizedFile knows how far it has been written.
type sizedFile struct {
	ArrayFile
	size int64
}

func (f *sizedFile) WriteAt(data []byte, offset int64) (int, error) {
	f.size = max(f.size, offset+int64(len(data)))
	return f.ArrayFile.WriteAt(data, offset)
}
