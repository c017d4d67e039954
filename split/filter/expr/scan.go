package expr

import (
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

// A token is a word or an operator. The last token of all has no text.
type token struct {
	// text is in lower case, and in one spelling where there are several.
	text string
	// start and end are its byte offsets in the expression.
	start, end int
}

func (t token) isWord() bool {
	if t.text == "" {
		return false
	}
	isIPv6 := len(t.text) > 1 && t.text[0] == ':'
	return isWordByte(t.text[0]) || isIPv6 || t.text[0] == '\\'
}

func isWordByte(c byte) bool {
	return 'a' <= c|0x20 && c|0x20 <= 'z' || '0' <= c && c <= '9' || c == '_' || c == '.'
}

// scan splits an expression into tokens.
func scan(text string) []token {
	var tokens []token
	brackets := 0
	for at := 0; at < len(text); {
		r, size := utf8.DecodeRuneInString(text[at:])
		if unicode.IsSpace(r) || r == '\ufeff' {
			at += size
			continue
		}
		switch r {
		case '[':
			brackets++
		case ']':
			brackets--
		}
		size = max(size, tokenSize(text[at:], brackets > 0))
		tokens = append(tokens, token{canonical(text[at : at+size]), at, at + size})
		at += size
	}
	return append(tokens, token{"", len(text), len(text)})
}

// tokenSize returns the size of the word or two-character operator that text
// begins with, or 0. Between brackets a colon comes before a size; elsewhere it
// is part of an address.
func tokenSize(text string, inBrackets bool) int {
	for _, operator := range [...]string{"&&", "||", "==", "!=", "<=", ">=", "<<", ">>"} {
		if strings.HasPrefix(text, operator) {
			return 2
		}
	}
	size := 0
	for at := 0; at < len(text); at++ {
		switch c := text[at]; {
		case isWordByte(c), c == ':' && !inBrackets, c == '\\' && at == 0:
			size = at + 1
		case c != '-' || at == 0:
			return size
		}
	}
	return size
}

// canonical returns the one spelling of a token that the parser knows.
func canonical(text string) string {
	switch text {
	case "&&":
		return "and"
	case "||":
		return "or"
	case "!":
		return "not"
	case "==":
		return "="
	}
	if text[0] >= utf8.RuneSelf {
		return text
	}
	return strings.ToLower(text)
}

// parseNumber reads a number as C does: in hexadecimal after 0x, and in octal
// after 0.
func parseNumber(text string) (uint32, error) {
	base := 10
	if digits, ok := strings.CutPrefix(text, "0x"); ok {
		text, base = digits, 16
	} else if strings.HasPrefix(text, "0") {
		base = 8
	}
	number, err := strconv.ParseUint(text, base, 32)
	return uint32(number), err
}
