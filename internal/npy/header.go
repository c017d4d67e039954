package npy

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"strconv"
	"strings"
)

// HeaderSize leaves room for any shape of up to MaxDimensions, and aligns the data as NumPy does.
const HeaderSize = 128

// MaxDimensions is the most that a row may have.
const MaxDimensions = 4

// A Type is that of an array's elements, by NumPy's name. All are little-endian.
type Type string

// The types.
const (
	Uint8   Type = "uint8"
	Int32   Type = "int32"
	Float32 Type = "float32"
)

// Size returns the bytes of one element.
func (t Type) Size() int {
	if t == Uint8 {
		return 1
	}
	return 4
}

func (t Type) descriptor() string {
	switch t {
	case Int32:
		return "<i4"
	case Float32:
		return "<f4"
	}
	return "|u1"
}

// A Row is the type and shape of an array, less its first dimension.
type Row struct {
	Type  Type
	Shape []int
}

// Size returns the bytes of one row.
func (r Row) Size() int {
	size := r.Type.Size()
	for _, dimension := range r.Shape {
		size *= dimension
	}
	return size
}

// Offset returns where a row begins in the file.
func (r Row) Offset(number int) int64 { return HeaderSize + int64(number)*int64(r.Size()) }

// Header returns the start of a file of so many rows.
func (r Row) Header(rows int) []byte {
	const magic = "\x93NUMPY\x01\x00"
	const textSize = HeaderSize - len(magic) - 2
	var shape strings.Builder
	shape.WriteString(strconv.Itoa(rows))
	for _, dimension := range r.Shape {
		shape.WriteString(", " + strconv.Itoa(dimension))
	}
	if len(r.Shape) == 0 {
		shape.WriteString(",")
	}
	text := fmt.Sprintf("{'descr': '%s', 'fortran_order': False, 'shape': (%s), }", r.Type.descriptor(), &shape)
	return fmt.Appendf(binary.LittleEndian.AppendUint16([]byte(magic), uint16(textSize)), "%-*s\n", textSize-1, text)
}

// IsHeader reports whether data is what Header gives for so many rows.
func (r Row) IsHeader(data []byte, rows int) bool { return bytes.Equal(data, r.Header(rows)) }
