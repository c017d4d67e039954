package decompress

import (
	"encoding/binary"
	"errors"
	"math/bits"
)

// A bzip2 stream, in which nothing after the header is aligned to bytes:
//
//	"BZh" | level | blocks | end mark | CRC of the blocks' CRCs | bits to fill the byte
//
// A block:
//
//	block mark | CRC | coded data
const (
	bzip2Magic        = "BZh"
	bzip2StreamHeader = 4

	bzip2BlockMark = 0x314159265359
	bzip2EndMark   = 0x177245385090
	bzip2MarkBits  = 48
	bzip2SumBits   = 32
)

var bzip2Blocks = memberFormat{
	find:       findBzip2Block,
	newFraming: func() framing { return new(bzip2Framing) },
	newDecoder: func() memberDecoder { return new(bzip2Decoder) },
}

var errNoBzip2Mark = errors.New("the start of a block or the end of the stream is missing")

// A bzip2Framing reads the headers and ends of streams.
type bzip2Framing struct {
	stream streamHeader // "" between streams
	sum    uint32
}

func (f *bzip2Framing) skipGap(in *input, _ memberExtent) (streamHeader, error) {
	for {
		if f.stream == "" {
			if err := f.beginStream(in); err != nil {
				return "", err
			}
		}
		sum, err := peekBits(in, bzip2MarkBits, bzip2SumBits)
		if err != nil {
			return "", err
		}
		switch mark, _ := peekBits(in, 0, bzip2MarkBits); {
		case mark == bzip2BlockMark:
			f.sum = bits.RotateLeft32(f.sum, 1) ^ uint32(sum)
			return f.stream, nil
		case mark != bzip2EndMark:
			return "", errNoBzip2Mark
		case uint32(sum) != f.sum:
			return "", errors.New("invalid stream checksum")
		}
		in.moveTo((in.position() + bzip2MarkBits + bzip2SumBits + 7) &^ 7)
		*f = bzip2Framing{}
	}
}

func (f *bzip2Framing) beginStream(in *input) error {
	header, err := in.Peek(bzip2StreamHeader)
	switch {
	case len(header) == 0:
		return err
	case err != nil:
		return notEOF(err)
	case Detect(header) != Bzip2:
		return Bzip2.notAMember(header)
	case header[3] < '1' || header[3] > '9':
		return errors.New("invalid block size")
	}
	f.stream = streamHeader(header)
	_, _ = in.Discard(bzip2StreamHeader)
	return nil
}

// peekBits returns up to 56 bits that lie some bits ahead, the highest first.
func peekBits(in *input, ahead, count int) (uint64, error) {
	end := in.usedBits + ahead + count
	data, err := in.Peek((end + 7) / 8)
	var word uint64
	for _, b := range data {
		word = word<<8 | uint64(b)
	}
	return word >> (-end & 7) & (1<<count - 1), notEOF(err)
}

// bzip2SecondBytes has the values that the second byte of a block can have.
var bzip2SecondBytes = func() (possible [256]bool) {
	for shift := range 8 {
		possible[byte(uint64(bzip2BlockMark)>>(32+shift))] = true
	}
	return possible
}()

func findBzip2Block(window []byte, _ int64) int {
	for at := range len(window) - 7 {
		if !bzip2SecondBytes[window[at+1]] {
			continue
		}
		word := binary.BigEndian.Uint64(window[at:])
		for shift := range 8 {
			if word<<shift>>(64-bzip2MarkBits) == bzip2BlockMark {
				return 8*at + shift
			}
		}
	}
	return -1
}

// moveToBzip2Mark moves to the mark that follows a block, which lies within eight bits.
func moveToBzip2Mark(in *input) error {
	for ahead := range 8 {
		mark, err := peekBits(in, ahead, bzip2MarkBits)
		if err != nil {
			return err
		}
		if mark == bzip2BlockMark || mark == bzip2EndMark {
			in.moveTo(in.position() + position(ahead))
			return nil
		}
	}
	return errNoBzip2Mark
}
