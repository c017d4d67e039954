package names

import (
	"bytes"
	"unicode"
	"unicode/utf8"
)

// maxName is the length of the longest domain name. Anything longer is cut.
const maxName = 255

// AppendName appends the form in which a name is shown, compared and indexed:
// with ASCII letters in lower case, and without a last dot. It is always
// printable UTF-8, since other bytes, and the backslash, are written as \xNN.
func AppendName(dst, raw []byte) []byte {
	raw = raw[:min(len(raw), maxName)]
	if last := len(raw) - 1; last >= 0 && raw[last] == '.' {
		raw = raw[:last]
	}
	for len(raw) > 0 {
		c, size := raw[0], 1
		switch {
		case 'A' <= c && c <= 'Z':
			dst = append(dst, c+'a'-'A')
		case ' ' <= c && c <= '~' && c != '\\':
			dst = append(dst, c)
		default:
			dst, size = appendUnusual(dst, raw)
		}
		raw = raw[size:]
	}
	return dst
}

func appendUnusual(dst, raw []byte) (_ []byte, size int) {
	if r, size := utf8.DecodeRune(raw); size > 1 && unicode.IsGraphic(r) {
		return append(dst, raw[:size]...), size
	}
	return append(dst, '\\', 'x', hexDigits[raw[0]>>4], hexDigits[raw[0]&15]), 1
}

const hexDigits = "0123456789abcdef"

// withoutPort returns the host of host:port. An IPv6 address keeps its brackets.
func withoutPort(authority []byte) []byte {
	colon := len(authority) - 1
	for colon >= 0 && isDigit(authority[colon]) {
		colon--
	}
	if colon < 0 || authority[colon] != ':' {
		return authority
	}
	host := authority[:colon]
	if isBareIPv6 := bytes.IndexByte(host, ':') >= 0 && host[colon-1] != ']'; isBareIPv6 {
		return authority
	}
	return host
}

func isDigit(c byte) bool  { return '0' <= c && c <= '9' }
func isLetter(c byte) bool { return 'a' <= c|0x20 && c|0x20 <= 'z' }
