package names

import (
	"iter"
	"strings"
)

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
