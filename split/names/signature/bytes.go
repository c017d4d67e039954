package signature

import (
	"bytes"
	"encoding/binary"
	"slices"
)

// These are sets of bytes, for Signature.First.
const (
	digits  = "0123456789"
	upper   = "ABCDEFGHIJKLMNOPQRSTUVWXYZ"
	letters = upper + "abcdefghijklmnopqrstuvwxyz"
)

// between returns the bytes from first to last.
func between(first, last int) string {
	all := make([]byte, last-first+1)
	for i := range all {
		all[i] = byte(first + i)
	}
	return string(all)
}

// hasAt reports whether data has a text at an offset.
func hasAt(data []byte, offset int, text string) bool {
	return len(data) >= offset+len(text) && string(data[offset:offset+len(text)]) == text
}

// begins reports whether data begins with any of some texts, which are not empty.
func begins(data []byte, texts ...string) bool {
	for _, text := range texts {
		if len(data) > 0 && data[0] == text[0] && hasAt(data, 0, text) {
			return true
		}
	}
	return false
}

// contains reports whether data has any of some texts.
func contains(data []byte, texts ...string) bool {
	return slices.ContainsFunc(texts, func(text string) bool { return bytes.Contains(data, []byte(text)) })
}

// fits reports whether data begins as a pattern does, in which # is any digit and ? any byte.
func fits(data []byte, pattern string) bool {
	if len(data) < len(pattern) {
		return false
	}
	for i := range len(pattern) {
		if want := pattern[i]; want == '#' && !isDigit(data[i]) || want != '#' && want != '?' && want != data[i] {
			return false
		}
	}
	return true
}

// beginsWithWord reports whether data begins with any of some upper-case words, in either
// case, and a space or the end of a line follows.
func beginsWithWord(data []byte, words ...string) bool {
	size := 0
	for size < len(data) && (isLetter(data[size]) || data[size] == '+' || data[size] == '-') {
		size++
	}
	return begins(data[size:], " ", "\r", "\n") &&
		slices.ContainsFunc(words, func(word string) bool { return len(word) == size && beginsFold(data, word) })
}

// beginsFold reports whether data begins with an ASCII text, in either case.
func beginsFold(data []byte, text string) bool {
	return len(data) >= len(text) && bytes.EqualFold(data[:len(text)], []byte(text))
}

// firstLine returns the text that begins data, and whether that is a whole line.
func firstLine(data []byte) (line []byte, whole bool) {
	end := slices.IndexFunc(data, isControl)
	if end < 0 {
		return data, false
	}
	return data[:end], begins(data[end:], "\r\n", "\n")
}

// cutNumber reads the decimal number of up to nine digits that begins data.
func cutNumber(data []byte) (number int, rest []byte, ok bool) {
	const maxDigits = 9
	size := 0
	for ; size < min(len(data), maxDigits) && isDigit(data[size]); size++ {
		number = 10*number + int(data[size]-'0')
	}
	return number, data[size:], size > 0
}

func isDigit(c byte) bool   { return '0' <= c && c <= '9' }
func isLetter(c byte) bool  { return 'a' <= c|0x20 && c|0x20 <= 'z' }
func isControl(c byte) bool { return c < ' ' && c != '\t' }

// isPrintable reports whether data is all printable ASCII.
func isPrintable(data []byte) bool {
	return !slices.ContainsFunc(data, func(c byte) bool { return isControl(c) || c > '~' })
}

func zeros(data []byte) int { return bytes.Count(data, []byte{0}) }

// looksEncrypted tells ciphertext from the fields of a plain protocol, which are rich in zeros.
func looksEncrypted(data []byte) bool { return zeros(data) <= len(data)/8 }

// follows reports whether a counter has advanced by as little as a few lost packets explain.
func follows[T uint16 | uint32 | uint64](counter, previous T) bool {
	const maxStep = 16
	return counter-previous-1 < maxStep
}

func be16(b []byte) int    { return int(binary.BigEndian.Uint16(b)) }
func be32(b []byte) uint32 { return binary.BigEndian.Uint32(b) }
