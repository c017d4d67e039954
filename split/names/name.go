package names

import (
	"bytes"
	"iter"
	"strings"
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
		case isUpper(c):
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

// appendUnusual appends the first character of raw, escaped unless it is printable, and returns its size.
func appendUnusual(dst, raw []byte) (_ []byte, size int) {
	if r, size := utf8.DecodeRune(raw); size > 1 && unicode.IsGraphic(r) {
		return append(dst, raw[:size]...), size
	}
	return append(dst, '\\', 'x', hexDigits[raw[0]>>4], hexDigits[raw[0]&15]), 1
}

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

// Domains yields a name and then each domain that it is under.
func Domains(name string) iter.Seq[string] {
	return func(yield func(string) bool) {
		for more := true; more && yield(name); {
			_, name, more = strings.Cut(name, ".")
		}
	}
}

// IsPattern reports whether text has a wildcard.
func IsPattern(text string) bool { return strings.ContainsAny(text, "*?") }

// Matches reports whether all of a name fits a pattern, in which * stands for any
// text, dots included, and ? for one byte.
func Matches(pattern, name string) bool {
	// Only the latest star is ever tried again, so the time is at most the product of the lengths.
	star, resume := -1, 0
	for p, n := 0, 0; n < len(name) || p < len(pattern); {
		switch {
		case p < len(pattern) && pattern[p] == '*':
			star, resume = p, n
			p++
		case p < len(pattern) && n < len(name) && (pattern[p] == '?' || pattern[p] == name[n]):
			p, n = p+1, n+1
		case star >= 0 && resume < len(name):
			resume++
			p, n = star+1, resume
		default:
			return false
		}
	}
	return true
}
