package zstdenc

import (
	"encoding/binary"
	"math/bits"
	"slices"

	"github.com/klauspost/compress/fse"
)

const maxCodeBits = 11

// A huffman codes the literals of a block (RFC 8878, section 4.2). It judges
// them by a sample, so those that will not shrink cost little time.
type huffman struct {
	counts [256]uint32
	// lengths has the size of each byte's code, or 0 if it has none.
	lengths [256]uint8
	// codes has each code in its top bits, and the code's size in its lowest byte.
	codes   [256]uint64
	out     []byte
	weights fse.Scratch
}

// encode returns the table and the four streams, or nil if they gain little.
func (h *huffman) encode(literals []byte) []byte {
	// A table costs some dozens of bytes, and as much time as coding thousands.
	const leastWorthATable, leastGainShift = 200, 5
	if len(literals) < leastWorthATable {
		return nil
	}
	counted := h.count(literals)
	gain := int(int64(counted-h.entropy(counted)) * int64(len(literals)) / int64(counted))
	if gain < len(literals)>>leastGainShift+leastWorthATable || !h.buildLengths() {
		return nil
	}
	const tableAndPadding = 256
	out := h.appendTable(slices.Grow(h.out[:0], len(literals)*maxCodeBits/8+tableAndPadding))
	if out == nil {
		return nil
	}
	h.out = out
	const streams = 4
	sizes := len(out)
	share := (len(literals) + streams - 1) / streams
	at := sizes + 2*(streams-1)
	room := out[:cap(out)]
	for i := range streams {
		size := writeStream(room[at:], literals[i*share:min((i+1)*share, len(literals))], &h.codes)
		at += size
		if i < streams-1 {
			binary.LittleEndian.PutUint16(room[sizes+2*i:], uint16(size))
		}
	}
	if at > len(literals)-len(literals)>>leastGainShift {
		return nil
	}
	return room[:at]
}

// count fills counts, and returns their sum. It counts only a sample if that has nearly
// every byte value, since it then costs little to give the missing values a code too.
func (h *huffman) count(literals []byte) (total int) {
	const piece, step, leastToSample, fewMissing = 64, 5 * 64, 16 << 10, 32
	var tables [4][256]uint32 // four tables let the increments for a run of one byte overlap
	add := func(some []byte) {
		for ; len(some) >= 4; some = some[4:] {
			tables[0][some[0]]++
			tables[1][some[1]]++
			tables[2][some[2]]++
			tables[3][some[3]]++
		}
		for _, symbol := range some {
			tables[0][symbol]++
		}
	}
	sum := func(least uint32) (missing int) {
		total = 0
		for symbol := range h.counts {
			count := tables[0][symbol] + tables[1][symbol] + tables[2][symbol] + tables[3][symbol]
			missing += 1 - int(min(count, 1))
			h.counts[symbol] = max(count, least)
			total += int(h.counts[symbol])
		}
		return missing
	}
	if len(literals) >= leastToSample {
		for at := 0; at+piece <= len(literals); at += step {
			add(literals[at : at+piece])
		}
		if sum(1) <= fewMissing {
			return total
		}
		tables = [4][256]uint32{}
	}
	add(literals)
	sum(0)
	return total
}

// entropy returns about how many bytes the counted literals would take once coded. That is
// much quicker to find than their codes.
func (h *huffman) entropy(total int) int {
	sum := total * log2(uint32(total))
	for _, count := range &h.counts {
		sum -= int(count) * log2(count)
	}
	return sum / (8 * logUnit)
}

const logUnit = 256

// log2 is a binary logarithm in units of 1/logUnit. It uses integers, so that every
// processor gets the same.
func log2(value uint32) int {
	whole := bits.Len32(value|1) - 1
	fraction := int(uint8(value * logUnit >> (whole & 31)))
	// Between two powers of two, the curve is close to a parabola.
	const bulge = 89
	return whole*logUnit + fraction + fraction*(logUnit-fraction)*bulge/(logUnit*logUnit)
}

