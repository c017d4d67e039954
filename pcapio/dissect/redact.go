package dissect

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
)

// A tag stands for hidden text: tagPrefix, and tagDigits of a keyed hash of the
// text. Frozen: receipts hold tags.
const (
	tagPrefix = "hidden-"
	tagDigits = 10
)

// A Redactor takes addresses and names out of paths and messages. Different texts
// stay different. The nil Redactor changes nothing. It is safe for concurrent use.
type Redactor struct {
	key *PseudonymKey
	// words are hidden wherever they stand, whatever they look like.
	words []*regexp.Regexp
}

// NewRedactor returns a Redactor that also hides these words, in any letter case.
func (k *PseudonymKey) NewRedactor(words []string) *Redactor {
	const shortest = 3 // a shorter word is a part of too many others
	r := &Redactor{key: k}
	for _, word := range words {
		if pattern, err := regexp.Compile("(?i)" + regexp.QuoteMeta(word)); err == nil && len(word) >= shortest {
			r.words = append(r.words, pattern)
		}
	}
	return r
}

// Tag returns the tag that replaces a text. Without the key, no guess at the text can be
// checked.
func (r *Redactor) Tag(text string) string {
	s := r.key.material()
	hash := hmac.New(sha256.New, slices.Concat(s.ipPad[:], s.macPad[:]))
	hash.Write([]byte(text))
	return tagPrefix + hex.EncodeToString(hash.Sum(nil))[:tagDigits]
}

// HasTag reports whether some of a text has been hidden.
func HasTag(text string) bool { return patterns().tag.MatchString(text) }

// Redact replaces each part of a text that looks like an IP address, a MAC
// address, a domain name or a Community ID with a tag. No slash is replaced.
func (r *Redactor) Redact(text string) string {
	if r == nil {
		return text
	}
	hidden := make(hiddenBytes, len(text))
	hidden.addresses(text)
	hidden.names(text)
	for _, word := range r.words {
		hidden.matches(word, text, func(string) bool { return true })
	}
	var redacted strings.Builder
	for start := 0; start < len(text); {
		end := start
		for end < len(text) && hidden[end] && text[end] != '/' && text[end] != '\\' {
			end++
		}
		if end == start {
			redacted.WriteByte(text[start])
			end++
		} else {
			redacted.WriteString(r.Tag(text[start:end]))
		}
		start = end
	}
	return redacted.String()
}

type textPatterns struct {
	tag, date, groups, digits, spelled, labels, topLabel *regexp.Regexp
	// numbers has one pattern for each separator, since their matches may overlap.
	numbers []*regexp.Regexp
}

// patterns are compiled on demand, since most runs need none.
var patterns = sync.OnceValue(func() textPatterns {
	return textPatterns{
		tag:     regexp.MustCompile(tagPrefix + "[0-9a-f]{" + strconv.Itoa(tagDigits) + "}"),
		numbers: []*regexp.Regexp{regexp.MustCompile(`\d+(?:\.\d+){3,}`), regexp.MustCompile(`\d+(?:-\d+){3,}`), regexp.MustCompile(`\d+(?:_\d+){3,}`)},
		date:    regexp.MustCompile(`^(?i:[a-f]*-)?(?:19|20)\d\d[-_.][01]\d[-_.][0-3]\d(?:[-_.:]\d\d){0,3}(?:[-_.]\d{4,})?-?$`),
		groups:  regexp.MustCompile(`(?i)[0-9a-f]*(?:[:-][0-9a-f]*){2,}|[0-9a-f]{2}(?:_[0-9a-f]{2}){5,}`),
		digits:  regexp.MustCompile(`(?i)[0-9a-f]{12,}`),
		// What follows the word in the names of capsplit's own files, Cisco's MAC addresses, and Community IDs.
		spelled:  regexp.MustCompile(`(?:Name|MAC|BSSID)_([^./\\ ]+)|((?i:[0-9a-f]{4}\.[0-9a-f]{4}\.[0-9a-f]{4}))|(1:[A-Za-z0-9+/]{27}=)`),
		labels:   regexp.MustCompile(`[\pL\pN%-]+(?:\.[\pL\pN%-]+)+`),
		topLabel: regexp.MustCompile(`^\p{Ll}{2,}(?:-|$)`),
	}
})

// hiddenBytes says of each byte of a text whether to hide it.
type hiddenBytes []bool

func (m hiddenBytes) set(start, end int) {
	for i := max(start, 0); i < end; i++ {
		m[i] = true
	}
}

func (m hiddenBytes) matches(pattern *regexp.Regexp, text string, passes func(match string) bool) {
	for _, at := range pattern.FindAllStringIndex(text, -1) {
		if passes(text[at[0]:at[1]]) {
			m.set(at[0], at[1])
		}
	}
}

func (m hiddenBytes) addresses(text string) {
	const macDigits, ipv6Digits = 12, 32
	p := patterns()
	for _, numbers := range p.numbers {
		m.matches(numbers, text, func(match string) bool { return holdsIPv4(match) && !p.date.MatchString(match) })
	}
	m.matches(p.groups, text, func(match string) bool { return isIPv6OrMAC(match) && !p.date.MatchString(match) })
	m.matches(p.digits, text, func(match string) bool {
		return (len(match) == macDigits || len(match) == ipv6Digits) && strings.ContainsAny(match, "abcdefABCDEF")
	})
	for _, at := range p.spelled.FindAllStringSubmatchIndex(text, -1) {
		for group := range slices.Chunk(at[2:], 2) {
			m.set(group[0], group[1])
		}
	}
}

// holdsIPv4 reports whether four numbers in a row are bytes.
func holdsIPv4(numbers string) bool {
	inRow := 0
	for number := range strings.FieldsFuncSeq(numbers, func(r rune) bool { return r < '0' || r > '9' }) {
		inRow++
		if _, err := strconv.ParseUint(number, 10, 8); err != nil {
			inRow = 0
		}
		if inRow == 4 {
			return true
		}
	}
	return false
}

// isIPv6OrMAC reports whether groups of hexadecimal digits are an address. In a file's
// name, dashes stand for colons.
func isIPv6OrMAC(groups string) bool {
	const macGroups, shortestPrefix = 6, 3
	count := len(strings.FieldsFunc(groups, func(r rune) bool { return r == ':' || r == '-' || r == '_' }))
	return count >= macGroups || count > 0 && strings.Contains(groups, "::") || strings.Index(groups, "--") >= shortestPrefix
}

// extensions end a domain name in a file's name, and are no part of it.
var extensions = strings.Fields("pcap pcapng cap dmp capz capidx gz zst xz bz2 lz4 zip tar bin npy csv tsv json jsonl ndjson txt log key exe part split")

// names marks two or more labels in a row, if one after the first could be a top-level domain.
func (m hiddenBytes) names(text string) {
	p := patterns()
	for _, at := range p.labels.FindAllStringIndex(text, -1) {
		start, next := at[0], at[0]
		isName := false
		for label := range strings.SplitSeq(text[at[0]:at[1]], ".") {
			end := next + len(label)
			if soFar := text[start:end]; soFar == strings.ToUpper(soFar) {
				label = strings.ToLower(label)
			}
			isFirst := next <= start
			switch {
			case !isFirst && slices.Contains(extensions, strings.ToLower(label)):
				start = end + 1
				isName = false
			case isName || !isFirst && p.topLabel.MatchString(label):
				isName = true
				m.set(start, end)
			}
			next = end + 1
		}
	}
}
