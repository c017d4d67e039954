package match

import (
	"errors"
	"fmt"
	"net/netip"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/net/idna"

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
		s.addName(withoutPort(host))
		return nil
	})
}

// AddJA4s adds a comma list of fingerprints.
func (s *Set) AddJA4s(list string) error {
	return s.addList(list, func(item string) error {
		ja4, err := names.ParseJA4(item)
		if err == nil {
			file(s, &s.fingerprints, ja4)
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
func trim(text string) string {
	return strings.TrimFunc(text, func(r rune) bool { return unicode.IsSpace(r) || r == '\ufeff' || r == '\u200b' })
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
	if colon <= 0 || !isNumber(authority[colon+1:]) || strings.Contains(authority[:colon], ":") && authority[colon-1] != ']' {
		return authority
	}
	return authority[:colon]
}

func isNumber(text string) bool { return text != "" && strings.Trim(text, "0123456789") == "" }

// addName files the latest indicator under a name, in each form in which it could be sent.
func (s *Set) addName(text string) {
	text = strings.TrimPrefix(text, ".")
	var space [256]byte
	name := text
	// A backslash is in a name that was copied from this program's output.
	if strings.Contains(text, `\x`) {
		name = strings.ToLower(text)
	} else if normal := names.AppendName(space[:0], []byte(text)); string(normal) != text {
		name = string(normal)
	}
	s.fileName(name)
	if utf8.RuneCountInString(name) < len(name) {
		if encoded, err := idna.ToASCII(strings.ToLower(name)); err == nil {
			s.fileName(encoded)
		}
	}
}

// isDomain is strict, so that a stray word in a file is not taken for a name.
func isDomain(text string) bool {
	for _, r := range text {
		isPlain := 'a' <= r && r <= 'z' || r == '.' || '0' <= r && r <= '9' || r == '-'
		if !isPlain && r != '_' && r != '*' && r != '?' && !unicode.In(r, unicode.L, unicode.M, unicode.N) {
			return false
		}
	}
	name := strings.Trim(text, ".")
	last := name[strings.LastIndexByte(name, '.')+1:]
	looksLikeAddress := isNumber(last) || name != "" && strings.Trim(name, "0123456789.*?-") == ""
	return strings.ContainsAny(text, ".*") && !looksLikeAddress && name != "" && !strings.Contains(text, "..")
}

// add adds one indicator of any kind but an event.
func (s *Set) add(text string) error {
	s.begin(text)
	err := s.fileText(text)
	if err != nil {
		s.texts, s.places = s.texts[:len(s.texts)-1], s.places[:len(s.places)-1]
	}
	return err
}

func (s *Set) fileText(text string) error {
	if isDomain(text) {
		s.addName(text)
		return nil
	}
	if address, err := netip.ParseAddr(text); err == nil {
		s.fileAddress(address)
		return nil
	}
	if strings.HasPrefix(text, "1:") {
		id, err := dissect.ParseCommunityID(text)
		if err == nil {
			file(s, &s.communityIDs, id)
		}
		if err == nil || !strings.Contains(text[2:], ":") {
			return err
		}
	}
	if len(text) == len(names.JA4{}) {
		if ja4, err := names.ParseJA4(text); err == nil {
			file(s, &s.fingerprints, ja4)
			return nil
		}
	}
	return s.fileLocation(text)
}

func (s *Set) fileAddress(address netip.Addr) {
	address = address.WithZone("").Unmap()
	s.fileNetwork(netip.PrefixFrom(address, address.BitLen()))
}

// fileLocation takes a network, a range, an address with a port, a URL or a name, any of them defanged.
func (s *Set) fileLocation(text string) error {
	plain := refang(text)
	authority := authorityOf(plain)
	host := withoutPort(authority)
	if isDomain(host) {
		s.addName(host)
		return nil
	}
	var selection filter.Selection
	_, length, _ := strings.Cut(plain, "/")
	if err := selection.AddNetworks(plain); err == nil || isNumber(length) {
		for _, prefix := range selection.Networks {
			s.fileNetwork(prefix)
		}
		return err
	}
	if service, err := netip.ParseAddrPort(authority); err == nil && authority == plain {
		file(s, &s.services, service)
		return nil
	}
	if address, err := netip.ParseAddr(strings.Trim(host, "[]")); err == nil {
		s.fileAddress(address)
		s.addName(host) // a request through a proxy has it only as its name
		return nil
	}
	return meaningless(text)
}

func meaningless(text string) error {
	hint := ""
	switch {
	case len(text) >= 32 && strings.Trim(strings.ToLower(text), "0123456789abcdef") == "":
		hint = "; hashes of files, and JA3, cannot be matched"
	case strings.ContainsRune(text, 0) || !utf8.ValidString(text):
		hint = "; save the file as UTF-8 text"
	case isDomain(text + "."):
		hint = "; for a name of one label, put a dot after it"
	}
	return fmt.Errorf("%s is not an address, network, name, URL, Community ID, JA4 or event%s", quote(text), hint)
}
