package lzma2

// A window is a ring of the content that matches may copy from. Its size is a multiple
// of 16, so an index has the same low bits as the position in the content.
type window struct {
	data    []byte
	written int
	wrapped bool
}

// holds reports whether there is a byte at a distance, which is given less one.
func (w *window) holds(distance uint32) bool {
	return distance < uint32(w.written) || w.wrapped && distance < uint32(len(w.data))
}

// index returns where that byte is.
func (w *window) index(distance uint32) int {
	at := w.written - int(distance) - 1
	if at < 0 {
		at += len(w.data)
	}
	return at
}

func (w *window) previous() byte {
	if w.written == 0 && !w.wrapped {
		return 0
	}
	return w.data[w.index(0)]
}

// repeat appends a match, which must end within the ring.
func (w *window) repeat(distance uint32, length int) {
	from, end := w.index(distance), w.written+length
	if from >= w.written { // the match begins in the ring's previous round
		w.written += copy(w.data[w.written:end], w.data[from:])
		from = 0
	}
	for w.written < end {
		w.written += copy(w.data[w.written:end], w.data[from:w.written])
	}
}
