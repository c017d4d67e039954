package dissect

import (
	"bytes"
	"slices"
	"strings"
	"testing"
)

// opaqueSamples returns frames that hold 8 secret bytes where no parser expects an address.
func (c cast) opaqueSamples(secret string) []sample {
	inner, ports := c.ether("0800", c.tcp4()), c.tcp4()[40:48]
	padding := secret + zeros(24)
	icmp6 := func(rest ...string) string { return c.in6(ICMPv6, strings.Join(rest, "")) }
	return []sample{
		{name: "an unknown link", linkType: 147, frame: padding},
		{name: "an unknown EtherType", linkType: 1, frame: c.ether("88b5", padding)},
		{name: "an unknown EtherType with an FCS", linkType: 1, frame: withFCS(c.ether("88b5", padding))},
		{name: "spanning tree", linkType: 1, frame: c.ether("000b 424203", secret, secret)},
		{name: "raw bytes that are not IP", linkType: 101, frame: "ff" + padding},
		{name: "IPv4 with a wrong size", linkType: 1, frame: c.ether("0800", patch(c.tcp4(), 0, "44"), secret)},
		{name: "a radio header that is too long", linkType: 127, frame: "0000 ffff 00000000" + padding},
		{name: "too many headers", linkType: 1, frame: strings.Repeat(c.ether("6558"), maxRewritten) + padding},
		{name: "a beacon", linkType: 105, frame: "8000 0000" + c.ether(c.bssid, "0000", padding)},
		{name: "protected 802.11", linkType: 105, frame: c.toDS("0841") + padding},
		{name: "a trailer", linkType: 1, frame: inner + secret},
		{name: "a trailer that ends in zeros", linkType: 1, frame: inner + padding},
		{name: "a trailer before an FCS", linkType: 1, frame: withFCS(inner + secret)},
		{name: "a trailer after IPv6", linkType: 101, frame: c.udp6() + secret},
		{name: "a trailer after ARP", linkType: 1, frame: c.ether("0806 0001 0800 0604 0002", zeros(20), secret)},
		{name: "a trailer after UDP", linkType: 101, frame: c.in4(UDP, ports, "0009 0000 61", secret)},
		{name: "a trailer in a tunnel", linkType: 1, frame: c.inUDP("4789", "08000000 00002a00", inner, secret)},
		{name: "a trailer after a quote", linkType: 101, frame: c.in4(ICMP, summed("0303 0000 00000000"+c.tcp4()+secret, 2))},
		{name: "an ICMP extension", linkType: 101, frame: c.in4(ICMP, "0b00 0000 00200000", patch(c.tcp4(), 2, "0400"), zeros(128-len(c.tcp4())/2), secret)},
		{name: "an unknown type in GRE", linkType: 101, frame: c.in4(protocolGRE, summed("8000 88b5 00000000"+padding, 4))},
		{name: "a tunnel at an unknown port", linkType: 1, frame: c.inUDP("4800", secret, inner)},
		{name: "a tunnel of IPv6 there", linkType: 1, frame: c.inUDP("4800", secret, c.udp6())},
		{name: "a tunnel of ARP there", linkType: 1, frame: c.inUDP("4800", secret, c.ether("0806 0001 0800 0604 0002", zeros(20)))},
		{name: "VXLAN without its flag", linkType: 1, frame: c.inUDP("4789", "00000000 00002a00", secret, inner)},
		{name: "a tunnel in an unknown protocol", linkType: 101, frame: c.in4(253, secret, c.tcp4())},
		{name: "a Geneve option", linkType: 1, frame: c.inUDP("6081", "0300 6558 00002a00 01080102", secret, inner)},
		{name: "a GTP extension", linkType: 1, frame: c.inUDP("2152", "34ff 0000 00000001 0000 0081 03", secret, "0000 00", c.tcp4())},
		{name: "L2TP's padding", linkType: 1, frame: c.inUDP("1701", "0202 0001 0001 0008", secret, "ff03 0021", c.tcp4())},
		{name: "a TZSP tag", linkType: 1, frame: c.inUDP("37008", "01000001 3d08", secret, "01", inner)},
		{name: "ERSPAN's subheader", linkType: 1, frame: c.inGRE("1000 22eb 00000001", "20000000 00000000 00000001", secret, inner)},
		{name: "an IPv6 option", linkType: 101, frame: c.in6(protocolDestination, "3b01 1e0c", secret, zeros(4))},
		{name: "a TCP option", linkType: 1, frame: c.ether("0800", c.in4(TCP, summed(ports+zeros(8)+"8010 ffff 0000 0000 0101 fe0a"+secret, 16)))},
		{name: "an option of neighbour discovery", linkType: 101, frame: icmp6("8500 0000 00000000 2502", secret, zeros(6))},
		{name: "an SCTP chunk", linkType: 101, frame: c.in4(SCTP, ports, zeros(8), "0400 000c", secret)},
		{name: "a later fragment of a tunnel", linkType: 101, frame: patch(c.in4(protocolGRE, padding), 6, "0001")},
		{name: "a later fragment of unknown ports", linkType: 101, frame: patch(c.in4(UDP, padding), 6, "0001")},
		{name: "a vendor's radiotap fields", linkType: 127, frame: "0000 1400 000000c0 00000000" + secret + c.toDS("0801") + snap4 + c.tcp4()},
	}
}

