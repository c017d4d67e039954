package group

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"net/netip"
	"net/url"
	"strings"
	"sync"

	"github.com/capsplit/capsplit/pcapio/dissect"
)

var byName = register(Kind{
	Name: "name",
	Help: "the sessions with one first name, from TLS, QUIC, HTTP or DNS",
	build: func(string, Options) (rule, error) {
		return stateless(assignByName(func(*dissect.Flow) *dissect.Flow { return nil }), &spellings{byKey: map[dissect.Flow]string{}}), nil
	},
})

// NeedsNames reports whether a group finds no bucket until it has been through WithNames.
// A session's name comes after its first packets, so an earlier reading must find it.
func (g *Group) NeedsNames() bool { return g.kind == byName }

// KeyOfName returns the key of a name's bucket, in a group that needs names.
func (g *Group) KeyOfName(name string) *dissect.Flow {
	key := g.names.(*spellings).keyOf(spell(name))
	return &key
}

// WithNames returns the group for one capture. Given a packet's flow, keyOf returns
// the KeyOfName of its session, or nil if it has no name. It is called concurrently.
func (g *Group) WithNames(keyOf func(*dissect.Flow) *dissect.Flow) *Group {
	named := *g
	named.rule = stateless(assignByName(keyOf), g.names)
	return &named
}

func assignByName(keyOf func(*dissect.Flow) *dissect.Flow) func(sorter) {
	return func(s sorter) {
		for _, i := range s.Selected {
			if l := &s.Layers[i]; !l.Flow.IsSession() {
				s.skip(i, whyNoSession(l))
			} else if key := keyOf(&l.Flow); key != nil {
				*s.add(i) = *key
			} else if s.all { // without that, the packet counts as filtered
				s.add(i)
			}
		}
	}
}

const (
	namePrefix = "Name_"
	// A spelling longer than maxSpelling keeps only its beginning, then a ~ and a digest.
	maxSpelling, digestDigits = 100, 40
)

// spell makes a name a part of a file name that is safe and distinct on every
// system, also where letter case or Unicode forms are not told apart.
func spell(name string) string {
	var spelling []byte
	lastDot := strings.LastIndexByte(name, '.')
	// A last label of digits could pass for the number of a file's part, as in Name_a.2.pcap.
	_, notAddress := netip.ParseAddr(name)
	hidesLastDot := strings.Trim(name[lastDot+1:], "0123456789") == "" && notAddress != nil
	for i, c := range []byte(name) {
		// In the last label, an underscore could pass for a suffix such as _2 or _VLAN5.
		if 'a' <= c && c <= 'z' || '0' <= c && c <= '9' || c == '-' || c == '.' && (i < lastDot || !hidesLastDot) || c == '_' && i < lastDot {
			spelling = append(spelling, c)
		} else {
			spelling = fmt.Appendf(spelling, "%%%02X", c)
		}
	}
	if len(spelling) > maxSpelling {
		digest := sha256.Sum256([]byte(name))
		head := strings.ReplaceAll(string(spelling[:maxSpelling-digestDigits-1]), "_", "-")
		return head + "~" + hex.EncodeToString(digest[:digestDigits/2])
	}
	return string(spelling)
}

func isSpelling(text string) bool {
	if head, digest, isCut := strings.Cut(text, "~"); isCut {
		return len(text) == maxSpelling && len(digest) == digestDigits &&
			strings.Trim(digest, "0123456789abcdef") == "" && strings.Trim(head, "abcdefghijklmnopqrstuvwxyz0123456789-.%ABCDEF") == ""
	}
	name, err := url.PathUnescape(text)
	return err == nil && name != "" && spell(name) == text && !strings.ContainsAny(name, "ABCDEFGHIJKLMNOPQRSTUVWXYZ")
}

// spellings is the naming of the group. A name does not fit in a key, so the key is its digest.
type spellings struct {
	mutex sync.RWMutex
	byKey map[dissect.Flow]string
}

func (s *spellings) keyOf(spelling string) dissect.Flow {
	digest := sha256.Sum256([]byte(spelling))
	key := dissect.Flow{Src: dissect.Addr(digest[:16]), Dst: dissect.Addr(digest[16:]), Version: notAnAddress}
	s.mutex.Lock()
	defer s.mutex.Unlock()
	s.byKey[key] = spelling
	return key
}

func (s *spellings) appendName(dst []byte, key *dissect.Flow) []byte {
	s.mutex.RLock()
	defer s.mutex.RUnlock()
	return append(append(dst, namePrefix...), s.byKey[*key]...)
}

func (s *spellings) parseName(name string) (key dissect.Flow, ok bool) {
	spelling, ok := strings.CutPrefix(name, namePrefix)
	if !ok || !isSpelling(spelling) {
		return key, false
	}
	return s.keyOf(spelling), true
}

func (*spellings) longest() int { return len(namePrefix) + maxSpelling }
