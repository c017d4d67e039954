package group

import (
	"encoding/binary"
	"net/netip"
	"strconv"
	"strings"

	"github.com/capsplit/capsplit/pcapio/dissect"
)

const longestAddress = len("ffff-ffff-ffff-ffff-ffff-ffff-ffff-ffff")

// appendAddress formats an address as Wireshark and SplitCap do, with dashes for its
// dots and colons.
func appendAddress(dst []byte, version uint8, addr *dissect.Addr) []byte {
	if version == 4 {
		return appendQuad(dst, addr[:4])
	}
	if prefix := embeddingPrefix(addr); prefix != "" {
		return appendQuad(append(dst, prefix...), addr[12:])
	}
	start := len(dst)
	dst = netip.AddrFrom16(*addr).AppendTo(dst)
	for i := start; i < len(dst); i++ {
		if dst[i] == ':' {
			dst[i] = '-'
		}
	}
	if dst[start] != '-' {
		return dst
	}
	// With dashes, ::ffff:1:2:3:4 would share a file with ::ffff:1.2.3.4.
	if _, ambiguous := parseEmbedded(string(dst[start:])); ambiguous {
		dst = dst[:start]
		for i := 0; i < len(addr); i += 2 {
			dst = append(strconv.AppendUint(dst, uint64(binary.BigEndian.Uint16(addr[i:])), 16), '-')
		}
		dst = dst[:len(dst)-1]
	}
	return dst
}

func appendQuad(dst, quad []byte) []byte {
	for _, part := range quad {
		dst = append(strconv.AppendUint(dst, uint64(part), 10), '-')
	}
	return dst[:len(dst)-1]
}

// embeddingPrefix returns how an IPv6 address that is written with a dotted
// IPv4 address at its end begins, or "" for any other address.
func embeddingPrefix(addr *dissect.Addr) string {
	switch [12]byte(addr[:12]) {
	case [12]byte{10: 0xff, 11: 0xff}:
		return "--ffff-"
	case [12]byte{}:
		if addr[12]|addr[13] != 0 {
			return "--"
		}
	}
	return ""
}

func parseEmbedded(text string) (dissect.Addr, bool) {
	for _, prefix := range []string{"--ffff-", "--"} {
		quad, found := strings.CutPrefix(text, prefix)
		if !found || strings.Count(quad, "-") != 3 {
			continue
		}
		parsed, err := netip.ParseAddr(strings.ReplaceAll(prefix, "-", ":") + strings.ReplaceAll(quad, "-", "."))
		addr := dissect.Addr(parsed.As16())
		return addr, err == nil && embeddingPrefix(&addr) == prefix
	}
	return dissect.Addr{}, false
}

// parseAddress undoes appendAddress. The version is 0 if text is no address.
func parseAddress(text string) (addr dissect.Addr, version uint8) {
	if parsed, err := netip.ParseAddr(strings.ReplaceAll(text, "-", ".")); err == nil && parsed.Is4() {
		copy(addr[:], parsed.AsSlice())
		return addr, 4
	}
	if addr, ok := parseEmbedded(text); ok {
		return addr, 6
	}
	if parsed, err := netip.ParseAddr(strings.ReplaceAll(text, "-", ":")); err == nil {
		return parsed.As16(), 6
	}
	return addr, 0
}

// parseAddresses returns the flow between two addresses of one version.
func parseAddresses(src, dst string) (flow dissect.Flow, ok bool) {
	var dstVersion uint8
	flow.Src, flow.Version = parseAddress(src)
	flow.Dst, dstVersion = parseAddress(dst)
	return flow, flow.Version != 0 && flow.Version == dstVersion
}

// appendAddresses formats both ends of a flow, as in 10-0-0-1_10-0-0-2.
func appendAddresses(dst []byte, flow *dissect.Flow) []byte {
	dst = appendAddress(dst, flow.Version, &flow.Src)
	return appendAddress(append(dst, '_'), flow.Version, &flow.Dst)
}

// addressNames names buckets by a label and an address, as in Host_10-0-0-1.
type addressNames string

func setAddress(flow *dissect.Flow, version uint8, addr *dissect.Addr) {
	flow.Src = *addr
	flow.Version = version
}

func (label addressNames) appendName(dst []byte, flow *dissect.Flow) []byte {
	return appendAddress(append(dst, label...), flow.Version, &flow.Src)
}

func (label addressNames) parseName(name string) (flow dissect.Flow, ok bool) {
	text, ok := strings.CutPrefix(name, string(label))
	flow.Src, flow.Version = parseAddress(text)
	return flow, ok && flow.Version != 0
}

func (label addressNames) longest() int { return len(label) + longestAddress }
