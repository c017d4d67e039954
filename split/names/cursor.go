package names

// A cursor reads the fields of a message in turn. Past the end, they are empty or
// zero. Unlike cryptobyte.String, it can return the start of a field that was cut
// short, which is usual in a capture.
type cursor struct {
	rest []byte
	// cut is set once a field has run past the end.
	cut bool
}

// take returns the next field, or nil if it is not whole.
func (c *cursor) take(size int) (field []byte) {
	if size > len(c.rest) {
		c.rest, c.cut = nil, true
		return nil
	}
	field, c.rest = c.rest[:size], c.rest[size:]
	return field
}

// takeAtMost returns as much of the next field as there is.
func (c *cursor) takeAtMost(size int) []byte {
	if rest := c.rest; size > len(rest) {
		c.rest, c.cut = nil, true
		return rest
	}
	return c.take(size)
}

// takeCounted takes up to *left bytes of a field that may span segments, and subtracts them from *left.
func (c *cursor) takeCounted(left *uint32) []byte {
	taken := c.take(int(min(uint64(*left), uint64(len(c.rest)))))
	*left -= uint32(len(taken))
	return taken
}

func (c *cursor) uint8() int {
	if field := c.take(1); field != nil {
		return int(field[0])
	}
	return 0
}

func (c *cursor) uint16() int {
	if field := c.take(2); field != nil {
		return be16(field)
	}
	return 0
}

// varint reads QUIC's variable-length integer. Values too large to be a length are capped.
func (c *cursor) varint() int {
	const huge = 1 << 29
	first := c.uint8()
	value := uint64(first & 0x3f)
	for _, b := range c.take(1<<(first>>6) - 1) {
		value = value<<8 | uint64(b)
	}
	return int(min(value, huge))
}

// A splitNumber is a big-endian number whose bytes may come in several segments.
type splitNumber struct {
	value uint64
	have  uint8
}

// read takes bytes until the number has size of them. It then returns the number, and is ready for another.
func (n *splitNumber) read(c *cursor, size uint8) (value uint64, whole bool) {
	value = n.value
	taken := c.takeAtMost(int(size - n.have))
	for _, b := range taken {
		value = value<<8 | uint64(b)
	}
	if have := n.have + uint8(len(taken)); have < size {
		*n = splitNumber{value, have}
		return 0, false
	}
	*n = splitNumber{}
	return value, true
}

func be16(b []byte) int { return int(b[0])<<8 | int(b[1]) }
func be24(b []byte) int { return int(b[0])<<16 | be16(b[1:]) }
