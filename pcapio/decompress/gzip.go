package decompress

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"errors"
	"hash/crc32"
	"io"
)

// A gzip member (RFC 1952):
//
//	magic | method | flags | time, level, system | optional fields | DEFLATE | CRC-32 | size
const (
	gzipMagic   = "\x1f\x8b"
	gzipDeflate = 8
	gzipHeader  = 10
	gzipTrailer = 8

	gzipHasHeaderSum = 1 << 1
	gzipHasExtra     = 1 << 2
	gzipHasName      = 1 << 3
	gzipHasComment   = 1 << 4

	inflaterBytes = 256 << 10
)

var gzipMembers = memberFormat{
	find:       findMagic(gzipMagic + "\x08"),
	newFraming: func() framing { return plainGaps(skipZeros) },
	newDecoder: func() memberDecoder { return new(gzipDecoder) },
}

type gzipDecoder struct {
	stored    *bufio.Reader
	sum, size uint32
	inflater  inflater
}

// skipZeros passes the zeros that a tape or a block device leaves after a member,
// as gzip itself does.
func skipZeros(stored *bufio.Reader) error {
	for {
		b, err := stored.ReadByte()
		if err != nil {
			return err
		}
		if b != 0 {
			return stored.UnreadByte()
		}
	}
}

func (g *gzipDecoder) begin(in *input, _ streamHeader) (forecast, error) {
	return forecast{memory: inflaterBytes}, g.open(in.Reader)
}

func (g *gzipDecoder) open(stored *bufio.Reader) error {
	g.stored, g.sum = stored, 0
	err := g.readHeader()
	g.sum, g.size = 0, 0
	g.inflater.Reset(stored)
	return err
}

func (g *gzipDecoder) readHeader() error {
	header, err := g.field(gzipHeader)
	switch {
	case err != nil:
		return err
	case !bytes.HasPrefix(header, []byte(gzipMagic)):
		return Gzip.notAMember(header)
	case header[2] != gzipDeflate: // the only method that was ever defined
		return errors.New("invalid header")
	}
	flags := header[3]
	if flags&gzipHasExtra != 0 {
		size, err := g.field(2)
		if err != nil {
			return err
		}
		if _, err := g.field(int(binary.LittleEndian.Uint16(size))); err != nil {
			return err
		}
	}
	for _, text := range [...]byte{gzipHasName, gzipHasComment} {
		if flags&text != 0 {
			if err := g.skipText(); err != nil {
				return err
			}
		}
	}
	if flags&gzipHasHeaderSum == 0 {
		return nil
	}
	want := uint16(g.sum)
	sum, err := g.field(2)
	if err == nil && binary.LittleEndian.Uint16(sum) != want {
		return errors.New("invalid header checksum")
	}
	return err
}

// field consumes and sums bytes of the header, which are valid until the next read.
func (g *gzipDecoder) field(size int) ([]byte, error) {
	field, err := g.stored.Peek(size)
	g.sum = crc32.Update(g.sum, crc32.IEEETable, field)
	_, _ = g.stored.Discard(len(field))
	return field, err
}

func (g *gzipDecoder) skipText() error {
	for {
		text, err := g.stored.ReadSlice(0)
		g.sum = crc32.Update(g.sum, crc32.IEEETable, text)
		if !errors.Is(err, bufio.ErrBufferFull) {
			return err
		}
	}
}

func (g *gzipDecoder) Read(buffer []byte) (int, error) {
	n, err := g.inflater.Read(buffer)
	g.sum = crc32.Update(g.sum, crc32.IEEETable, buffer[:n])
	g.size += uint32(n)
	if !errors.Is(err, io.EOF) {
		return n, err
	}
	trailer, err := g.stored.Peek(gzipTrailer)
	if err != nil {
		return n, notEOF(err)
	}
	if binary.LittleEndian.Uint32(trailer) != g.sum || binary.LittleEndian.Uint32(trailer[4:]) != g.size {
		return n, errors.New("invalid checksum")
	}
	_, _ = g.stored.Discard(gzipTrailer)
	return n, io.EOF
}
