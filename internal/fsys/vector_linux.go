package fsys

import (
	"errors"
	"io"

	"golang.org/x/sys/unix"
)

// WriteVector implements VectorWriter.
func (f osFile) WriteVector(pieces [][]byte) error {
	const maxPieces = 1024 // IOV_MAX
	for len(pieces) > 0 {
		n, err := unix.Writev(int(f.Fd()), pieces[:min(len(pieces), maxPieces)])
		switch {
		case errors.Is(err, unix.EINTR):
			continue
		case err != nil:
			return err
		case n == 0:
			return io.ErrShortWrite
		}
		for ; len(pieces) > 0 && n >= len(pieces[0]); pieces = pieces[1:] {
			n -= len(pieces[0])
		}
		if n > 0 {
			pieces[0] = pieces[0][n:]
		}
	}
	return nil
}
