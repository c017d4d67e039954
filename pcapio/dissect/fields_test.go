package dissect

import (
	"bytes"
	"slices"
	"strings"
	"testing"
)

// A telltale has the fields other than addresses and ports that a model could learn from.
type telltale struct{ ttl, id, sequence, window, timestamp, checksum string }

// frames returns a TCP segment with these fields, in and under other headers.
func (v telltale) frames() []sample {
	c := usual
	segment := "9c409c41" + v.sequence + v.sequence + "b010" + v.window + "0000 0000 0101 080a" + v.timestamp + v.timestamp + "0101 050a" + v.sequence + v.sequence + "616263"
	in4 := func(protocol, rest string) string {
		return summed("4500"+sizeOf(rest, ipv4Size)+v.id+"4000"+v.ttl+protocol+"0000"+addressOf(c.src4)+addressOf(c.dst4), 10) + rest
	}
	in6 := func(protocol, rest string) string {
		return "62a" + v.id[:1] + v.id + sizeOf(rest, 0) + protocol + v.ttl + addressOf(c.src6) + addressOf(c.dst6) + rest
	}
	v4 := in4("06", patch(summed(segment, 16, addressOf(c.src4), addressOf(c.dst4), "0006"), 16, v.checksum))
	v6 := in6("06", patch(summed(segment, 16, addressOf(c.src6), addressOf(c.dst6), "0006"), 16, v.checksum))
	return []sample{
		{name: "IPv4", linkType: 1, frame: c.ether("0800", v4)},
		{name: "IPv6", linkType: 1, frame: c.ether("86dd", v6)},
		{name: "with an FCS", linkType: 1, frame: withFCS(c.ether("0800", v4))},
		{name: "MPLS", linkType: 1, frame: c.ether("8847 000100", v.ttl, "000111", v.ttl, v4)},
		{name: "a fragment", linkType: 101, frame: in6("2c", "0600 0001"+v.id+v.id+v6[80:])},
		{name: "GRE", linkType: 101, frame: in4("2f", summed("8000 86dd 00000000"+v6, 4))},
		{name: "VXLAN", linkType: 1, frame: c.inUDP("4789", "08000000 00002a00", c.ether("0800", v4))},
		{name: "an ICMP quote", linkType: 101, frame: in4("01", summed("0b00 0000 00000000"+v4, 2))},
		{name: "an ICMPv6 quote", linkType: 101, frame: in6("3a", summed("0300 0000 00000000"+v6, 2, addressOf(c.src6), addressOf(c.dst6), "003a"))},
	}
}

func TestEachFieldIsMaskedWithoutATraceAndAlone(t *testing.T) {
	first := telltale{"40", "1234", "00001000", "faf0", "0000abcd", ""}
	others := map[string]telltale{
		"ttl":       {"7f", "1234", "00001000", "faf0", "0000abcd", ""},
		"ipid":      {"40", "fedc", "00001000", "faf0", "0000abcd", ""},
		"seq":       {"40", "1234", "89abcdef", "faf0", "0000abcd", ""},
		"window":    {"40", "1234", "00001000", "0102", "0000abcd", ""},
		"tcpts":     {"40", "1234", "00001000", "faf0", "98765432", ""},
		"checksum":  {"40", "1234", "00001000", "faf0", "0000abcd", "beef"},
		"shortcuts": {"7f", "fedc", "89abcdef", "0102", "98765432", "beef"},
	}
	for name, other := range others {
		for _, word := range FieldNames() {
			fields, err := ParseField(strings.ToUpper(word))
			if err != nil {
				t.Fatal(err)
			}
			for i, s := range other.frames() {
				same := bytes.Equal(masked(s, fields), masked(first.frames()[i], fields))
				// A checksum goes with any field that it covers.
				if want := word == name || word == "shortcuts"; same != want && (want || name != "checksum") {
					t.Errorf("%s: with other %s under --mask %s, equal is %t", s.name, name, word, same)
				}
			}
		}
	}
	if _, err := ParseField("payload"); err == nil {
		t.Error("an unknown field is accepted")
	}
}

