package dataset

// recentPages is how many pages at the end of an array are kept in memory.
const recentPages = 64

// A ArrayWriter fills the rows of an array piece by piece, in any order and in flat
// memory. Most pieces are for rows that began a moment ago, so the end of the
// array is kept in memory, and only the others become patches. It writes no header.
type ArrayWriter struct {
	file     sizedFile
	row      RowShape
	rowSize  int64
	pageSize int64
	// recent is a ring of the pages from number first on.
	recent [recentPages]page
	first  int64
	late   patchwork
	err    error
}

type page struct {
	data []byte
	// used is where the last piece ends.
	used int
}

// NewArrayWriter returns a Writer of an empty file.
func NewArrayWriter(file ArrayFile, row RowShape) *ArrayWriter {
	w := &ArrayWriter{file: sizedFile{ArrayFile: file}, row: row, rowSize: int64(row.Size()), pageSize: pageBytes}
	w.late = patchwork{file: &w.file, budget: patchBudget}
	return w
}

// Put copies data to a place in a row, where nothing has been put before. Err reports a failure.
func (w *ArrayWriter) Put(row, at int, data []byte) {
	offset := arrayHeaderSize + int64(row)*w.rowSize + int64(at)
	for len(data) > 0 && w.err == nil {
		number, within := offset/w.pageSize, int(offset%w.pageSize)
		piece := data[:min(len(data), int(w.pageSize)-within)]
		if number < w.first {
			w.err = w.late.put(offset, piece)
		} else {
			w.retire(number - recentPages + 1)
			p := &w.recent[number%recentPages]
			if p.data == nil {
				p.data = make([]byte, w.pageSize)
			}
			p.used = max(p.used, within+copy(p.data[within:], piece))
		}
		offset, data = offset+int64(len(piece)), data[len(piece):]
	}
}

// retire writes the pages before a number.
func (w *ArrayWriter) retire(number int64) {
	for ; w.first < number; w.first++ {
		if p := &w.recent[w.first%recentPages]; p.used > 0 && w.err == nil {
			_, w.err = w.file.WriteAt(p.data[:p.used], w.first*w.pageSize)
			clear(p.data[:p.used])
			p.used = 0
		}
	}
}

// Err returns the first error of the file.
func (w *ArrayWriter) Err() error { return w.err }

// Flush writes all that was put, and extends the file to so many rows. Nothing may be put afterwards.
func (w *ArrayWriter) Flush(rows int) error {
	w.retire(w.first + recentPages)
	if w.err == nil {
		w.err = w.late.spill()
	}
	if size := w.row.Offset(rows); w.err == nil && w.file.size < size {
		_, w.err = w.file.WriteAt([]byte{0}, size-1)
	}
	w.recent, w.late = [recentPages]page{}, patchwork{}
	return w.err
}