// buildLengths sets the code lengths, limited to maxCodeBits. It fails for fewer than two
// distinct bytes.
func (h *huffman) buildLengths() bool {
	var room [256]uint32
	byCount := room[:0]
	for symbol, count := range h.counts {
		if count > 0 {
			byCount = append(byCount, count<<8|uint32(symbol))
		}
	}
	n := len(byCount)
	if n < 2 {
		return false
	}
	sortByCount(byCount)

	// Nodes from 0 are the leaves, and those from n are made in order of weight.
	var weight [512]uint32
	var parent [512]uint16
	for i, leaf := range byCount {
		weight[i] = leaf >> 8
	}
	for leaf, joined, node := 0, n, n; node < 2*n-1; node++ {
		for range 2 {
			lightest := &joined
			if leaf < n && (joined == node || weight[leaf] <= weight[joined]) {
				lightest = &leaf
			}
			weight[node] += weight[*lightest]
			parent[*lightest] = uint16(node)
			*lightest++
		}
	}
	var depth [512]uint8
	var ofLength [maxCodeBits + 1]int
	excess := -1 << maxCodeBits // of the code space, in units of the longest code
	for node := 2*n - 3; node >= 0; node-- {
		depth[node] = depth[parent[node]] + 1
		if node < n {
			length := min(depth[node], maxCodeBits)
			ofLength[length]++
			excess += 1 << (maxCodeBits - length)
		}
	}
	// Each step makes one of the longest codes the sibling of the next longest.
	for ; excess > 0; excess-- {
		length := maxCodeBits - 1
		for ofLength[length] == 0 {
			length--
		}
		ofLength[maxCodeBits]--
		ofLength[length]--
		ofLength[length+1] += 2
	}
	clear(h.lengths[:])
	for length := maxCodeBits; length > 0; length-- {
		for _, leaf := range byCount[:ofLength[length]] {
			h.lengths[byte(leaf)] = uint8(length)
		}
		byCount = byCount[ofLength[length]:]
	}
	return true
}

// sortByCount sorts leaves that are in order of their lowest byte. A radix sort has
// no branch to mispredict, and is several times as fast as slices.Sort here.
func sortByCount(leaves []uint32) {
	var union uint32
	for _, leaf := range leaves {
		union |= leaf
	}
	const digitBits = 6
	var other [256]uint32
	for shift := 8; union>>shift != 0; shift += digitBits {
		var next [1 << digitBits]uint8
		for _, leaf := range leaves {
			next[leaf>>(shift&31)%(1<<digitBits)]++
		}
		start := uint8(0)
		for digit, count := range next {
			next[digit] = start
			start += count
		}
		for _, leaf := range leaves {
			place := &next[leaf>>(shift&31)%(1<<digitBits)]
			other[*place] = leaf
			*place++
		}
		copy(leaves, other[:])
	}
}

// appendTable sets the codes and appends their description, or returns nil if
// the format cannot describe them.
func (h *huffman) appendTable(dst []byte) []byte {
	longest := slices.Max(h.lengths[:])
	last := 0
	var next [maxCodeBits + 1]uint64
	var weights [256]uint8
	for symbol, length := range h.lengths {
		if length > 0 {
			next[length-1]++
			weights[symbol] = longest + 1 - length
			last = symbol
		}
	}
	// The longest codes have the lowest values. Before this loop, next[n-1] counts the codes
	// of n bits. After it, next[n] is the first of them.
	for length, value := longest, uint64(0); length > 0; length-- {
		next[length], value = value, (value+next[length-1])/2
	}
	for symbol, length := range h.lengths {
		h.codes[symbol] = next[length]<<(64-length) | uint64(length)
		next[length]++
	}

	// The last weight follows from the others.
	const direct, weightsLog = 128, 6
	h.weights.TableLog = weightsLog
	h.weights.Out = h.weights.Out[:0]
	if coded, err := fse.Compress(weights[:last], &h.weights); err == nil && len(coded) < min(direct, last/2) {
		return append(append(dst, byte(len(coded))), coded...)
	}
	if last > direct {
		return nil
	}
	dst = append(dst, byte(direct-1+last))
	weights[last] = 0
	for i := 0; i < last; i += 2 {
		dst = append(dst, weights[i]<<4|weights[i+1])
	}
	return dst
}

// writeStream writes the codes of some literals, last first, and returns their
// size. out must have room for them and eight bytes more.
func writeStream(out, literals []byte, codes *[256]uint64) int {
	var w bitWriter
	at := 0
	whole := len(literals) - len(literals)%groupLiterals
	for _, symbol := range slices.Backward(literals[whole:]) {
		w = w.putCode(codes[symbol])
	}
	w, at = w.flush(out, at)
	w, at = writeGroups(w, out, at, literals[:whole], codes)
	const endMark = 1
	return len(w.put(endMark, 1).close(out, at))
}

// groupLiterals is how many codes fit between two flushes.
const groupLiterals = 5

func (w bitWriter) putCode(code uint64) bitWriter {
	return bitWriter{w.pending | code>>(-code&63)<<(w.count&63), w.count + uint8(code)}
}

func writeGroupsPortably(w bitWriter, out []byte, at int, literals []byte, codes *[256]uint64) (bitWriter, int) {
	for end := len(literals); end >= groupLiterals; end -= groupLiterals {
		g := (*[groupLiterals]byte)(literals[end-groupLiterals:])
		w, at = w.putCode(codes[g[4]]).putCode(codes[g[3]]).putCode(codes[g[2]]).putCode(codes[g[1]]).putCode(codes[g[0]]).flush(out, at)
	}
	return w, at
}
