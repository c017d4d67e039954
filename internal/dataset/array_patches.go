package dataset

import (
	"cmp"
	"slices"
)

const (
	// patchBudget is the memory for patches that are not yet in the file.
	patchBudget = 16 << 20
	// patchCost is the size of a patch without its bytes.
	patchCost = 16
	// pageBytes is the size of one allocation for patches, and so of the longest.
	pageBytes = 256 << 10
	// A run of nearby patches is one write of up to longestRun bytes. It may include
	// gaps of up to longestGap, which cost less to copy than another system call.
	longestRun = 1 << 20
	longestGap = 8 << 10
)

// A patch is some bytes for one place in the file.
type patch struct {
	offset int64
	// stored is where the bytes are in the patchBuffer: the page's number times
	// pageBytes, plus the offset in it.
	stored, length uint32
}

func (p patch) end() int64 { return p.offset + int64(p.length) }

// A patchBuffer turns many small writes all over a file, none of which overlap,
// into a few large ones in order.
type patchBuffer struct {
	file    *sizedFile
	budget  int
	patches []patch
	pages   [][]byte
	used    int
	run     []byte
}

// put copies data, to be written at offset.
func (b *patchBuffer) put(offset int64, data []byte) error {
	for len(data) > 0 {
		page := b.used / pageBytes
		if page == len(b.pages) {
			b.pages = append(b.pages, make([]byte, pageBytes))
		}
		n := copy(b.pages[page][b.used%pageBytes:], data)
		b.patches = append(b.patches, patch{offset, uint32(b.used), uint32(n)})
		b.used += n
		offset += int64(n)
		data = data[n:]
		if b.used+patchCost*len(b.patches) >= b.budget {
			if err := b.flush(); err != nil {
				return err
			}
		}
	}
	return nil
}

func (b *patchBuffer) flush() error {
	slices.SortFunc(b.patches, func(a, b patch) int { return cmp.Compare(a.offset, b.offset) })
	for rest := b.patches; len(rest) > 0; {
		n := 1
		for n < len(rest) && rest[n].offset-rest[n-1].end() <= longestGap && rest[n].end()-rest[0].offset <= longestRun {
			n++
		}
		if err := b.writeRun(rest[:n]); err != nil {
			return err
		}
		rest = rest[n:]
	}
	b.patches = b.patches[:0]
	b.used = 0
	return nil
}

// writeRun writes patches, and between them what the file already holds.
func (b *patchBuffer) writeRun(patches []patch) error {
	start, end := patches[0].offset, patches[len(patches)-1].end()
	b.run = slices.Grow(b.run[:0], int(end-start))[:end-start]
	clear(b.run)
	if existing := min(end, b.file.size) - start; existing > 0 && len(patches) > 1 {
		if n, err := b.file.ReadAt(b.run[:existing], start); int64(n) < existing {
			return err
		}
	}
	for _, p := range patches {
		copy(b.run[p.offset-start:], b.pages[p.stored/pageBytes][p.stored%pageBytes:][:p.length])
	}
	_, err := b.file.WriteAt(b.run, start)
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
