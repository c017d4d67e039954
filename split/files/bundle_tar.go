package files

import (
	"io"
	"strconv"
)

// These are the offsets of the fields of a POSIX ustar header, and their limits.
const (
	tarBlock                                                   = 512
	tarMode, tarOwner, tarGroup, tarSize, tarTime, tarChecksum = 100, 108, 116, 124, 136, 148
	tarType, tarMagic                                          = 156, 257

	tarFile, tarExtension = '0', 'x'
	maxTarName            = tarMode
	maxTarNumber          = 1<<33 - 1
)

// tarLayout is the pax format: ustar, after an extended header if a name or a size does not fit.
type tarLayout struct{}

func (t tarLayout) appendHeader(dst []byte, e *entry) []byte {
	var records []byte
	size := e.stored
	if len(e.name) > maxTarName {
		records = appendPaxRecord(records, "path", e.name)
	}
	if size > maxTarNumber {
		records = appendPaxRecord(records, "size", strconv.AppendInt(nil, size, 10))
		size = 0
	}
	if len(records) > 0 {
		dst = appendUstar(dst, tarExtension, []byte("PaxHeader"), int64(len(records)), e.seconds)
		dst = append(append(dst, records...), make([]byte, t.padding(int64(len(records))))...)
	}
	return appendUstar(dst, tarFile, e.name, size, e.seconds)
}

// appendPaxRecord appends "LENGTH key=value\n", whose length counts its own digits.
func appendPaxRecord(dst []byte, key string, value []byte) []byte {
	rest := len(" =\n") + len(key) + len(value)
	length := rest + len(strconv.Itoa(rest+len(strconv.Itoa(rest))))
	dst = append(append(strconv.AppendInt(dst, int64(length), 10), ' '), key...)
	return append(append(append(dst, '='), value...), '\n')
}

func appendUstar(dst []byte, kind byte, name []byte, size, seconds int64) []byte {
	dst = append(dst, make([]byte, tarBlock)...)
	header := dst[len(dst)-tarBlock:]
	copy(header[:maxTarName], name)
	putOctal(header[tarMode:tarOwner], memberMode)
	putOctal(header[tarOwner:tarGroup], 0)
	putOctal(header[tarGroup:tarSize], 0)
	putOctal(header[tarSize:tarTime], size)
	putOctal(header[tarTime:tarChecksum], min(max(seconds, 0), maxTarNumber))
	copy(header[tarChecksum:tarType], "        ")
	header[tarType] = kind
	const magic = "ustar\x0000"
	copy(header[tarMagic:], magic)
	var sum int64
	for _, used := range [...][]byte{header[:tarType+1], header[tarMagic:][:len(magic)]} {
		for _, b := range used {
			sum += int64(b)
		}
	}
	putOctal(header[tarChecksum:tarType-1], sum)
	return dst
}

// putOctal fills a field with digits, and a last zero byte.
func putOctal(field []byte, number int64) {
	field[len(field)-1] = 0
	for i := len(field) - 2; i >= 0; i, number = i-1, number>>3 {
		field[i] = '0' + byte(number&7)
	}
}

func (tarLayout) padding(stored int64) int   { return int(-stored & (tarBlock - 1)) }
func (tarLayout) record(*entry, int64) error { return nil }

// finish writes two empty blocks.
func (tarLayout) finish(out io.Writer, _ int64) error {
	_, err := out.Write(make([]byte, 2*tarBlock))
	return err
}
