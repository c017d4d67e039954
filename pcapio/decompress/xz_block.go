package decompress

import (
	"bytes"
	"crypto/sha256"
	"errors"
	"hash"
	"hash/crc32"
	"hash/crc64"
	"io"
	"slices"

	"github.com/capsplit/capsplit/pcapio/decompress/internal/lzma2"
)

// An xzDecoder reads a block:
//
//	header | LZMA2 | zeros | check
type xzDecoder struct {
	in      *input
	header  xzHeader
	start   int64 // the offset of the LZMA2
	lzma2   lzma2.Reader
	content io.Reader // the LZMA2 behind the block's other filters
	size    int64
	check   hash.Hash // nil if the stream has none
}

func (d *xzDecoder) begin(in *input, stream streamHeader) (_ forecast, err error) {
	if d.check, err = newXZCheck(stream); err != nil {
		return forecast{}, err
	}
	header, err := in.Peek(1)
	if err == nil {
		header, err = in.Peek(xzHeaderSize(header[0]))
	}
	if err == nil {
		d.header, err = parseXZHeader(header)
	}
	if err != nil {
		return forecast{}, err
	}
	_, _ = in.Discard(len(header))
	d.in, d.start, d.size = in, in.offset(), 0
	d.lzma2.Reset(in.Reader, d.header.dictionary)
	d.content = &d.lzma2
	for _, filter := range d.header.filters {
		d.content = filter.NewReader(d.content)
	}
	return d.header.forecast(), nil
}

func newXZCheck(stream streamHeader) (hash.Hash, error) {
	switch xzFlags(stream) {
	case "\x00\x00":
		return nil, nil
	case "\x00\x01":
		return crc32.NewIEEE(), nil
	case "\x00\x04":
		return crc64.New(crc64.MakeTable(crc64.ECMA)), nil
	case "\x00\x0a":
		return sha256.New(), nil
	}
	return nil, XZ.unsupported("a check other than CRC32, CRC64 or SHA-256", "")
}

func (d *xzDecoder) Read(buffer []byte) (int, error) {
	n, err := d.content.Read(buffer)
	d.size += int64(n)
	if d.check != nil {
		d.check.Write(buffer[:n])
	}
	if errors.Is(err, io.EOF) {
		err = d.finish()
	}
	return n, err
}

// finish returns io.EOF if the block was sound.
func (d *xzDecoder) finish() error {
	stored := d.in.offset() - d.start
	if d.header.stored >= 0 && d.header.stored != stored || d.header.content >= 0 && d.header.content != d.size {
		return errors.New("a block does not have the size that its header says")
	}
	var sum []byte
	if d.check != nil {
		sum = d.check.Sum(nil)
	}
	if len(sum) < sha256.Size {
		slices.Reverse(sum) // a CRC is stored with its lowest byte first
	}
	want := append(make([]byte, -stored&(xzAlignment-1)), sum...)
	trailer, err := d.in.Peek(len(want))
	if err != nil {
		return notEOF(err)
	}
	if !bytes.Equal(trailer, want) {
		return errors.New("invalid checksum")
	}
	_, _ = d.in.Discard(len(want))
	return io.EOF
}
