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
	"github.com/capsplit/capsplit/split/names"
)

var byName = register(Kind{
	Name: "name",
	Help: "the sessions with one first name, from TLS, QUIC, HTTP or DNS",
	build: func(string, Options) (rule, error) {
		return unlabelled(&serverNames{byKey: map[dissect.Flow]string{}}), nil
	},
})

// ShowsNames reports whether the group's buckets are called after the names in their sessions.
func (g *Group) ShowsNames() bool { return g.kind == byName }

const (
	namePrefix = "Name_"
	// An escaped name longer than maxEscapedName keeps only its beginning, then a ~ and a digest.
	maxEscapedName, digestDigits = 100, 40
)

// escapeName makes a server name into a part of a file name that is safe and distinct on
// every system, even one that ignores letter case or Unicode forms.
func escapeName(name string) string {
	var escaped []byte
	lastDot := strings.LastIndexByte(name, '.')
	// A last label of digits could pass for the number of a file's part, as in Name_a.2.pcap.
	_, err := netip.ParseAddr(name)
	escapesLastDot := strings.Trim(name[lastDot+1:], "0123456789") == "" && err != nil
	for i, c := range []byte(name) {
		isSafe := 'a' <= c && c <= 'z' || '0' <= c && c <= '9' || c == '-'
		switch c {
		case '.':
			isSafe = i < lastDot || !escapesLastDot
		case '_': // in the last label, it could pass for a suffix such as _2 or _VLAN5
			isSafe = i < lastDot
		}
		if isSafe {
			escaped = append(escaped, c)
		} else {
			escaped = fmt.Appendf(escaped, "%%%02X", c)
		}
	}
	if len(escaped) > maxEscapedName {
		digest := sha256.Sum256([]byte(name))
		head := strings.ReplaceAll(string(escaped[:maxEscapedName-digestDigits-1]), "_", "-")
		return head + "~" + hex.EncodeToString(digest[:digestDigits/2])
	}
	return string(escaped)
}

// isEscapedName reports whether escapeName could have returned text.
func isEscapedName(text string) bool {
	if head, digest, isCut := strings.Cut(text, "~"); isCut {
		return len(text) == maxEscapedName && len(digest) == digestDigits &&
			strings.Trim(digest, "0123456789abcdef") == "" && strings.Trim(head, "abcdefghijklmnopqrstuvwxyz0123456789-.%ABCDEF") == ""
	}
	name, err := url.PathUnescape(text)
	return err == nil && name != "" && escapeName(name) == text && !strings.ContainsAny(name, "ABCDEFGHIJKLMNOPQRSTUVWXYZ")
}

// serverNames is the naming of the group "name". A name does not fit in a key, so the
// key is its digest, and this table maps it back.
type serverNames struct {
	mutex sync.RWMutex
	byKey map[dissect.Flow]string
}

func (*serverNames) labelOf(found *names.Names) string { return found.First() }

func (s *serverNames) keyOfLabel(name string) dissect.Flow { return s.keyOf(escapeName(name)) }

func (s *serverNames) keyOf(escaped string) dissect.Flow {
	digest := sha256.Sum256([]byte(escaped))
	key := dissect.Flow{Src: dissect.Addr(digest[:16]), Dst: dissect.Addr(digest[16:]), Version: notAnAddress}
	s.mutex.Lock()
	defer s.mutex.Unlock()
	s.byKey[key] = escaped
	return key
}

func (s *serverNames) appendName(dst []byte, key *dissect.Flow) []byte {
	s.mutex.RLock()
	defer s.mutex.RUnlock()
	return append(append(dst, namePrefix...), s.byKey[*key]...)
}

func (s *serverNames) parseName(name string) (key dissect.Flow, ok bool) {
	escaped, ok := strings.CutPrefix(name, namePrefix)
	if !ok || !isEscapedName(escaped) {
		return key, false
	}
	return s.keyOf(escaped), true
}

func (*serverNames) longest() int { return len(namePrefix) + maxEscapedName }