func TestWhatIsNotParsedLeavesNoTrace(t *testing.T) {
	const secret = "c1c2c3c4c5c6c7c8"
	others := usual.opaqueSamples("9192939495969798")
	for i, s := range usual.opaqueSamples(secret) {
		for _, fields := range []Fields{MaskMAC, MaskIP, MaskName} {
			if got, want := masked(s, fields), masked(others[i], fields); !bytes.Equal(got, want) {
				t.Errorf("%s, fields %d:\n%x differs from\n%x", s.name, fields, got[max(len(got)-200, 0):], want[max(len(want)-200, 0):])
			}
		}
		frame := join(s.frame)
		if got := pseudonymized(s.linkType, frame); bytes.Contains(got, join(secret)[:4]) || bytes.Contains(got, join(addressOf(usual.src4))) {
			t.Errorf("%s, with pseudonyms: got %x", s.name, got)
		}
		if !bytes.Contains(masked(s, MaskWindow), join(secret)) {
			t.Errorf("%s: a mask of windows has zeroed more", s.name)
		}
		checkShortCuts(t, s.linkType, frame, dissected(s.linkType, frame, TunnelDefault))
	}
}

func TestPseudonymsKeepChecksumsRightAroundWhatTheyZero(t *testing.T) {
	frame := func(c cast, trailer string) []byte {
		return join(withFCS(c.inUDP("4789", "08000000 00002a00", c.ether("0800", c.tcp4()), trailer) + trailer))
	}
	if got, want := pseudonymized(1, frame(usual, "c1c2c3c4c5")), frame(usual.pseudonymous(), zeros(5)); !bytes.Equal(got, want) {
		t.Errorf("got  %x\nwant %x", got, want)
	}
}

func TestALaterFragmentKeepsItsDataOnlyIfThatIsPayload(t *testing.T) {
	for _, c := range []struct {
		first  Flow
		fields Fields
		kept   bool
	}{
		{Flow{Protocol: TCP}, MaskIP, true},
		{Flow{Protocol: TCP}, MaskName, false},
		{Flow{Protocol: UDP, Ports: RealPorts, SrcPort: 53}, MaskIP, true},
		{Flow{Protocol: UDP, Ports: RealPorts, DstPort: 4789}, MaskIP, false},
		{Flow{Protocol: UDP, Ports: RealPorts, DstPort: 4789}, MaskPort, true},
		{Flow{Protocol: ICMP, Ports: PairedICMP, SrcPort: 8}, MaskMAC, true},
		{Flow{Protocol: ICMP, Ports: OneWayICMP, SrcPort: 3}, MaskMAC, false},
		{Flow{Protocol: protocolIPv4}, MaskIP, false},
	} {
		frame := join(patch(usual.in4(c.first.Protocol, usual.tcp4()), 6, "0001"))
		l := dissected(linkRaw, frame, TunnelDefault)
		l.Flow.Ports, l.Flow.SrcPort, l.Flow.DstPort = c.first.Ports, c.first.SrcPort, c.first.DstPort
		want := join(usual.tcp4())
		if !c.kept {
			clear(want)
		}
		(&Masker{Fields: c.fields}).Mask(linkRaw, frame, l)
		if !slices.Equal(frame[ipv4Size:], want) {
			t.Errorf("%+v: got %x", c, frame)
		}
	}
}

func TestAMaskOfMACsReachesThoseInIPv6Addresses(t *testing.T) {
	one, other := usual, usual
	one.src6, other.src6 = "fe80::211:22ff:fe33:4455", "fe80::a9bb:ccff:fedd:eeff"
	maskedFrom := func(c cast) []byte {
		frame := join(c.ether("86dd", c.udp6()))
		(&Masker{Fields: MaskMAC}).Mask(1, frame, dissected(1, frame, TunnelDefault))
		return frame
	}
	if got := maskedFrom(one); !bytes.Equal(got, maskedFrom(other)) || !bytes.Contains(got, join(addressOf("fe80::ff:fe00:0"))) {
		t.Errorf("got %x", got)
	}
}
