package lzma2

import "math/bits"

const (
	// A state stands for the kinds of the last few symbols. In those from
	// firstMatchState up, the last was not a literal.
	states          = 12
	firstMatchState = 7

	maxContextBits = 4
	minMatch       = 2

	// The slot of a distance gives its size and its two highest bits.
	firstLongSlot = 4  // has more bits than these
	firstEvenSlot = 14 // has probabilities only for its lowest bits
	lowestBits    = 4
)

var stateAfterLiteral = [states]uint8{0, 0, 0, 0, 1, 2, 3, 4, 5, 6, 4, 5}

// A model is what LZMA has learnt from the symbols so far.
type model struct {
	properties
	state uint8
	// recent has the distances of the last matches, less one.
	recent [4]uint32

	// A match may repeat a recent distance: the first, the second or a later one.
	isMatch, isLong                           [states][1 << maxContextBits]probability
	isRepeat, pastFirst, pastSecond, isFourth [states]probability

	matchLength, repeatLength lengthModel
	slot                      [4][64]probability
	distanceBits              [firstEvenSlot][32]probability
	lowest                    [1 << lowestBits]probability
	// A literal has a plain tree, and one each for where a 0 and a 1 are expected.
	literal [1 << maxContextBits][3][256]probability
}

type lengthModel struct {
	pastShort, pastMiddle [1]probability
	short, middle         [1 << maxContextBits][8]probability
	long                  [256]probability
}

// properties say which bits of the previous byte and of the position choose among
// probabilities. LZMA calls them lc, lp and pb.
type properties struct {
	previousBits              uint8
	literalMask, positionMask int
}

func parseProperties(b byte) (p properties, ok bool) {
	lc, lp, pb := b%9, b/9%5, b/45
	return properties{lc, 1<<lp - 1, 1<<pb - 1}, lc+lp <= maxContextBits && pb <= maxContextBits
}

func (m *model) reset() {
	m.state, m.recent = 0, [4]uint32{}
	makeEven(m.isRepeat[:], m.pastFirst[:], m.pastSecond[:], m.isFourth[:], m.lowest[:])
	for i := range states {
		makeEven(m.isMatch[i][:], m.isLong[i][:])
	}
	for _, l := range []*lengthModel{&m.matchLength, &m.repeatLength} {
		makeEven(l.pastShort[:], l.pastMiddle[:], l.long[:])
		for i := range l.short {
			makeEven(l.short[i][:], l.middle[i][:])
		}
	}
	for i := range m.slot {
		makeEven(m.slot[i][:])
	}
	for i := range m.distanceBits {
		makeEven(m.distanceBits[i][:])
	}
	for i := range (m.literalMask + 1) << m.previousBits {
		makeEven(m.literal[i][0][:], m.literal[i][1][:], m.literal[i][2][:])
	}
}

func makeEven(groups ...[]probability) {
	for _, group := range groups {
		for i := range group {
			group[i] = probabilityOne / 2
		}
	}
}

// decodeSymbol adds a literal to the window, or returns the length of a match at the
// distance recent[0].
func (m *model) decodeSymbol(r *rangeDecoder, w *window) (length int) {
	state, position := m.state, w.written&m.positionMask
	if r.bit(&m.isMatch[state][position]) == 0 {
		w.data[w.written] = m.decodeLiteral(r, w)
		w.written++
		m.state = stateAfterLiteral[state]
		return 0
	}
	switch {
	case r.bit(&m.isRepeat[state]) == 0:
		m.enterState(7, 10)
		length = m.matchLength.decode(r, position)
		m.recent = [4]uint32{m.decodeDistance(r, length), m.recent[0], m.recent[1], m.recent[2]}
		return length
	case r.bit(&m.pastFirst[state]) == 1:
		which := 1 + r.bit(&m.pastSecond[state])
		if which == 2 {
			which += r.bit(&m.isFourth[state])
		}
		for ; which > 0; which-- {
			m.recent[which], m.recent[which-1] = m.recent[which-1], m.recent[which]
		}
	case r.bit(&m.isLong[state][position]) == 0:
		m.enterState(9, 11)
		return 1
	}
	m.enterState(8, 11)
	return m.repeatLength.decode(r, position)
}

func (m *model) enterState(afterLiteral, afterMatch uint8) {
	next := afterMatch
	if m.state < firstMatchState {
		next = afterLiteral
	}
	m.state = next
}

func (m *model) decodeLiteral(r *rangeDecoder, w *window) byte {
	trees := &m.literal[(w.written&m.literalMask)<<m.previousBits|int(w.previous())>>(8-m.previousBits)]
	node := uint32(1)
	if m.state >= firstMatchState {
		// The byte that would have continued the match is expected, until a bit differs.
		expected := w.data[w.index(m.recent[0])]
		for agrees := true; agrees && node < 256; expected <<= 1 {
			bit := r.bit(&trees[1+expected>>7][node])
			node, agrees = 2*node+bit, bit == uint32(expected>>7)
		}
	}
	return byte(r.descend(trees[0][:], node))
}

func (l *lengthModel) decode(r *rangeDecoder, position int) int {
	switch {
	case r.bit(&l.pastShort[0]) == 0:
		return minMatch + int(r.tree(l.short[position][:]))
	case r.bit(&l.pastMiddle[0]) == 0:
		return minMatch + 8 + int(r.tree(l.middle[position][:]))
	}
	return minMatch + 16 + int(r.tree(l.long[:]))
}

// decodeDistance returns the distance less one.
func (m *model) decodeDistance(r *rangeDecoder, length int) uint32 {
	slot := r.tree(m.slot[min(length-minMatch, len(m.slot)-1)][:])
	if slot < firstLongSlot {
		return slot
	}
	count := slot/2 - 1
	distance := (2 | slot&1) << count
	if slot < firstEvenSlot {
		return distance | reversed(r.tree(m.distanceBits[slot][:1<<count]), count)
	}
	distance |= r.evenBits(count-lowestBits) << lowestBits
	return distance | reversed(r.tree(m.lowest[:]), lowestBits)
}

func reversed(number, count uint32) uint32 {
	return uint32(bits.Reverse8(uint8(number)) >> (8 - count))
}
