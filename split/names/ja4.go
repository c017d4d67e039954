package names

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"slices"
	"strings"

	"github.com/capsplit/capsplit/internal/tlswire"
)

// A JA4 is a TLS client's fingerprint, as FoxIO specifies it, in its usual text
// form: t13d1516h2_8daaf6152771_e5627efa2ab1. The zero value is none.
type JA4 [36]byte

// The offsets of the two hashes in a JA4, and the length of each.
const (
	ja4Ciphers    = 11
	ja4Extensions = 24
	ja4Hash       = 12
)

// String returns "" for the zero value.
func (j JA4) String() string {
	if j == (JA4{}) {
		return ""
	}
	return string(j[:])
}

// ParseJA4 reads a fingerprint in either case.
func ParseJA4(text string) (JA4, error) {
	var j JA4
	if len(text) == len(j) {
		copy(j[:], text)
		j = j.Folded()
	}
	isAll := func(part []byte, allowed string) bool { return strings.Trim(string(part), allowed) == "" }
	hasHashAt := func(at int) bool { return j[at-1] == '_' && isAll(j[at:][:ja4Hash], hexDigits) }
	hasPrefix := isAll(j[:1], "tqd") && isAll(j[3:4], "di") && isAll(j[4:8], hexDigits[:10])
	if !hasPrefix || !hasHashAt(ja4Ciphers) || !hasHashAt(ja4Extensions) {
		return JA4{}, fmt.Errorf("%q is not a JA4 fingerprint, which looks like t13d1516h2_8daaf6152771_e5627efa2ab1", text)
	}
	return j, nil
}

// Folded returns j in lower case, as ParseJA4 does. Only an odd ALPN value puts
// a capital in a fingerprint.
func (j JA4) Folded() JA4 {
	for i, c := range j {
		if isLetter(c) {
			j[i] = c | 0x20
		}
	}
	return j
}

// ja4 returns the hello's fingerprint, or the zero value if the hello is unfinished or malformed.
func (h *Hello) ja4() JA4 {
	if !h.wellFormed {
		return JA4{}
	}
	var cipherSpace, extensionSpace, codeSpace [64]uint16
	var textSpace [512]byte
	ciphers := appendCodes(cipherSpace[:0], h.ciphers)

	// The server name and ALPN are counted, but not hashed.
	hashed := extensionSpace[:0]
	destination := byte('i')
	count := 0
	for _, kind := range h.extensions {
		switch {
		case isGREASE(kind):
			continue
		case kind == serverNameExtension:
			destination = 'd'
		case kind != alpnExtension:
			hashed = append(hashed, kind)
		}
		count++
	}

	out := append(make([]byte, 0, len(JA4{})), [...]byte{TLS: 't', DTLS: 'd', QUIC: 'q'}[h.app])
	out = append(out, versionLabel(h.newestVersion())...)
	out = append(out, destination)
	out = appendCount(out, len(ciphers))
	out = appendCount(out, count)
	out = appendALPN(out, h.firstALPN())

	slices.Sort(ciphers)
	out = appendHash(out, appendList(textSpace[:0], ciphers))

	slices.Sort(hashed)
	text := appendList(textSpace[:0], hashed)
	signatures := cursor{rest: h.signatures}
	if codes := appendCodes(codeSpace[:0], signatures.take(signatures.uint16())); len(codes) > 0 {
		text = appendList(append(text, '_'), codes)
	}
	return JA4(appendHash(out, text))
}

// newestVersion returns the newest of the supported versions, or else the hello's own.
func (h *Hello) newestVersion() int {
	var space [8]uint16
	list := cursor{rest: h.versions}
	switch offered := appendCodes(space[:0], list.take(list.uint8())); {
	case len(offered) == 0:
		return h.version
	case h.app == DTLS && slices.Min(offered)>>8 == tlswire.DTLSMajor: // its numbers count down
		return int(slices.Min(offered))
	default:
		return int(slices.Max(offered))
	}
}

func (h *Hello) firstALPN() []byte {
	list := cursor{rest: h.alpn}
	list.take(2) // its length
	return list.take(list.uint8())
}

// isGREASE recognises the values that clients make up to keep servers tolerant (RFC 8701).
func isGREASE(code uint16) bool { return code&0x0f0f == 0x0a0a && code>>8 == code&0xff }

// appendCodes appends a list of 16-bit numbers, without those that are GREASE.
func appendCodes(dst []uint16, list []byte) []uint16 {
	for ; len(list) >= 2; list = list[2:] {
		if code := uint16(be16(list)); !isGREASE(code) {
			dst = append(dst, code)
		}
	}
	return dst
}

func versionLabel(version int) string {
	switch version {
	case 0x0304:
		return "13"
	case 0x0303:
		return "12"
	case 0x0302:
		return "11"
	case 0x0301:
		return "10"
	case 0x0300:
		return "s3"
	case 0x0002:
		return "s2"
	case 0xfeff:
		return "d1"
	case 0xfefd:
		return "d2"
	case 0xfefc:
		return "d3"
	}
	return "00"
}

func appendCount(dst []byte, count int) []byte {
	count = min(count, 99)
	return append(dst, '0'+byte(count/10), '0'+byte(count%10))
}

func appendALPN(dst, alpn []byte) []byte {
	if len(alpn) == 0 {
		return append(dst, "00"...)
	}
	first, last := alpn[0], alpn[len(alpn)-1]
	if (isLetter(first) || isDigit(first)) && (isLetter(last) || isDigit(last)) {
		return append(dst, first, last)
	}
	return append(dst, hexDigits[first>>4], hexDigits[last&15])
}

func appendList(dst []byte, codes []uint16) []byte {
	for i, c := range codes {
		if i > 0 {
			dst = append(dst, ',')
		}
		dst = append(dst, hexDigits[c>>12], hexDigits[c>>8&15], hexDigits[c>>4&15], hexDigits[c&15])
	}
	return dst
}

func appendHash(dst, text []byte) []byte {
	var digest [sha256.Size]byte
	if len(text) > 0 {
		digest = sha256.Sum256(text)
	}
	return hex.AppendEncode(append(dst, '_'), digest[:ja4Hash/2])
}
