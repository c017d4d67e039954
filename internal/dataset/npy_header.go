package dataset

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"strconv"
	"strings"
)

// arrayHeaderSize leaves room for any shape of up to MaxDimensions, and aligns the data as NumPy does.
const arrayHeaderSize = 128

// MaxDimensions is the most that a row may have.
const MaxDimensions = 4

// A ValueType is that of an array's elements, by NumPy's name. All are little-endian.
type ValueType string

// The types.
const (
	Uint8   ValueType = "uint8"
	Int32   ValueType = "int32"
	Float32 ValueType = "float32"
)

// Size returns the bytes of one element.
func (t ValueType) Size() int {
	if t == Uint8 {
		return 1
	}
	return 4
}

func (t ValueType) descriptor() string {
	switch t {
	case Int32:
		return "<i4"
	case Float32:
		return "<f4"
	}
	return "|u1"
}

// A RowShape is the type and shape of an array, less its first dimension.
type RowShape struct {
	Type  ValueType
	Shape []int
}

// Size returns the bytes of one row.
func (r RowShape) Size() int {
	size := r.Type.Size()
	for _, dimension := range r.Shape {
		size *= dimension
	}
	return size
}

// Offset returns where a row begins in the file.
func (r RowShape) Offset(number int) int64 { return arrayHeaderSize + int64(number)*int64(r.Size()) }

// Header returns the start of a file of so many rows.
func (r RowShape) Header(rows int) []byte {
	const magic = "\x93NUMPY\x01\x00"
	const textSize = arrayHeaderSize - len(magic) - 2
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
func (r RowShape) IsHeader(data []byte, rows int) bool { return bytes.Equal(data, r.Header(rows)) }
