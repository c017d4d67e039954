package names

import "math"

// hasSuffixFold is hasPrefixFold for the end of data.
func hasSuffixFold(data []byte, lower string) bool {
	return hasPrefixFold(data[max(0, len(data)-len(lower)):], lower)
}

// hasPrefixFold reports whether data begins with a lower-case text, in either case.
// Unlike package bytes, it folds only ASCII letters, as HTTP does.
func hasPrefixFold(data []byte, lower string) bool {
	if len(data) < len(lower) {
		return false
	}
	for i := range len(lower) {
		if c := data[i]; c != lower[i] && (c|0x20 != lower[i] || !isLetter(c)) {
			return false
		}
	}
	return true
}

func trimBlanks(text []byte) []byte {
	isBlank := func(c byte) bool { return c == ' ' || c == '\t' || c == '\r' }
	for len(text) > 0 && isBlank(text[0]) {
		text = text[1:]
	}
	for len(text) > 0 && isBlank(text[len(text)-1]) {
		text = text[:len(text)-1]
	}
	return text
}

// parseSize reads the digits that begin text, and reports false if there are none.
// A size of 4 GiB or more is cut, so the parser loses track inside such a body.
func parseSize(text []byte, base uint64) (_ uint32, ok bool) {
	var size uint64
	for _, c := range text {
		digit := base
		if isLetter(c) {
			digit = uint64(c|0x20-'a') + 10
		} else if isDigit(c) {
			digit = uint64(c - '0')
		}
		if digit >= base {
			break
		}
		size = min(size*base+digit, math.MaxUint32)
		ok = true
	}
	return uint32(size), ok
}

func isDigit(c byte) bool { return '0' <= c && c <= '9' }

func isUpper(c byte) bool  { return 'A' <= c && c <= 'Z' }
func isLetter(c byte) bool { return 'a' <= c|0x20 && c|0x20 <= 'z' }

const hexDigits = "0123456789abcdef"
