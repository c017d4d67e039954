package text

import (
	"bufio"
	"errors"
	"io"
	"strings"
	"unicode"

	"github.com/capsplit/capsplit/pcapio/decompress"
)

// Open is NewReader for a file that may be compressed. Closing the result does not close the file.
func Open(file io.Reader) (io.ReadCloser, error) {
	stored := bufio.NewReaderSize(file, 64<<10)
	head, err := stored.Peek(decompress.SkippableHeader)
	if err != nil && !errors.Is(err, io.EOF) {
		return nil, err
	}
	content := io.NopCloser(stored)
	if format := decompress.Detect(head); format != "" {
		content = format.NewReader(decompress.Source{Stream: stored})
	}
	return struct {
		io.Reader
		io.Closer
	}{NewReader(content), content}, nil
}

// PlainHeading keeps only the letters and digits of a table's heading, in lower case.
func PlainHeading(heading string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsLetter(r) || unicode.IsDigit(r) {
			return unicode.ToLower(r)
		}
		return -1
	}, heading)
}
