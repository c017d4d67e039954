package match

import (
	"errors"
	"fmt"
	"regexp/syntax"
	"strconv"
	"strings"
)

// A Pattern is a text or a regular expression to look for in payloads. Its characters are bytes.
type Pattern struct{ tree *syntax.Regexp }

var errEmpty = errors.New("the value is empty")

// TextPattern returns the pattern that matches these bytes. \xNN is a byte, and \\, \r, \n
// and \t are as usual. Any other backslash stands for itself.
func TextPattern(text string) (Pattern, error) {
	if text == "" {
		return Pattern{}, errEmpty
	}
	var literal []rune
	for rest := text; rest != ""; {
		b, size := rest[0], 1
		if b == '\\' && len(rest) > 1 {
			if at := strings.IndexByte(`\rnt`, rest[1]); at >= 0 {
				b, size = "\\\r\n\t"[at], 2
			} else if rest[1] == 'x' {
				value, err := strconv.ParseUint(rest[2:min(4, len(rest))], 16, 8)
				if err != nil || len(rest) < 4 {
					return Pattern{}, errors.New(`\x needs two hexadecimal digits, as in \x0d; write \\x for a backslash and an x`)
				}
				b, size = byte(value), 4
			}
		}
		literal = append(literal, rune(b))
		rest = rest[size:]
	}
	return Pattern{&syntax.Regexp{Op: syntax.OpLiteral, Rune: literal}}, nil
}

// RegexPattern returns the pattern of a regular expression in the syntax of RE2.
func RegexPattern(expression string) (Pattern, error) {
	if expression == "" {
		return Pattern{}, errEmpty
	}
	// Each byte becomes a character, so that the expression matches bytes and not UTF-8.
	characters := make([]rune, len(expression))
	for i := range characters {
		characters[i] = rune(expression[i])
	}
	tree, err := syntax.Parse(string(characters), syntax.Perl)
	if err != nil {
		return Pattern{}, fmt.Errorf("%w; the syntax is RE2's, without look-around or back-references", err)
	}
	return Pattern{tree.Simplify()}, nil
}
