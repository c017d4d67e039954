package lzma2

// A probability is the chance that a bit is 0, in parts of probabilityOne. It follows
// the bits that are decoded with it.
type probability uint16

const (
	probabilityBits = 11
	probabilityOne  = 1 << probabilityBits
	adaptionShift   = 5

	// minWidth is the width below which the range takes in another byte.
	minWidth = 1 << 24
	// rangeStartBytes is the input that starts a range decoder.
	rangeStartBytes = 5
	// maxSymbolBytes is the most input that one literal or match takes.
	maxSymbolBytes = 21
)

// A rangeDecoder decodes the bits of one chunk. It may read a symbol past the end of the
// chunk, so that its caller need only check once for each symbol.
type rangeDecoder struct {
	width, code uint32
	at          int
	in          [maxChunkBytes + maxSymbolBytes]byte
}

func (r *rangeDecoder) normalize() {
	if r.width < minWidth {
		r.width <<= 8
		r.code = r.code<<8 | uint32(r.in[r.at])
		r.at++
	}
}

func (r *rangeDecoder) bit(p *probability) uint32 {
	r.normalize()
	bound := r.width >> probabilityBits * uint32(*p)
	if r.code < bound {
		r.width = bound
		*p += (probabilityOne - *p) >> adaptionShift
		return 0
	}
	r.width -= bound
	r.code -= bound
	*p -= *p >> adaptionShift
	return 1
}

// tree decodes a number below the size of a binary tree, whose root is at index 1.
func (r *rangeDecoder) tree(nodes []probability) uint32 { return r.descend(nodes, 1) }

// descend decodes the rest of a number from a node of its tree. Most of the time is spent
// here, on bits that a processor cannot predict. So it does what bit does without a
// branch, and loads both children of a node before it knows which it needs.
func (r *rangeDecoder) descend(nodes []probability, node uint32) uint32 {
	last := uint32(len(nodes) - 1)
	width, code, p := r.width, r.code, uint32(nodes[node&last])
	for node <= last {
		if width < minWidth {
			width <<= 8
			code = code<<8 | uint32(r.in[r.at])
			r.at++
		}
		next, ifOne := uint32(nodes[2*node&last]), uint32(nodes[(2*node+1)&last])
		bound := width >> probabilityBits * p
		isOne, widthIfOne, codeIfOne := code >= bound, width-bound, code-bound
		width = bound
		if isOne {
			width, code, next = widthIfOne, codeIfOne, ifOne
		}
		bit := oneIf(isOne)
		// For a 1, moving towards 31 and rounding down equals moving towards 0 and rounding up.
		target := probabilityOne - -bit&(probabilityOne-31)
		nodes[node] = probability(p + (target-p)>>adaptionShift)
		node, p = 2*node+bit, next
	}
	r.width, r.code = width, code
	return node & last
}

func oneIf(condition bool) uint32 {
	if condition {
		return 1
	}
	return 0
}

// evenBits decodes a number whose bits are as likely 0 as 1.
func (r *rangeDecoder) evenBits(count uint32) (number uint32) {
	for range count {
		r.normalize()
		r.width >>= 1
		bit := oneIf(r.code >= r.width)
		r.code -= r.width & -bit
		number = 2*number + bit
	}
	return number
}
