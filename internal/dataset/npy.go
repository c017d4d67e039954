package dataset

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"strconv"
	"strings"
)

// An array is a file in NumPy's NPY format, version 1.0:
//
//	\x93NUMPY 1 0 | header length | {'descr': '|u1', ... 'shape': (rows, ...)} | row 0 | row 1 | ...
//
// The header is written last, so an unfinished array does not load.

// arrayHeaderSize leaves room for any shape of up to maxDimensions, and aligns the data as NumPy does.
const arrayHeaderSize = 128

// maxDimensions is the most dimensions that a row may have.
const maxDimensions = 4

// A valueType is the type of an array's elements, by NumPy's name. All are little-endian.
type valueType string

const (
	uint8Type   valueType = "uint8"
	int32Type   valueType = "int32"
	float32Type valueType = "float32"
)

// size returns the bytes of one element.
func (t valueType) size() int {
	if t == uint8Type {
		return 1
	}
	return 4
}

func (t valueType) descriptor() string {
	switch t {
	case int32Type:
		return "<i4"
	case float32Type:
		return "<f4"
	}
	return "|u1"
}

// A rowShape is the type and shape of an array, without its first dimension.
type rowShape struct {
	Type  valueType
	Shape []int
}

// size returns the bytes of one row.
func (r rowShape) size() int {
	size := r.Type.size()
	for _, dimension := range r.Shape {
		size *= dimension
	}
	return size
}

// offset returns where a row begins in the file.
func (r rowShape) offset(number int) int64 { return arrayHeaderSize + int64(number)*int64(r.size()) }

// header returns the start of a file of so many rows.
func (r rowShape) header(rows int) []byte {
	const magic = "\x93NUMPY\x01\x00"
	const textSize = arrayHeaderSize - len(magic) - 2
	shape := joinShape(append([]int{rows}, r.Shape...), ", ")
	if len(r.Shape) == 0 {
		shape += "," // a Python tuple of one
	}
	text := fmt.Sprintf("{'descr': '%s', 'fortran_order': False, 'shape': (%s), }", r.Type.descriptor(), shape)
	return fmt.Appendf(binary.LittleEndian.AppendUint16([]byte(magic), uint16(textSize)), "%-*s\n", textSize-1, text)
}

// isHeader reports whether data is what header gives for so many rows.
func (r rowShape) isHeader(data []byte, rows int) bool { return bytes.Equal(data, r.header(rows)) }

// joinShape writes the dimensions of a shape with a separator between them.
func joinShape(shape []int, separator string) string {
	dimensions := make([]string, len(shape))
	for i, dimension := range shape {
		dimensions[i] = strconv.Itoa(dimension)
	}
	return strings.Join(dimensions, separator)
}
