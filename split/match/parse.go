package match

import (
	"errors"
	"fmt"
	"net/netip"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"unicode/utf8"

	"github.com/capsplit/capsplit/internal/text"
	"github.com/capsplit/capsplit/pcapio/dissect"
	"github.com/capsplit/capsplit/split/filter"
	"github.com/capsplit/capsplit/split/names"
)

// AddNames adds a comma list of names and patterns.
func (s *Set) AddNames(list string) error {
	return s.addList(list, func(item string) error {
		host := refang(item)
		if strings.Contains(host, "://") {
			host = authorityOf(host)
		}
		if strings.Trim(host, ".") == "" {
			return fmt.Errorf("%s is not a name like example.com, or a pattern like *.example.com", quote(item))
		}
		s.insertNameForms(withoutPort(host))
		return nil
	})
}

// AddJA4s adds a comma list of fingerprints.
func (s *Set) AddJA4s(list string) error {
	return s.addList(list, func(item string) error {
		ja4, err := names.ParseJA4(item)
		if err == nil {
			insert(s, &s.fingerprints, ja4)
		}
		return err
	})
}

func (s *Set) addList(list string, add func(item string) error) error {
	before := len(s.texts)
	for item := range strings.SplitSeq(list, ",") {
		item = trim(item)
		if item != "" {
			s.begin(item)
			if err := add(item); err != nil {
				return err
			}
		}
	}
	if len(s.texts) == before { // an unset variable in a script must not select everything
		return errors.New("the value is empty")
	}
	return nil
}

// trim drops spaces, and the invisible marks that are copied along with text.
func trim(s string) string {
	return strings.TrimFunc(s, text.IsBlank)
}

func quote(text string) string {
	const maxShown = 80
	if len(text) > maxShown {
		text = strings.ToValidUTF8(text[:maxShown], "") + "…"
	}
	return strconv.Quote(text)
}

// refang undoes the ways in which reports make an indicator harmless to click.
func refang(text string) string {
	if !strings.ContainsAny(text, `[({\`) {
		return text
	}
	text = strings.ToLower(text)
	for _, change := range [...][2]string{
		{"[.]", "."}, {"(.)", "."}, {"{.}", "."}, {"[dot]", "."}, {"(dot)", "."}, {`\.`, "."}, {"[:]", ":"}, {"[://]", "://"}, {"[/]", "/"}, {`\/`, "/"},
	} {
		text = strings.ReplaceAll(text, change[0], change[1])
	}
	return text
}

// authorityOf returns the host and port of a URL, which need not have a scheme.
func authorityOf(url string) string {
	if scheme, rest, found := strings.Cut(url, "://"); found && !strings.ContainsAny(scheme, "/.") {
		url = rest
	} else if !strings.Contains(url, "/") {
		return url
	}
	if end := strings.IndexAny(url, "/?#"); end >= 0 {
		url = url[:end]
	}
	return url[strings.LastIndexByte(url, '@')+1:]
}

func withoutPort(authority string) string {
	colon := strings.LastIndexByte(authority, ':')
	if colon <= 0 || !isNumber(authority[colon+1:]) {
		return authority
	}
	host := authority[:colon]
	if strings.Contains(host, ":") && !strings.HasSuffix(host, "]") { // the number is part of an IPv6 address
		return authority
	}
	return host
}

func isNumber(text string) bool {
	return text != "" && !strings.ContainsFunc(text, func(r rune) bool { return r < '0' || r > '9' })
}

// add adds one indicator of any kind but an event.
func (s *Set) add(text string) error {
	s.begin(text)
	err := s.insertText(text)
	if err != nil {
		s.texts = s.texts[:len(s.texts)-1]
		s.places = s.places[:len(s.places)-1]
	}
	return err
}

// insertText inserts the latest indicator under the keys that its text stands for.
func (s *Set) insertText(text string) error {
	if isDomain(text) {
		s.insertNameForms(text)
		return nil
	}
	if address, ok := filter.ParseAddress(text); ok {
		s.insertAddress(address)
		return nil
	}
	if strings.HasPrefix(text, "1:") {
		id, err := dissect.ParseCommunityID(text)
		if err == nil {
			insert(s, &s.communityIDs, id)
		}
		mayBeIPv6 := strings.Contains(text[2:], ":")
		if err == nil || !mayBeIPv6 {
			return err
		}
	}
	if len(text) == len(names.JA4{}) {
		if ja4, err := names.ParseJA4(text); err == nil {
			insert(s, &s.fingerprints, ja4)
			return nil
		}
	}
	return s.insertLocation(text)
}

func (s *Set) insertAddress(address netip.Addr) {
	address = address.Unmap()
	s.insertNetwork(netip.PrefixFrom(address, address.BitLen()))
}

// insertLocation takes a network, a range, an address with a port, a URL or a name, any of them defanged.
func (s *Set) insertLocation(text string) error {
	plain := refang(text)
	authority := authorityOf(plain)
	host := withoutPort(authority)
	if isDomain(host) {
		s.insertNameForms(host)
		return nil
	}
	var selection filter.Selection
	_, length, _ := strings.Cut(plain, "/")
	if err := selection.AddNetworks(plain); err == nil || isNumber(length) {
		for _, prefix := range selection.Networks {
			s.insertNetwork(prefix)
		}
		return err
	}
	if service, err := netip.ParseAddrPort(authority); err == nil && authority == plain {
		insert(s, &s.services, service)
		return nil
	}
	if address, ok := filter.ParseAddress(host); ok {
		s.insertAddress(address)
		s.insertNameForms(host) // a request through a proxy has it only as its name
		return nil
	}
	return notAnIndicator(text)
}

// errUnmatchable is for an indicator of a kind that no packet shows.
var errUnmatchable = errors.New("no packet can match the indicator")

// unmatchable recognises hashes, such as those of files and JA3, mail addresses, CVEs and AS numbers.
var unmatchable = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?i)^((\w+[:=])?(t1)?[0-9a-f]{32,}|\d+:[\w+/]{6,}:[\w+/]+|[\w.+=-]+(@|\[@\]|\[at\])[\w.-]+|cve-\d+-\d+|as\d+)$`)
})

func notAnIndicator(item string) error {
	hint := ""
	switch {
	case unmatchable().MatchString(refang(item)):
		return errUnmatchable
	case strings.HasPrefix(item, "PK\x03\x04"):
		return errors.New("the file is a zip archive or a workbook; unpack it, or save it as CSV")
	case strings.ContainsRune(item, 0) || !utf8.ValidString(item):
		hint = "; " + text.SaveAsUTF8
	case isDomain(item + "."):
		hint = "; for a name of one label, put a dot after it"
	}
	return fmt.Errorf("%s is not an address, network, name, URL, Community ID, JA4 or event%s", quote(item), hint)
}

// isIndicator reports whether text is an indicator, even one that no packet can match.
func isIndicator(text string) bool {
	err := new(Set).add(text)
	return err == nil || errors.Is(err, errUnmatchable)
}
