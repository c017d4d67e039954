package decompress

const (
	maxLiteralCodes  = 286
	maxDistanceCodes = 30
)

// beginBlock consumes a block's header, or nothing if a part of it is missing.
func (r *inflater) beginBlock(in *bitReader) (err error) {
	ahead, next := *in, inCodedBlock
	last := ahead.take(1) == 1
	switch ahead.take(2) {
	case 0:
		ahead.align()
		next = inStoredBlock
		r.storedLeft = ahead.take(16)
		if ahead.take(16) != r.storedLeft^0xffff {
			err = deflateError("a stored block's two lengths differ")
		}
	case 1:
		r.tables.useFixedCodes()
	case 2:
		err = r.tables.readCodes(&ahead)
	default:
		err = deflateError("invalid block type")
	}
	if ahead.overrun() {
		return errNeedInput
	}
	*in, r.phase, r.lastBlock = ahead, next, last
	return err
}

func (t *tables) useFixedCodes() {
	if t.fixed {
		return
	}
	var lengths [288 + 32]uint8
	symbol := 0
	for _, run := range [...]struct{ end, length int }{{144, 8}, {256, 9}, {280, 7}, {288, 8}, {len(lengths), 5}} {
		for ; symbol < run.end; symbol++ {
			lengths[symbol] = uint8(run.length)
		}
	}
	t.fixed = t.build(lengths[:288], lengths[288:])
}

func (t *tables) readCodes(in *bitReader) error {
	t.fixed = false
	literals := 257 + in.take(5)
	distances := 1 + in.take(5)
	lengthCodes := 4 + in.take(4)
	if literals > maxLiteralCodes || distances > maxDistanceCodes {
		return deflateError("a block has too many codes")
	}
	var lengths [maxLiteralCodes + maxDistanceCodes]uint8
	if err := readLengths(in, lengthCodes, lengths[:literals+distances]); err != nil {
		return err
	}
	if in.overrun() {
		return errNeedInput
	}
	if !t.build(lengths[:literals], lengths[literals:literals+distances]) {
		return errCodeLengths
	}
	return nil
}

const errCodeLengths = deflateError("invalid code lengths")

// readLengths reads the lengths of a block's codes, which are themselves coded.
func readLengths(in *bitReader, lengthCodes int, lengths []uint8) error {
	const rootBits = 7
	order := [...]uint8{16, 17, 18, 0, 8, 7, 9, 6, 10, 5, 11, 4, 12, 3, 13, 2, 14, 1, 15}
	var own [len(order)]uint8
	for _, symbol := range order[:lengthCodes] {
		own[symbol] = uint8(in.take(3))
	}
	var table [1 << rootBits]entry
	if !buildTable(table[:], rootBits, own[:], symbolEntries().lengths[:]) {
		return errCodeLengths
	}
	for at := 0; at < len(lengths); {
		e := table[in.peek()&(1<<rootBits-1)]
		in.at += int(e.width())
		var repeated uint8
		var count int
		switch symbol := e.base(); {
		case e&isUnusual != 0, symbol == 16 && at == 0:
			return errCodeLengths
		case symbol < 16:
			lengths[at] = uint8(symbol)
			at++
			continue
		case symbol == 16:
			repeated = lengths[at-1]
			count = 3 + in.take(2)
		case symbol == 17:
			count = 3 + in.take(3)
		default:
			count = 11 + in.take(7)
		}
		if at+count > len(lengths) {
			return errCodeLengths
		}
		for range count {
			lengths[at] = repeated
			at++
		}
	}
	return nil
}