func TestMaskSaysWhatItCannotReach(t *testing.T) {
	c := usual
	deep := strings.Repeat(c.ether("6558"), maxRewritten) + c.ether("0800", c.tcp4())
	for s, want := range map[sample]Stop{
		{"an unknown link", 147, c.tcp4(), TunnelDefault}:                                        UnknownLink,
		{"an unknown link in PKTAP", 258, pktapHeader("93000000") + c.tcp4(), TunnelDefault}:     UnknownLink,
		{"an unknown EtherType", 1, c.ether("88b5", c.tcp4()), TunnelDefault}:                    NotIP,
		{"an unknown type in GRE", 1, c.inGRE("0000 88b5", c.tcp4()), TunnelDefault}:             NotIP,
		{"raw bytes that are not IP", 101, "ff" + c.tcp4(), TunnelDefault}:                       NotIP,
		{"IPv4 with a wrong size", 1, c.ether("0800", patch(c.tcp4(), 0, "44")), TunnelDefault}:  Malformed,
		{"a radio header that is too long", 127, "0000 ffff 00000000" + c.tcp4(), TunnelDefault}: Malformed,
		{"too many headers", 1, deep, TunnelDefault}:                                             TooDeep,
		{"a beacon", 105, "8000 0000" + c.ether(c.bssid, "0000", zeros(12)), TunnelDefault}:      Complete,
		{"encrypted 802.11", 105, c.toDS("0841") + zeros(30), TunnelDefault}:                     Complete,
		{"encrypted MACsec", 1, c.ether("88e5 0c00 00000001", zeros(40)), TunnelDefault}:         Complete,
		{"a frame that is cut inside IP", 1, c.ether("0800", c.tcp4()[:30]), TunnelDefault}:      Complete,
		{"a frame that is cut inside its link header", 1, c.ether("0800")[:2*13], TunnelDefault}: Complete,
		{"another protocol in IP", 101, c.in4(89, zeros(24)), TunnelDefault}:                     Complete,
	} {
		if got := Mask(s.linkType, join(s.frame), MaskAll); got != want {
			t.Errorf("%s: got %d, want %d", s.name, got, want)
		}
	}
	for _, s := range slices.Concat(c.samples(), c.controlSamples()) {
		if got := Mask(s.linkType, join(s.frame), MaskAll); got != Complete {
			t.Errorf("%s: got %d", s.name, got)
		}
	}
}

func TestHeadersEnd(t *testing.T) {
	c, payload := usual, hexOf([]byte(usual.payload))
	for _, s := range c.samples() {
		frame := join(s.frame)
		l := dissected(s.linkType, frame, s.tunnel)
		end := HeadersEnd(s.linkType, frame, TunnelDefault, dissected(s.linkType, frame, TunnelDefault))
		if end != int(l.Payload) || dissected(s.linkType, frame[:end], s.tunnel).Flow != l.Flow {
			t.Errorf("%s: the headers end at %d, want %d", s.name, end, l.Payload)
		}
	}
	// In each of these, the headers are all that comes before the payload.
	target := addressOf(c.dst6)
	for _, s := range []sample{
		{name: "an unknown link", linkType: 147, frame: payload},
		{name: "an unknown EtherType", linkType: 1, frame: c.ether("88b5", payload)},
		{name: "ARP", linkType: 1, frame: c.ether("0806 0001 0800 0604 0002", zeros(20), payload)},
		{name: "a beacon", linkType: 105, frame: "8000 0000" + c.ether(c.bssid, "0000", payload)},
		{name: "an echo", linkType: 101, frame: c.in4(ICMP, "0800 0000 00010001", payload)},
		{name: "a quote", linkType: 101, frame: c.in4(ICMP, "0303 0000 00000000", c.tcp4())},
		{name: "SCTP", linkType: 101, frame: c.in4(SCTP, zeros(12), payload)},
		{name: "OSPF", linkType: 101, frame: c.in4(89, payload)},
		{name: "a later fragment", linkType: 101, frame: patch(c.in4(UDP, payload), 6, "0010")},
		{name: "TCP with too small a header", linkType: 101, frame: patch(c.tcp4(), 32, "10")},
		{name: "an extension that overruns", linkType: 101, frame: c.in6(protocolDestination, payload)},
		{name: "no tunnel after all", linkType: 1, frame: c.inUDP("6081", "0000 6558 00000000", payload)},
		{name: "a redirected packet", linkType: 101, frame: c.in6(ICMPv6, "8900 0000 00000000", target, target, "040a", zeros(6), c.udp6(), "0201", c.dstMAC)},
		{name: "an unknown option", linkType: 101, frame: c.in6(ICMPv6, "8700 0000 00000000", target, "0101", c.srcMAC, payload)},
	} {
		frame := join(s.frame)
		want := bytes.Index(frame, join(payload))
		if s.name == "no tunnel after all" {
			want = ethernetSize + ipv4Size + udpSize
		}
		if got := HeadersEnd(s.linkType, frame, TunnelDefault, dissected(s.linkType, frame, TunnelDefault)); got != want {
			t.Errorf("%s: the headers end at %d, want %d", s.name, got, want)
		}
	}
}
