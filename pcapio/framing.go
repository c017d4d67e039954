package pcapio

// A Framing finds where the records of a capture end, and looks no further into them. It
// is for captures that capsplit has written itself, so it checks nothing. The zero Framing
// finds no records.
type Framing struct {
	pcapng  bool
	classic ClassicFormat
	order   byteOrder
	// header is the size of a classic file header that has yet to be passed.
	header int
}

// NewFraming returns the Framing of a classic file that begins with head, or else that of
// pcapng. AtStart says whether the first data will be the start of the file, or a later record.
func NewFraming(head []byte, atStart bool) Framing {
	format, err := ParseClassicHeader(head)
	f := Framing{pcapng: err != nil, classic: format, order: format.order}
	if atStart && !f.pcapng {
		f.header = classicHeader
	}
	return f
}

// Next passes the record, block or file header with which data begins. It returns its size,
// and where a packet's frame would begin in it. The size is 0 unless data has all of it.
func (f *Framing) Next(data []byte) (size, frameAt int) {
	var length uint64
	switch {
	case f.header > 0 && len(data) >= f.header:
		size, f.header = f.header, 0
		return size, size
	case f.header == 0 && f.classic.magic != 0 && len(data) >= classicRecord:
		frameAt = classicRecord
		if f.classic.magic == modifiedMagic {
			frameAt = modifiedRecord
		}
		captured, _ := f.classic.lengthFields(data)
		length = uint64(frameAt) + uint64(f.order.uint32(data[captured:]))
	case f.pcapng && len(data) >= smallestBlock:
		if startsSection(data) {
			f.order.big = data[blockBody] == byteOrderMagic>>24
		}
		length = uint64(f.order.uint32(data[blockSize:]))
		frameAt = packetFrame
	}
	if length < smallestBlock || length > uint64(len(data)) {
		return 0, 0
	}
	return int(length), min(frameAt, int(length))
}

// Pass passes the whole records with which data begins, and returns their size.
func (f *Framing) Pass(data []byte) (total int) {
	for {
		size, _ := f.Next(data[total:])
		if size == 0 {
			return total
		}
		total += size
	}
}
