package names

// fields reads a message's fields in turn. Past the end, they are empty or zero.
type fields struct {
	rest []byte
	cut  bool
}

func (f *fields) take(size int) (field []byte) {
	if size > len(f.rest) {
		f.rest, f.cut = nil, true
		return nil
	}
	field, f.rest = f.rest[:size], f.rest[size:]
	return field
}

// takeAtMost is take for a field whose beginning is of use without the rest.
func (f *fields) takeAtMost(size int) []byte {
	if rest := f.rest; size > len(rest) {
		f.rest, f.cut = nil, true
		return rest
	}
	return f.take(size)
}

func (f *fields) uint8() int {
	if field := f.take(1); field != nil {
		return int(field[0])
	}
	return 0
}

func (f *fields) uint16() int {
	if field := f.take(2); field != nil {
		return be16(field)
	}
	return 0
}

// varint reads QUIC's integer. Values too large to be a length all read as the same.
func (f *fields) varint() int {
	const huge = 1 << 29
	first := f.uint8()
	value := uint64(first & 0x3f)
	for _, b := range f.take(1<<(first>>6) - 1) {
		value = value<<8 | uint64(b)
	}
	return int(min(value, huge))
}

func be16(b []byte) int { return int(b[0])<<8 | int(b[1]) }
func be24(b []byte) int { return int(b[0])<<16 | be16(b[1:]) }
