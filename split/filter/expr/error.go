package expr

import (
	"fmt"
	"strconv"
	"strings"
)

// A SyntaxError is a mistake in an expression, or a part that is not supported.
type SyntaxError struct {
	expression string
	start, end int
	cause      string
}

// NewSyntaxError returns the error for the bytes of an expression from start up to end.
// Nothing in the cause may control a terminal.
func NewSyntaxError(expression string, start, end int, cause string) *SyntaxError {
	return &SyntaxError{expression, start, end, cause}
}

// Error returns the cause, and then two lines that point at its place. Nothing
// in them can control a terminal.
func (e *SyntaxError) Error() string {
	const context = 36
	before := printableASCII(e.expression[:e.start])
	place := printableASCII(e.expression[e.start:e.end])
	after := printableASCII(e.expression[e.end:])
	if len(before) > context+3 {
		before = "..." + before[len(before)-context:]
	}
	place = shorten(place, 2*context)
	return fmt.Sprintf("%s\n  %s%s%s\n  %s%s", e.cause, before, place, shorten(after, context),
		strings.Repeat(" ", len(before)), strings.Repeat("^", max(len(place), 1)))
}

// printableASCII returns text as one line of printable ASCII, so that each byte takes
// one column.
func printableASCII(text string) string {
	var line strings.Builder
	for _, r := range text {
		switch {
		case r == '\t' || r == '\n' || r == '\r':
			line.WriteByte(' ')
		case r >= ' ' && r <= '~':
			line.WriteRune(r)
		default:
			line.WriteString(strings.Trim(strconv.QuoteRuneToASCII(r), "'"))
		}
	}
	return line.String()
}

func shorten(text string, size int) string {
	if len(text) > size+3 {
		return text[:size] + "..."
	}
	return text
}
