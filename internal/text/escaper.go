package text

import (
	"bytes"
	"fmt"
	"io"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/transform"
)

// NewEscaper returns a writer that makes any bytes fit for a person to read in a terminal.
// Line ends, tabs and printable UTF-8 stay, and every other byte becomes \xNN. Close ends the
// last line, and does not close out. The writer is for one goroutine.
func NewEscaper(out io.Writer) io.WriteCloser { return transform.NewWriter(out, new(escaper)) }

type escaper struct {
	transform.NopResetter
	inLine bool
}

// Transform implements transform.Transformer.
func (e *escaper) Transform(dst, src []byte, atEOF bool) (written, read int, err error) {
	const longestEscape = len(`\x00`)
	for read < len(src) {
		rest := src[read:]
		if len(dst)-written < longestEscape {
			return written, read, transform.ErrShortDst
		}
		if !atEOF && (!utf8.FullRune(rest) || string(rest) == "\r") {
			return written, read, transform.ErrShortSrc
		}
		if size := readableSize(rest); size > 0 {
			written += copy(dst[written:], rest[:size])
			read += size
		} else {
			written = len(fmt.Appendf(dst[:written], `\x%02x`, rest[0]))
			read++
		}
		e.inLine = dst[written-1] != '\n'
	}
	if atEOF && e.inLine {
		if written == len(dst) {
			return written, read, transform.ErrShortDst
		}
		dst[written], e.inLine = '\n', false
		written++
	}
	return written, read, nil
}

// readableSize returns the size of data's first character, or 0 if that must be escaped.
// A carriage return alone is escaped, since what follows it would overwrite the line.
func readableSize(data []byte) int {
	r, size := utf8.DecodeRune(data)
	if r == '\n' || r == '\t' || bytes.HasPrefix(data, []byte("\r\n")) || r != utf8.RuneError && unicode.IsPrint(r) {
		return size
	}
	return 0
}
