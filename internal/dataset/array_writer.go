package dataset

import "io"

// An ArrayFile is where an array goes. It must be empty at first, and read as zeros
// where it has not been written, as an *os.File does.
type ArrayFile interface {
	io.ReaderAt
	io.WriterAt
}

// recentPages is how many pages at the end of an array are kept in memory.
const recentPages = 64

// An arrayWriter fills the rows of an array piece by piece, in any order and in flat
// memory. Most pieces are for rows that began a moment ago, so the end of the
// array is kept in memory, and only the others become patches. It writes no header.
type arrayWriter struct {
	file     sizedFile
	row      rowShape
	rowSize  int64
	pageSize int64
	// recent is a ring of pages, of which the oldest has the number first. late takes
	// the pieces for pages before that.
	recent [recentPages]page
	first  int64
	late   patchBuffer
	err    error
}

type page struct {
	data []byte
	// used is where the last piece ends.
	used int
}

// newArrayWriter returns a writer of an empty file.
func newArrayWriter(file ArrayFile, row rowShape) *arrayWriter {
	w := &arrayWriter{file: sizedFile{ArrayFile: file}, row: row, rowSize: int64(row.size()), pageSize: pageBytes}
	w.late = patchBuffer{file: &w.file, budget: patchBudget}
	return w
}

// put copies data to a place in a row, where nothing has been put before. Err reports a failure.
func (w *arrayWriter) put(row, at int, data []byte) {
	offset := arrayHeaderSize + int64(row)*w.rowSize + int64(at)
	for len(data) > 0 && w.err == nil {
		number, within := offset/w.pageSize, int(offset%w.pageSize)
		piece := data[:min(len(data), int(w.pageSize)-within)]
		if number < w.first {
			w.err = w.late.put(offset, piece)
		} else {
			w.writePagesBefore(number - recentPages + 1)
			p := &w.recent[number%recentPages]
			if p.data == nil {
				p.data = make([]byte, w.pageSize)
			}
			p.used = max(p.used, within+copy(p.data[within:], piece))
		}
		offset += int64(len(piece))
		data = data[len(piece):]
	}
}

// writePagesBefore writes the pages with lower numbers to the file, and frees their places in the ring.
func (w *arrayWriter) writePagesBefore(number int64) {
	for ; w.first < number; w.first++ {
		if p := &w.recent[w.first%recentPages]; p.used > 0 && w.err == nil {
			_, w.err = w.file.WriteAt(p.data[:p.used], w.first*w.pageSize)
			clear(p.data[:p.used])
			p.used = 0
		}
	}
}

// Err returns the first error of the file.
func (w *arrayWriter) Err() error { return w.err }

// Flush writes all that was put, and extends the file to so many rows. Nothing may be put afterwards.
func (w *arrayWriter) Flush(rows int) error {
	w.writePagesBefore(w.first + recentPages)
	if w.err == nil {
		w.err = w.late.flush()
	}
	if size := w.row.offset(rows); w.err == nil && w.file.size < size {
		_, w.err = w.file.WriteAt([]byte{0}, size-1)
	}
	w.recent, w.late = [recentPages]page{}, patchBuffer{}
	return w.err
}
