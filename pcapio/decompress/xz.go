package decompress

import (
	"bufio"
	"errors"
	"io"

	"github.com/mikelolasagasti/xz"
)

// errAboutToWait interrupts the xz decoder, whose Read otherwise waits until its
// buffer is full. It goes on from the same place when it is called again.
var errAboutToWait = errors.New("no input is buffered")

func decodeXZ(stored *bufio.Reader) io.Reader {
	var decoder *xz.Reader
	mayWait, ended := true, false
	source := readerFunc(func(buffer []byte) (int, error) {
		if stored.Buffered() == 0 && !mayWait {
			return 0, errAboutToWait
		}
		n, err := stored.Read(buffer)
		mayWait = decoder == nil
		ended = errors.Is(err, io.EOF)
		return n, err
	})
	return readerFunc(func(buffer []byte) (n int, err error) {
		mayWait = true
		if decoder == nil {
			decoder, err = xz.NewReader(source, maxWindowBytes)
		} else {
			n, err = decoder.Read(buffer)
		}
		switch {
		case errors.Is(err, errAboutToWait):
			err = nil
		case errors.Is(err, xz.ErrMemlimit):
			err = XZ.windowTooLarge("")
		case errors.Is(err, xz.ErrOptions): // the header's checksum was right, so it is no damage
			err = XZ.unsupported("a filter or option that capsplit does not decode, such as --arm64 or --riscv", "")
		case errors.Is(err, xz.ErrUnsupportedCheck):
			err = XZ.unsupported("a check other than CRC32, CRC64 or SHA-256", "")
		case errors.Is(err, xz.ErrBuf) && ended:
			err = io.ErrUnexpectedEOF
		}
		return n, err
	})
}
