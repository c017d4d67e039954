package dissect

import (
	"bytes"
	"slices"
	"testing"

	"github.com/capsplit/capsplit/internal/testcap"
)

// controlSamples returns frames whose addresses lie beyond where Dissect looks.
func (c cast) controlSamples() []sample {
	icmp4 := func(kind uint8, word string, rest ...string) string {
		return patch(packetOf(testcap.ICMP(c.outerSrc4, c.outerDst4, kind, 0, join(rest...))), 24, word)
	}
	icmp6 := func(kind uint8, rest ...string) string {
		return packetOf(testcap.ICMP(c.outerSrc6, c.outerDst6, kind, 0, join(rest...)))
	}
	src4, dst4, src6, dst6 := addressOf(c.src4), addressOf(c.dst4), addressOf(c.src6), addressOf(c.dst6)
	ports := c.tcp4()[40:48]
	deep := c.tcp4()
	for range 20 {
		deep = c.in4(protocolIPv4, deep)
	}
	return []sample{
		{name: "ARP", linkType: 1, frame: c.ether("0806 0001 0800 0604 0002", c.srcMAC, src4, c.dstMAC, dst4)},
		{name: "ICMP quote", linkType: 101, frame: icmp4(3, "", c.tcp4()[:2*28])},
		{name: "ICMP quote cut in an address", linkType: 101, frame: icmp4(11, "", c.tcp4()[:2*18])},
		{name: "ICMP quote of a tunnel", linkType: 101, frame: icmp4(3, "", c.inUDP("4789", "08000000 00002a00", c.ether("0800", c.tcp4()))[28:])},
		{name: "ICMP redirect", linkType: 101, frame: icmp4(5, src4, c.tcp4())},
		{name: "ICMP router advertisement", linkType: 101, frame: icmp4(9, "02020708", src4, "00000001", dst4, "00000002")},
		{name: "ICMPv6 quote", linkType: 101, frame: icmp6(1, c.udp6())},
		{name: "neighbour solicitation", linkType: 101, frame: icmp6(135, dst6, "0101", c.srcMAC)},
		{name: "router advertisement", linkType: 101, frame: icmp6(134, zeros(8), "0304 40c0", zeros(12), src6, "1903", zeros(6), dst6, "0101", c.srcMAC)},
		{name: "ICMPv6 redirect", linkType: 101, frame: icmp6(137, src6, dst6, "040a", zeros(6), c.udp6(), "0201", c.dstMAC)},
		{name: "MLD query", linkType: 101, frame: icmp6(130, dst6, "027d 0001", src6)},
		{name: "MLD report", linkType: 101, frame: icmp6(143, "0100 0001", dst6, src6, "0400 0000", dst6)},
		{name: "IGMP", linkType: 101, frame: c.in4(2, "1600", dst4[4:], dst4)},
		{name: "IGMPv3", linkType: 101, frame: c.in4(2, "2200", dst4[4:], "0000 0001 0100 0001", dst4, src4)},
		{name: "PIM register", linkType: 101, frame: c.in4(103, "2100 0000 00000000", c.tcp4())},
		{name: "SCTP", linkType: 101, frame: c.in4(SCTP, ports, "00000001", ports)},
		{name: "UDP-Lite", linkType: 101, frame: c.in4(136, ports, "0008", src4[4:])},
		{name: "multipath TCP", linkType: 101, frame: c.in4(TCP, ports, zeros(8), "8010 ffff 0000 0000 0101 1e0a3101", src4, ports[:4])},
		{name: "source route", linkType: 101, frame: c.withOptions("830704" + dst4 + "00")},
		{name: "20 tunnels", linkType: 101, frame: deep},
		{name: "request to send", linkType: 105, frame: "b400 0000" + c.ether()},
	}
}

func masked(s sample, fields Fields) []byte {
	frame := join(s.frame)
	Mask(s.linkType, frame, fields)
	return frame
}

// If frames that differ only in a kind of field are equal once it is masked,
// then nothing, not even a checksum, tells what it was.
func TestMaskLeavesNoTrace(t *testing.T) {
	macs, ips, ports := usual, usual, usual
	macs.srcMAC, macs.dstMAC, macs.bssid = "1a2b3c4d5e6f", "8a7b6c5d4e3f", "f2e1d2c3b4a5"
	ips.src4, ips.dst4, ips.outerSrc4, ips.outerDst4 = "99.98.97.96", "77.76.75.74", "55.54.53.52", "33.32.31.30"
	ips.src6, ips.dst6 = "fd11:1:2:3:4:5:6:707", "fd22:8:9:a:b:c:d:e0e"
	ips.outerSrc6, ips.outerDst6 = "fd33:7:6:5:4:3:2:101", "fd44:e:d:c:b:a:9:808"
	ports.srcPort, ports.dstPort, ports.outerPort = "1111", "2222", "3333"
	samples := slices.Concat(usual.samples(), usual.controlSamples())
	for fields, other := range map[Fields]cast{MaskMAC: macs, MaskIP: ips, MaskPort: ports} {
		for i, s := range slices.Concat(other.samples(), other.controlSamples()) {
			got, want := masked(s, fields), masked(samples[i], fields)
			if !bytes.Equal(got, want) {
				t.Errorf("%s, fields %d:\n%x differs from\n%x", s.name, fields, got, want)
			}
			if payload := []byte(usual.payload); bytes.Count(got, payload) != bytes.Count(join(s.frame), payload) {
				t.Errorf("%s, fields %d: the payload has changed", s.name, fields)
			}
		}
	}
}

func TestMaskChangesOnlyWhatIsAsked(t *testing.T) {
	s := sample{linkType: 1, frame: usual.ether("0800", usual.tcp4())}
	for fields, zeroed := range map[Fields][][2]int{
		0:        nil,
		MaskMAC:  {{0, 12}},
		MaskIP:   {{24, 10}, {50, 2}},
		MaskPort: {{34, 4}, {50, 2}},
	} {
		want := s.frame
		for _, field := range zeroed {
			want = patch(want, field[0], zeros(field[1]))
		}
		if got := hexOf(masked(s, fields)); got != want {
			t.Errorf("fields %d:\ngot  %s\nwant %s", fields, got, want)
		}
	}
}

func BenchmarkMask(b *testing.B) {
	frame := join(usual.ether("0800", usual.tcp4()))
	masker, layers := Masker{Fields: MaskMAC | MaskIP | MaskPort}, dissected(1, frame, TunnelDefault)
	b.ReportAllocs()
	for b.Loop() {
		masker.Mask(1, frame, layers)
	}
}
