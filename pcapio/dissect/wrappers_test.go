package dissect

import (
	"bytes"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/capsplit/capsplit/internal/testcap"
)

func pktapHeader(linkType string) string {
	return "6c000000 01000000" + linkType + hexOf([]byte("en0")) + zeros(41) + hexOf([]byte("curl")) + zeros(48)
}

func erfRecord(kind, extensions, padding, frame string) string {
	size := len(join(extensions, padding))
	return "0000000000f15365" + kind + "04" + sizeOf(frame, erfSize+size) + "0000" + sizeOf(frame, 0) + extensions + padding + frame
}

// wrapperSamples are the frames that the first revision did not see through.
// Those marked "tcpdump" are ones that it decodes, and tshark does not.
func (c cast) wrapperSamples() []sample {
	v4, v6 := c.tcp4(), c.udp6()
	inner, check := c.ether("0800", v4), strings.Repeat("5a", 16)
	return []sample{
		{name: "PKTAP", linkType: 258, frame: pktapHeader("01000000") + inner},
		{name: "PKTAP of macOS", linkType: 149, frame: pktapHeader("01000000") + inner},
		{name: "PKTAP with loopback", linkType: 258, frame: pktapHeader("00000000") + "1e000000" + v6},
		{name: "ERF", linkType: 197, frame: erfRecord("02", "", "0000", withFCS(inner))},
		{name: "ERF with extensions", linkType: 197, frame: erfRecord("90", "9000000000000001 1101"+c.bssid, "0000", withFCS(inner))},
		{name: "ERF with SONET", linkType: 197, frame: erfRecord("01", "", "", "ff03 0021"+v4+"00000000")},
		{name: "ERF with IPv6", linkType: 197, frame: erfRecord("17", "", "", v6)},
		{name: "Juniper", linkType: 178, frame: "4d4743 00" + inner},
		{name: "Juniper with extensions", linkType: 178, frame: "4d4743 81 0006 030101 06010e" + inner},
		{name: "Juniper without a link header", linkType: 178, frame: "4d4743 82 0003 030101 06000000" + v6},
		{name: "Juniper with MPLS", linkType: 178, frame: "4d4743 02 05000000 00011140" + v4},
		{name: "IPoIB", linkType: 242, frame: zeros(20) + "80000550 fe80000000000000 0010" + c.dstMAC + "0800 0000" + v4},
		{name: "DSA (tcpdump)", linkType: 284, frame: c.ether("c0080000 0800", v4)},
		{name: "EDSA (tcpdump)", linkType: 285, frame: c.ether("1234 0000 c0080000 0800", v4)},
		{name: "Broadcom (tcpdump)", linkType: 281, frame: c.ether("00002005 0800", v4)},
		{name: "Broadcom in front (tcpdump)", linkType: 282, frame: "00002005" + inner},
		{name: "DSA around a tunnel (tcpdump)", linkType: 284, frame: c.ether("c0080000", c.inGRE("0000 0800", v4)[24:])},
		{name: "EDSA as an EtherType (no oracle)", linkType: 1, frame: c.ether("dada 0000 c0080000 0800", v4)},
		{name: "Broadcom as an EtherType (no oracle)", linkType: 1, frame: c.ether("8874 00000001 0800", v4)},
		{name: "Arista", linkType: 1, frame: c.ether("d28b 0001 0010 6553f100 00000001 0800", v4)},
		{name: "Arista with a short time", linkType: 1, frame: c.ether("d28b 0001 0020 f100 00000001 86dd", v6)},
		{name: "MACsec", linkType: 1, frame: c.ether("88e5 0000 00000001 0800", v4, check)},
		{name: "MACsec with a channel", linkType: 1, frame: c.ether("88e5 2000 00000001", c.srcMAC, "0001 8100 0005 86dd", v6, check)},
		{name: "NSH", linkType: 1, frame: c.ether("894f 0fc6 0101 00030907", zeros(16), v4)},
		{name: "NSH with Ethernet", linkType: 1, frame: c.ether("894f 0fc2 0203 00030907", inner)},
		{name: "NSH in GRE", linkType: 1, frame: c.inGRE("0000 894f 0fc2 0202 00030907", v6)},
	}
}

