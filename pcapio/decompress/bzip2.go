package decompress

import (
	"bufio"
	"compress/bzip2"
	"errors"
	"io"
)

// errRandomised is the value by which the standard library refuses such a block.
const errRandomised = bzip2.StructuralError("deprecated randomized files")

func decodeBzip2(stored *bufio.Reader) io.Reader {
	decoder := bzip2.NewReader(stored)
	return readerFunc(func(buffer []byte) (int, error) {
		n, err := decoder.Read(buffer)
		if errors.Is(err, errRandomised) {
			err = Bzip2.unsupported("the randomised blocks of bzip2 0.9.0", "")
		}
		return n, err
	})
}
