package decompress

import (
	"bytes"
	"encoding/binary"
	"errors"
	"hash/crc32"
)

// An xz stream, each of whose parts has a multiple of four bytes:
//
//	header:  magic | flags | CRC-32
//	blocks
//	index:   0 | count | for each block: size, size of content | zeros | CRC-32
//	footer:  CRC-32 | size of index | flags | magic
//	zeros
const (
	xzMagic        = "\xfd7zXZ\x00"
	xzFooterMagic  = "YZ"
	xzStreamHeader = 12
	xzStreamFooter = 12
	xzAlignment    = 4
)

var xzBlocks = memberFormat{
	find:       findXZBlock,
	newFraming: func() framing { return new(xzFraming) },
	newDecoder: func() memberDecoder { return new(xzDecoder) },
}

var errXZIndex = errors.New("the index does not match the blocks")

// An xzFraming reads the headers, indexes and footers of streams.
type xzFraming struct {
	stream streamHeader // "" between streams
	blocks xzTally
}

// An xzTally sums up the sizes of a stream's blocks in constant memory.
type xzTally struct {
	count uint64
	sum   uint32
}

func (t *xzTally) add(stored, content uint64) {
	sizes := binary.LittleEndian.AppendUint64(nil, stored+-stored%xzAlignment)
	t.sum = crc32.Update(t.sum, crc32.IEEETable, binary.LittleEndian.AppendUint64(sizes, content))
	t.count++
}

func (f *xzFraming) skipGap(in *input, previous memberExtent) (streamHeader, error) {
	if f.stream != "" {
		f.blocks.add(uint64((previous.end - previous.start).offset()), uint64(previous.content))
	}
	for {
		if f.stream == "" {
			if err := f.beginStream(in); err != nil {
				return "", err
			}
		}
		if next, err := in.Peek(1); err != nil || next[0] != 0 {
			return f.stream, notEOF(err)
		}
		start := in.offset()
		if err := f.readIndex(in); err != nil {
			return "", notEOF(err)
		}
		if err := f.readFooter(in, in.offset()-start); err != nil {
			return "", notEOF(err)
		}
		*f = xzFraming{}
	}
}

func (f *xzFraming) beginStream(in *input) error {
	head, err := in.Peek(xzAlignment)
	for string(head) == "\x00\x00\x00\x00" {
		_, _ = in.Discard(xzAlignment)
		head, err = in.Peek(xzAlignment)
	}
	if len(head) == 0 {
		return err
	}
	if err == nil && Detect(head) != XZ {
		return XZ.notAMember(head)
	}
	header, err := in.Peek(xzStreamHeader)
	if err != nil {
		return notEOF(err)
	}
	if rest, ok := bytes.CutPrefix(header, []byte(xzMagic)); !ok || !endsWithItsCRC(rest) {
		return errors.New("invalid stream header")
	}
	f.stream = streamHeader(header)
	_, _ = in.Discard(xzStreamHeader)
	return nil
}

// xzFlags returns the two bytes of a stream's header that name the check of its blocks.
func xzFlags(stream streamHeader) string { return string(stream[len(xzMagic):][:2]) }

func endsWithItsCRC(part []byte) bool {
	end := len(part) - crc32.Size
	return crc32.ChecksumIEEE(part[:end]) == binary.LittleEndian.Uint32(part[end:])
}

func (f *xzFraming) readIndex(in *input) error {
	index := xzIndexReader{in: in}
	index.number() // the 0 that tells the index from a block
	var listed xzTally
	for count := index.number(); index.err == nil && listed.count < count; {
		listed.add(index.number(), index.number())
	}
	var padding uint64
	for index.err == nil && in.offset()%xzAlignment != 0 {
		padding |= index.number()
	}
	if index.err != nil {
		return index.err
	}
	sum, err := in.Peek(crc32.Size)
	if err != nil {
		return err
	}
	if listed != f.blocks || padding != 0 || binary.LittleEndian.Uint32(sum) != index.sum {
		return errXZIndex
	}
	_, _ = in.Discard(crc32.Size)
	return nil
}

// An xzIndexReader reads the numbers of an index, sums their bytes, and keeps its first error.
type xzIndexReader struct {
	in  *input
	sum uint32
	err error
}

func (r *xzIndexReader) number() uint64 {
	for size := 1; r.err == nil; size++ {
		var coded []byte
		coded, r.err = r.in.Peek(size)
		if number, n := binary.Uvarint(coded); n > 0 {
			r.sum = crc32.Update(r.sum, crc32.IEEETable, coded)
			_, _ = r.in.Discard(n)
			return number
		} else if n < 0 {
			r.err = errXZIndex
		}
	}
	return 0
}

func (f *xzFraming) readFooter(in *input, indexSize int64) error {
	footer, err := in.Peek(xzStreamFooter)
	if err != nil {
		return err
	}
	fields := append(binary.LittleEndian.AppendUint32(nil, uint32(indexSize/xzAlignment-1)), xzFlags(f.stream)...)
	if binary.LittleEndian.Uint32(footer) != crc32.ChecksumIEEE(fields) || string(footer[crc32.Size:]) != string(fields)+xzFooterMagic {
		return errors.New("invalid stream footer")
	}
	_, _ = in.Discard(xzStreamFooter)
	return nil
}
