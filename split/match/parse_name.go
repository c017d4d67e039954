package match

import (
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/net/idna"

	"github.com/capsplit/capsplit/split/names"
)

// lookup maps a name as a browser does. It lets wildcards and underscores through, and
// names that no registry would take, since malware uses those too.
var lookup = idna.New(idna.MapForLookup(), idna.StrictDomainName(false), idna.CheckHyphens(false), idna.CheckJoiners(false))

// insertNameForms inserts the latest indicator under each form in which a name could be sent.
func (s *Set) insertNameForms(text string) {
	text = strings.TrimPrefix(text, ".")
	// A name with an escape was copied from capsplit's output, so it is escaped already.
	if strings.Contains(text, `\x`) {
		s.insertName(strings.ToLower(text))
		return
	}
	forms := []string{normalName(text)}
	if isInternational := !isASCII(text) || strings.Contains(forms[0], "xn--"); isInternational && utf8.ValidString(text) {
		for _, convert := range [...]func(string) (string, error){lookup.ToASCII, lookup.ToUnicode} {
			if form, err := convert(text); err == nil && form != "" && !slices.Contains(forms, normalName(form)) {
				forms = append(forms, normalName(form))
			}
		}
	}
	for _, form := range forms {
		s.insertName(form)
	}
}

// normalName returns the form in which names are compared. It shares the memory of one that has that form.
func normalName(text string) string {
	var space [256]byte
	if normal := names.AppendName(space[:0], []byte(text)); string(normal) != text {
		return string(normal)
	}
	return text
}

func isASCII(text string) bool {
	return !strings.ContainsFunc(text, func(r rune) bool { return r > unicode.MaxASCII })
}

// isDomain is strict, so that a stray word in a file is not taken for a name.
func isDomain(text string) bool {
	if !isASCII(text) && utf8.ValidString(text) {
		text, _ = lookup.ToUnicode(text) // other scripts have dots of their own, and joiners
	}
	hasLetter, hasDotOrStar := false, false
	for _, r := range text {
		switch {
		case r == '.', r == '*':
			hasDotOrStar = true
		case '0' <= r && r <= '9', r == '-', r == '?':
		case 'a' <= r && r <= 'z', r == '_', unicode.In(r, unicode.L, unicode.M, unicode.N, unicode.Join_Control):
			hasLetter = true
		default:
			return false
		}
	}
	if !hasLetter || !hasDotOrStar || strings.Contains(text, "..") {
		return false
	}
	name := strings.TrimSuffix(text, ".")
	return !isNumber(name[strings.LastIndexByte(name, '.')+1:])
}
