package pcapio

import (
	"errors"
	"io"
)

// WidenSnapLength returns a format like f whose snap length admits a frame of this size,
// and whether that differs from f. libpcap silently cuts a longer frame to the snap
// length.
func (f ClassicFormat) WidenSnapLength(frameBytes int) (wider ClassicFormat, needed bool) {
	snap := f.order.uint32(f.header[headerSnapLength:])
	if f.compat || snap == 0 || snap >= usualSnapLength || uint32(frameBytes) <= snap {
		return f, false
	}
	f.order.put32(f.header[headerSnapLength:], max(usualSnapLength, uint32(frameBytes)))
	return f, true
}

// InNanoseconds returns a format like f that counts nanoseconds. It fails unless f is
// the ordinary format in microseconds.
func (f ClassicFormat) InNanoseconds() (finer ClassicFormat, ok bool) {
	if f.magic != microMagic || f.oldVersion || f.compat {
		return f, false
	}
	f.magic = nanoMagic
	f.order.put32(f.header[:], nanoMagic)
	return f, true
}

// modernNanoseconds is InNanoseconds for any variant of pcap. The records must then be
// encoded again.
func (f ClassicFormat) modernNanoseconds() ClassicFormat {
	f.magic = nanoMagic
	f.oldVersion = false
	f.order.appendPair(f.order.append32(f.header[:0], nanoMagic), 2, 4)
	return f
}

// joinedNanoseconds returns the format for a section in nanoseconds that follows other
// records. Its reserved words are zero, or startsJoinedCapture would not recognise its
// header.
func (f ClassicFormat) joinedNanoseconds() ClassicFormat {
	f = f.modernNanoseconds()
	clear(f.header[classicCaptured:classicRecord])
	return f
}

// An EditableFile can be changed in place.
type EditableFile interface {
	io.ReaderAt
	io.WriterAt
}

// ConvertToNanoseconds turns a whole classic file of the format f, for which
// InNanoseconds must succeed, into one of the finer format. No record changes size.
func ConvertToNanoseconds(file EditableFile, f ClassicFormat) error {
	buffer := make([]byte, 1<<20)
	o := f.order
	for offset := int64(classicHeader); ; {
		size, err := file.ReadAt(buffer, offset)
		if err != nil && !errors.Is(err, io.EOF) {
			return err
		}
		if size < classicRecord {
			finer, _ := f.InNanoseconds()
			_, err := file.WriteAt(finer.header[:], 0)
			return err
		}
		var at int64
		for at+classicRecord <= int64(size) {
			record := buffer[at:]
			micros := o.uint32(record[classicFraction:])
			o.put32(record, o.uint32(record)+micros/1e6) // some writers let the fraction run past a second
			o.put32(record[classicFraction:], micros%1e6*1e3)
			at += classicRecord + int64(o.uint32(record[classicCaptured:]))
		}
		if _, err := file.WriteAt(buffer[:min(at, int64(size))], offset); err != nil {
			return err
		}
		offset += at
	}
}
