package text

import (
	"bytes"
	"io"
	"unicode"

	xunicode "golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// SaveAsUTF8 is the remedy for a file that NewReader cannot decode.
const SaveAsUTF8 = "save the file as UTF-8 text"

// NewReader decodes a text file to UTF-8 with a line feed at the end of each line.
// The file is UTF-8, or UTF-16 with a byte-order mark. No other encoding is
// guessed: its bytes pass unchanged, and the caller refuses any that it would use.
func NewReader(file io.Reader) io.Reader {
	return &lineFeedReader{text: transform.NewReader(file, xunicode.BOMOverride(transform.Nop))}
}

// A lineFeedReader turns CR LF and CR into LF. Neither bufio nor encoding/csv ends
// a line at a lone CR, which Excel's "CSV (Macintosh)" has.
type lineFeedReader struct {
	text    io.Reader
	afterCR bool
}

func (r *lineFeedReader) Read(p []byte) (int, error) {
	n, err := r.text.Read(p)
	if n == 0 {
		return 0, err
	}
	piece := p[:n]
	if r.afterCR {
		piece = bytes.TrimPrefix(piece, []byte("\n"))
	}
	r.afterCR = p[n-1] == '\r'
	if bytes.IndexByte(piece, '\r') >= 0 {
		piece = bytes.ReplaceAll(piece, []byte("\r\n"), []byte("\n"))
		piece = bytes.ReplaceAll(piece, []byte("\r"), []byte("\n"))
	}
	return copy(p, piece), err
}

// IsBlank reports whether r is a space, or an invisible mark that is copied along
// with text.
func IsBlank(r rune) bool { return unicode.IsSpace(r) || r == '\ufeff' || r == '\u200b' }
