package decompress

import "encoding/binary"

// inputMargin is the input that one turn of a fast loop may load.
const inputMargin = 24

// portableLoop decodes literals and matches from a bit position until the window
// is full or the input is within its margin. It stops ahead of any other symbol,
// or a bad match. It returns the new bit position and the new end of the window.
func portableLoop(t *tables, in []byte, at int, window *[fullAt + slackBytes]byte, written int) (int, int) {
	const literalMask, distanceMask = 1<<literalBits - 1, 1<<distanceBits - 1
	for written < fullAt && at>>3 < len(in)-inputMargin {
		// These 57 bits hold the longest match, or four literals from the root.
		bits := binary.LittleEndian.Uint64(in[at>>3:]) >> (at & 7)
		e := t.literals[bits&literalMask]
		if e&isLiteral != 0 {
			for count := 0; count < 4 && e&isLiteral != 0; count++ {
				window[written] = byte(e >> 16)
				written++
				at += int(e.width())
				bits >>= e.width()
				e = t.literals[bits&literalMask]
			}
			continue
		}
		next := at
		if e&isLink != 0 {
			bits >>= literalBits
			next += literalBits
			e = t.literals[e.follow(bits)]
			if e&isLiteral != 0 {
				window[written] = byte(e >> 16)
				written++
				at = next + int(e.width())
				continue
			}
		}
		length := e.value(bits)
		bits >>= e.width()
		d := t.distances[bits&distanceMask]
		if d&isLink != 0 {
			bits >>= distanceBits
			next += distanceBits
			d = t.distances[d.follow(bits)]
		}
		distance := d.value(bits)
		if (e|d)&isUnusual != 0 || distance > written {
			break
		}
		at = next + int(e.width()+d.width())
		copyMatch(window, written, distance, length)
		written += length
	}
	return at, written
}

// copyMatch may write up to 15 bytes too many.
func copyMatch(window *[fullAt + slackBytes]byte, to, distance, length int) {
	from, end := to-distance, to+length
	if distance >= 16 {
		for ; to < end; to, from = to+16, from+16 {
			*(*[16]byte)(window[to:]) = [16]byte(window[from:])
		}
		return
	}
	for to < end {
		to += copy(window[to:end], window[from:to])
	}
}