func (c cast) laterTunnelSamples() []sample {
	v4, v6 := c.tcp4(), c.udp6()
	inner := c.ether("0800", v4)
	return []sample{
		{"TZSP", 1, c.inUDP("37008", "01000001 01", inner), TunnelInner},
		{"TZSP with tags", 1, c.inUDP("37008", "01000012 00 0a01c0 3c06", c.bssid, "01", c.toDS("0801"), snap4, v4), TunnelInner},
		{"L2TP", 1, c.inUDP("1701", "0002 0007 0009 ff03 0021", v4), TunnelInner},
		{"L2TP with all fields", 1, c.inUDP("1701", "4a02", sizeOf(v6, 18), "0007 0009 0001 0002 0002 0000 0057", v6), TunnelInner},
		{"L2TPv3", 1, c.inUDP("1701", "0003 0000 00000009", inner), TunnelInner},
		{"L2TPv3 with a cookie (no oracle)", 1, c.inUDP("1701", "0003 0000 00000009 1122334455667788 40000001", inner), TunnelInner},
		{"L2TPv3 in IP", 101, c.in4(protocolL2TP, "00000009", inner), TunnelInner},
		{"L2TPv3 with PPP (no oracle)", 101, c.in6(protocolL2TP, "00000009 11223344 ff03 0021", v4), TunnelInner},
		{"MPLS in UDP", 1, c.inUDP("6635", "00010040 00011140", v4), TunnelInner},
		{"MPLS in UDP with a pseudowire", 1, c.inUDP("6635", "00011140 00000000", inner), TunnelInner},
		{"VXLAN-GPE with NSH", 1, c.inUDP("4790", "0c000004 00002a00 0fc6 0103 00030907", zeros(16), inner), TunnelInner},
	}
}

func TestSwitchTagsAgainstTcpdump(t *testing.T) {
	for _, s := range usual.wrapperSamples() {
		if !strings.HasSuffix(s.name, "(tcpdump)") {
			continue
		}
		tcpdump := exec.Command(testcap.Tool(t, "tcpdump"), "-n", "-r", "-")
		tcpdump.Stdin = bytes.NewReader(testcap.Format{LinkTypes: []uint16{s.linkType}}.Pcap(testcap.Packets(join(s.frame))))
		if output, err := tcpdump.Output(); err != nil || !strings.Contains(string(output), "10.0.0.1.40000 > 10.0.0.2.40001") {
			t.Errorf("%s: tcpdump sees %s (%v)", s.name, output, err)
		}
	}
}

func TestWrappedFramesHaveTheirOwnMACs(t *testing.T) {
	for _, s := range usual.wrapperSamples() {
		at := strings.Index(hexOf(join(s.frame)), usual.ether())
		src, dst, count := MACs(s.linkType, join(s.frame))
		if at < 0 && count != 0 || at >= 0 && (count != 2 || hexOf(dst[:])+hexOf(src[:]) != usual.ether()) {
			t.Errorf("%s: got %d addresses, %x and %x", s.name, count, src, dst)
		}
		var link Link
		link.Read(s.linkType, join(s.frame))
		if at >= 0 && int(link.Start) != at/2 {
			t.Errorf("%s: the link header is at %d, want %d", s.name, link.Start, at/2)
		}
	}
	wireless := join(pktapHeader("69000000"), usual.toDS("0801"), snap4, usual.tcp4())
	if bssid, ok := BSSID(linkPktap, wireless); !ok || hexOf(bssid[:]) != usual.bssid {
		t.Errorf("behind PKTAP the BSSID is %x", bssid)
	}
}

func TestADSATagHasAVLANOnlyIfTheFrameWasTagged(t *testing.T) {
	for tag, want := range map[string][]uint16{"e008 a064": {100, 7}, "c008 a064": {7}} {
		frame := join(usual.ether(tag, "8100 0007 0800", usual.tcp4()))
		var link Link
		link.Read(linkDSA, frame)
		if l := dissected(linkDSA, frame, TunnelDefault); !slices.Equal(link.Tags(), want) || !slices.Equal(l.VLAN[:len(want)], want) {
			t.Errorf("tag %s: got %v and %v, want %v", tag, link.Tags(), l.VLAN, want)
		}
	}
}

func TestWrappersWithoutASession(t *testing.T) {
	c := usual
	for _, test := range []struct {
		sample
		stop Stop
	}{
		{sample{"another use of link type 149", 149, c.ether("0800", c.tcp4()), TunnelDefault}, UnknownLink},
		{sample{"PKTAP around an unknown link", 258, pktapHeader("93000000") + c.tcp4(), TunnelDefault}, UnknownLink},
		{sample{"ERF with ATM", 197, erfRecord("03", "", "", zeros(52)), TunnelDefault}, UnknownLink},
		{sample{"Juniper without its mark", 178, "00000000" + c.ether("0800", c.tcp4()), TunnelDefault}, Malformed},
		{sample{"encrypted MACsec", 1, c.ether("88e5 0c00 00000001 0800", c.tcp4()), TunnelDefault}, NotIP},
	} {
		if l := dissected(test.linkType, join(test.frame), TunnelInner); l.Flow.Version != 0 || l.Stop != test.stop {
			t.Errorf("%s: got %s and stop %d", test.name, describe(l.Flow), l.Stop)
		}
	}
}

func TestRevisionTellsTheNewFrames(t *testing.T) {
	for _, s := range usual.samples() {
		since := 1
		if slices.Contains(usual.wrapperSamples(), s) {
			since = 2
		} else if slices.Contains(usual.thirdRevisionSamples(), s) {
			since = 3
		}
		for revision := 1; revision <= Revision; revision++ {
			if want := revision < since; ChangedSince(revision, s.linkType, join(s.frame)) != want {
				t.Errorf("%s: changed since revision %d is not %t", s.name, revision, want)
			}
		}
	}
}

func tunnelWith(t *testing.T, depth Tunnel, texts ...string) (Tunnel, error) {
	t.Helper()
	var ports []TunnelPort
	for _, text := range texts {
		port, err := ParseTunnelPort(text)
		if err != nil {
			return TunnelDefault, err
		}
		ports = append(ports, port)
	}
	return depth.WithPorts(ports)
}

func TestEveryTunnelOverUDPCanHaveAnotherPort(t *testing.T) {
	const dstPort = ethernetSize + ipv4Size + 2
	for _, s := range usual.tunnelSamples() {
		if s.tunnel != TunnelInner || s.linkType != linkEthernet {
			continue
		}
		name, _, _ := strings.Cut(strings.TrimSuffix(strings.Fields(s.name)[0], "v3"), "-")
		inner, err := tunnelWith(t, TunnelInner, name+"=4800")
		if err != nil {
			t.Fatal(err)
		}
		moved, want := join(patch(s.frame, dstPort, "12c0")), dissected(1, join(s.frame), TunnelInner).Flow
		if dissected(1, moved, inner).Flow != want || dissected(1, join(s.frame), inner).Flow != want || dissected(1, moved, TunnelInner).Flow == want {
			t.Errorf("%s is not entered at both its ports, or is entered unasked", s.name)
		}
		byDefault, _ := tunnelWith(t, TunnelDefault, name+"=4800")
		if got := dissected(1, moved, byDefault).Flow; got.DstPort != 4800 || byDefault.Depth() != TunnelDefault {
			t.Errorf("%s: at the default depth got %s", s.name, describe(got))
		}
		(&Masker{Fields: MaskAll, Tunnel: byDefault}).Mask(1, moved, new(Layers))
		if !bytes.Equal(moved, masked(s, MaskAll)) {
			t.Errorf("%s: a mask does not enter the added port", s.name)
		}
	}
}

func TestTunnelPorts(t *testing.T) {
	first, _ := tunnelWith(t, TunnelInner, "vxlan=1", "GTP-U=2")
	if second, _ := tunnelWith(t, TunnelInner, "gtp=2", "vxlan=1", "vxlan=1"); first != second || first == TunnelInner {
		t.Errorf("the same ports give %v and %v", first, second)
	}
	for _, wrong := range []string{"4800", "gre=1", "vxlan=", "vxlan=0", "vxlan=65536", "vxlan=1 geneve=1"} {
		if _, err := tunnelWith(t, TunnelInner, strings.Fields(wrong)...); err == nil {
			t.Errorf("%q is accepted", wrong)
		}
	}
}

func TestAProcessMayUseAnyNumberOfPortSets(t *testing.T) {
	for port := 10_000; port < 10_300; port++ {
		tunnel, err := tunnelWith(t, TunnelInner, "gtp=9999", "vxlan="+strconv.Itoa(port))
		if err != nil || tunnel.kindAt(uint16(port)) != vxlan || tunnel.kindAt(9999) != gtp || tunnel.kindAt(uint16(port+1)) != none {
			t.Fatalf("port %d gives %v and the error %v", port, tunnel, err)
		}
	}
}
