package dissect

import (
	"bytes"
	"fmt"
	"net/netip"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/capsplit/capsplit/internal/testcap"
)

func dissected(linkType uint16, frame []byte, tunnel Tunnel) *Layers {
	l := new(Layers)
	Dissect(linkType, frame, tunnel, l)
	return l
}

func describe(f Flow) string {
	switch {
	case f.Version == 0:
		return "none"
	case f.Ports == NoPorts:
		return fmt.Sprint(ProtocolName(f.Protocol), " ", f.SrcAddr(), " ", f.DstAddr())
	}
	return fmt.Sprint(ProtocolName(f.Protocol), " ", netip.AddrPortFrom(f.SrcAddr(), f.SrcPort), " ", netip.AddrPortFrom(f.DstAddr(), f.DstPort))
}

const (
	usualTCP4 = "TCP 10.0.0.1:40000 10.0.0.2:40001"
	usualUDP6 = "UDP [2001:db8::1]:40000 [2001:db8::2]:40001"
)

func TestEveryEncapsulationYieldsItsSessionAndPayload(t *testing.T) {
	for _, s := range usual.samples() {
		frame := join(s.frame)
		l := dissected(s.linkType, frame, s.tunnel)
		want := usualTCP4
		if strings.Contains(hexOf(frame), addressOf(usual.dst6)) {
			want = usualUDP6
		}
		if got := describe(l.Flow); got != want || string(frame[l.Payload:l.End]) != usual.payload || l.Stop != Complete || l.Fragment != 0 {
			t.Errorf("%s: got %s with payload %q (%+v), want %s", s.name, got, frame[l.Payload:l.End], l, want)
		}
		if seq, ack, ok := l.TCPSequence(frame); ok != (want == usualTCP4) || ok && (seq != 7 || ack != 9 || l.TCPFlags != 0x18) {
			t.Errorf("%s: got seq %d, ack %d, %t and flags %#x", s.name, seq, ack, ok, l.TCPFlags)
		}
	}
}

func TestTunnelDepths(t *testing.T) {
	for _, s := range usual.tunnelSamples() {
		frame := join(s.frame)
		outer, inner := dissected(s.linkType, frame, TunnelOuter), dissected(s.linkType, frame, TunnelInner)
		hosts := inner.Hosts(frame)
		if src := hosts.SrcAddr().String(); src != usual.outerSrc4 && src != usual.outerSrc6 || outer.Flow.Src != hosts.Src || outer.Flow.Dst != hosts.Dst {
			t.Errorf("%s: hosts are %s and the outer flow is %s", s.name, describe(hosts), describe(outer.Flow))
		}
		want := inner
		if s.tunnel == TunnelInner {
			want = outer
		}
		if got := dissected(s.linkType, frame, TunnelDefault); *got != *want {
			t.Errorf("%s: by default got %+v, want %+v", s.name, got, want)
		}
		if hasVNI := strings.Contains(s.frame, "00002a00"); hasVNI != (inner.VNI == 42) {
			t.Errorf("%s: VNI is %d", s.name, inner.VNI)
		}
	}
}

func TestFramesWithoutASession(t *testing.T) {
	c := usual
	nested := func(levels int) string {
		packet := c.tcp4()
		for range levels {
			packet = c.in4(protocolIPv4, packet)
		}
		return packet
	}
	const outerUDP = "UDP 192.0.2.1:50000 192.0.2.2:4789"
	for _, test := range []struct {
		name     string
		linkType uint16
		frame    string
		flow     string
		stop     Stop
	}{
		{"unknown link", 147, c.tcp4(), "none", UnknownLink},
		{"empty", 1, "", "none", Malformed},
		{"ARP", 1, hexOf(testcap.ARP(c.src4, c.dst4)), "none", NotIP},
		{"spanning tree", 1, c.ether("0026 424203", zeros(35)), "none", NotIP},
		{"netlink", 113, "0000 0338 0000" + zeros(8) + "0800" + c.tcp4(), "none", NotIP},
		{"protected 802.11", 105, c.toDS("0841") + snap4 + c.tcp4(), "none", NotIP},
		{"later 802.11 fragment", 105, patch(c.toDS("0801"), 22, "11") + snap4 + c.tcp4(), "none", NotIP},
		{"IPv4 header of 16 bytes", 101, patch(c.tcp4(), 0, "44"), "none", Malformed},
		{"IPv4 shorter than its header", 101, patch(c.tcp4(), 2, "0010"), "none", Malformed},
		{"cut inside the ports", 101, c.tcp4()[:2*23], "TCP 10.0.0.1 10.0.0.2", Malformed},
		{"cut after the ports", 101, c.tcp4()[:2*24], usualTCP4, Complete},
		{"ports only in padding", 101, patch(c.tcp4(), 2, "0014"), "TCP 10.0.0.1 10.0.0.2", Malformed},
		{"ICMP error", 101, c.in4(ICMP, "0303 0000 00000000", c.tcp4()), "ICMP 192.0.2.1:3 192.0.2.2:3", Complete},
		{"echo reply", 101, c.in6(ICMPv6, "8100 0000"), "ICMPv6 [2001:db8:f::1]:129 [2001:db8:f::2]:128", Complete},
		{"SCTP", 101, c.in4(SCTP, "0001 0002", zeros(8)), "SCTP 192.0.2.1:1 192.0.2.2:2", Complete},
		{"ESP", 101, c.in4(50, c.tcp4()), "IP50 192.0.2.1 192.0.2.2", Complete},
		{"ARP in GRE", 1, c.inGRE("0000 6558", hexOf(testcap.ARP(c.src4, c.dst4))), "IP47 192.0.2.1 192.0.2.2", Complete},
		{"ARP in VXLAN", 1, c.inUDP("4789", "08000000 00002a00", hexOf(testcap.ARP(c.src4, c.dst4))), outerUDP, Complete},
		{"something else on VXLAN's port", 1, c.inUDP("4789", zeros(8), c.ether("0800", c.tcp4())), outerUDP, Complete},
		{"16 headers", 101, nested(14), usualTCP4, Complete},
		{"17 headers", 101, nested(15), "TCP 10.0.0.1 10.0.0.2", TooDeep},
	} {
		l := dissected(test.linkType, join(test.frame), TunnelInner)
		if got := describe(l.Flow); got != test.flow || l.Stop != test.stop {
			t.Errorf("%s: got %s and stop %d, want %s and %d", test.name, got, l.Stop, test.flow, test.stop)
		}
	}
}

func TestTeredoPeersAreFoundOnAnyPort(t *testing.T) {
	peer := usual
	peer.src6 = "2001:0:4137:9e50::1"
	for c, want := range map[cast]uint8{peer: 6, usual: 4} {
		if l := dissected(1, join(c.inUDP("32900", c.udp6())), TunnelInner); l.Flow.Version != want {
			t.Errorf("from %s: got %s", c.src6, describe(l.Flow))
		}
	}
}

func TestTags(t *testing.T) {
	frame := join(usual.ether("88a8 e064 8100 00c8 8100 0003 8847 00011140", usual.tcp4()))
	if got := dissected(1, frame, TunnelDefault).VLAN; got != [2]uint16{100, 200} {
		t.Errorf("VLAN is %v", got)
	}
	var link Link
	link.Read(1, frame)
	if !slices.Equal(link.Tags(), []uint16{100, 200, 3}) || !slices.Equal(link.Types(), []uint16{0x88a8, 0x8100, 0x8100, 0x8847, 0x0800}) ||
		link.Type != typeIPv4 || link.Network != 30 || link.Cut {
		t.Errorf("the link is %+v", link)
	}
}

func TestFragments(t *testing.T) {
	payload := bytes.Repeat([]byte("01234567"), 12)
	for _, ends := range [][2]string{{"10.0.0.1:1", "10.0.0.2:2"}, {"[2001:db8::1]:1", "[2001:db8::2]:2"}} {
		var joined []byte
		var first Piece
		fragments := testcap.Fragment(testcap.UDP(ends[0], ends[1], payload), 77, 48)
		for i, frame := range fragments {
			l, pieces := dissected(1, frame, TunnelDefault), AppendPieces(nil, 1, frame, TunnelDefault)
			kind, ports := LaterFragment, NoPorts
			if i == 0 {
				kind, ports, first = FirstFragment, RealPorts, pieces[0]
			}
			want := Piece{first.Datagram, uint32(48 * i), l.End - l.Transport, l.Transport, i < len(fragments)-1, 0}
			if l.Fragment != kind || l.Flow.Ports != ports || l.Flow.Protocol != UDP || !slices.Equal(pieces, []Piece{want}) || first.Datagram.ID != 77 {
				t.Errorf("%s, fragment %d: got %+v and %+v", ends[0], i, l, pieces)
			}
			joined = append(joined, frame[l.Payload:l.End]...)
		}
		if !bytes.Equal(joined, payload) {
			t.Errorf("%s: the payloads join to %q", ends[0], joined)
		}
	}
}

func TestFragmentInsideAFragment(t *testing.T) {
	frame := join(patch(usual.in4(protocolIPv4, patch(usual.tcp4(), 6, "0002")), 6, "2000"))
	pieces := AppendPieces(nil, 101, frame, TunnelDefault)
	if l := dissected(101, frame, TunnelDefault); l.Fragment != FirstFragment|LaterFragment || len(pieces) != 2 || !pieces[0].More || pieces[1].Offset != 16 {
		t.Errorf("got %+v and %+v", l, pieces)
	}
}

func TestMACsAndBSSID(t *testing.T) {
	c := usual
	both := c.srcMAC + " " + c.dstMAC
	tests := map[sample][2]string{
		{"Ethernet", 1, c.ether("0800"), TunnelDefault}:                                           {both, ""},
		{"cut Ethernet", 1, c.ether(), TunnelDefault}:                                             {"", ""},
		{"FDDI", 10, "50" + c.ether(), TunnelDefault}:                                             {both, ""},
		{"cooked", 113, "0000 0001 0006" + c.srcMAC + "0000 0800", TunnelDefault}:                 {c.srcMAC, ""},
		{"cooked v2", 276, "0800 0000 00000002 0001 00 06" + c.srcMAC + "0000", TunnelDefault}:    {c.srcMAC, ""},
		{"cooked PPP", 113, "0000 0200 0000" + zeros(8) + "0800", TunnelDefault}:                  {"", ""},
		{"tunnel in raw IP", 101, c.in4(protocolEtherIP, "3000", c.ether("0800")), TunnelDefault}: {"", ""},
		{"beacon", 105, "8000 0000" + c.ether(c.bssid, "0000"), TunnelDefault}:                    {both, c.bssid},
		{"protected", 105, c.toDS("0841"), TunnelDefault}:                                         {both, c.bssid},
		{"acknowledgement", 105, "d400 0000" + c.dstMAC, TunnelDefault}:                           {"", ""},
		{"power save poll", 105, "a400 0000" + c.bssid + c.srcMAC, TunnelDefault}:                 {"", c.bssid},
		{"version 1", 105, c.toDS("0901"), TunnelDefault}:                                         {"", ""},
	}
	for _, s := range c.wifiSamples() {
		tests[s] = [2]string{both, c.bssid}
		if strings.HasPrefix(s.frame, "8803") || s.name == "PPI with Ethernet" {
			tests[s] = [2]string{both, ""}
		}
	}
	for s, want := range tests {
		var got [2]string
		src, dst, count := MACs(s.linkType, join(s.frame))
		got[0] = strings.Join([]string{hexOf(src[:]), hexOf(dst[:])}[:count], " ")
		if bssid, ok := BSSID(s.linkType, join(s.frame)); ok {
			got[1] = hexOf(bssid[:])
		}
		if got != want {
			t.Errorf("%s: got %q, want %q", s.name, got, want)
		}
	}
}

// checkAnyFrame holds what is true of all bytes.
func checkAnyFrame(t rapid.TB, linkType uint16, frame []byte, tunnel Tunnel) {
	frame = slices.Clip(frame)
	l := Layers{Flow: Flow{Src: Addr{15: 1}, Dst: Addr{15: 1}}, VNI: 1, VLAN: [2]uint16{1, 1}, Carried: true, TCPFlags: 1, Fragment: 1, Stop: 1}
	walked := l
	Dissect(linkType, frame, tunnel, &l)
	dissectGeneral(linkType, frame, tunnel, &walked)
	if l != walked {
		t.Fatalf("the short cut gives %+v, and the walk %+v", l, walked)
	}
	if l.OuterIP > l.IP || l.IP > l.Transport || l.Transport > l.Payload || l.Payload > l.End || int(l.End) > len(frame) {
		t.Fatalf("the offsets of %+v are out of order in %d bytes", l, len(frame))
	}
	if hosts := l.Hosts(frame); (hosts.Version == 0) != (l.Flow == Flow{}) || l.Flow.Version == 0 && l.Stop == Complete {
		t.Fatalf("%+v has the hosts %+v", l, hosts)
	}
	if pieces := AppendPieces(nil, linkType, frame, tunnel); (len(pieces) == 0) != (l.Fragment == 0) {
		t.Fatalf("%+v has the pieces %+v", l, pieces)
	}
	var link Link
	link.Read(linkType, frame)
	if link.Start > link.Network || int(link.Network) > len(frame) || l.Flow.Version != 0 && link.Network != l.OuterIP {
		t.Fatalf("%+v has the link %+v", l, link)
	}
	l.TCPSequence(frame)
	MACs(linkType, frame)
	BSSID(linkType, frame)
	checkMask(t, linkType, frame, &l)
	checkShortCuts(t, linkType, frame, &l)
	if tunnel != TunnelInner {
		checkFastPath(t, linkType, frame, &l)
	}
}

// checkFastPath checks that dissection finds no end that the fast path has not shown.
func checkFastPath(t rapid.TB, linkType uint16, frame []byte, l *Layers) {
	if ends, protocol := FastFlow(linkType, frame); ends != nil {
		want := Flow{Version: 4, Protocol: protocol, Ports: RealPorts}
		*(*[4]byte)(want.Src[:]), *(*[4]byte)(want.Dst[:]) = ends.Addresses()
		want.SrcPort, want.DstPort = ends.Ports()
		if l.Flow != want || l.Stop != Complete || l.Fragment != 0 {
			t.Fatalf("the fast path shows the flow %+v, and dissection %+v", want, l)
		}
	}
	ends := FastEnds(linkType, frame)
	if ends == nil {
		return
	}
	src, dst := ends.Addresses()
	srcPort, dstPort := ends.Ports()
	otherHosts := l.Flow.Version != 0 && (l.Flow.SrcAddr() != netip.AddrFrom4(src) || l.Flow.DstAddr() != netip.AddrFrom4(dst))
	otherPorts := l.Flow.Ports != NoPorts && (l.Flow.SrcPort != srcPort || l.Flow.DstPort != dstPort)
	if otherHosts || otherPorts || l.IP != l.OuterIP || l.Fragment != 0 {
		t.Fatalf("the fast path shows %x, and dissection %+v", *ends, l)
	}
}

func TestFastPathAtEveryChangeOfOneByte(t *testing.T) {
	for _, frame := range [][]byte{join(usual.ether("0800", usual.tcp4())), testcap.UDP("10.0.0.1:1", "10.0.0.2:2", make([]byte, 40))} {
		tagged := testcap.Tagged(frame, 7)
		if ends, _ := FastFlow(linkEthernet, tagged); ends == nil || FastEnds(linkEthernet, frame) == nil {
			t.Fatalf("the fast path shows nothing of %x", frame)
		}
		checkFastPathAtChanges(t, frame)
		checkFastPathAtChanges(t, tagged)
	}
}

func checkFastPathAtChanges(t *testing.T, frame []byte) {
	for at := range frame {
		checkFastPath(t, linkEthernet, frame[:at], dissected(linkEthernet, frame[:at], TunnelDefault))
		changed := slices.Clone(frame)
		for value := range 256 {
			changed[at] = byte(value)
			checkFastPath(t, linkEthernet, changed, dissected(linkEthernet, changed, TunnelDefault))
			checkFastPath(t, linkEthernet, changed, dissected(linkEthernet, changed, TunnelOuter))
		}
	}
}

// checkMask checks that masking only zeroes, and reaches the session's ends.
func checkMask(t rapid.TB, linkType uint16, frame []byte, l *Layers) {
	masked := slices.Clip(slices.Clone(frame))
	Mask(linkType, masked, MaskAll)
	for i, b := range masked {
		if b != 0 && b != frame[i] && b != frame[i]&0xf0 { // a flow label begins inside a byte
			t.Fatalf("masking changed byte %d to %#x", i, b)
		}
	}
	var ends []byte
	switch l.Flow.Version {
	case 4:
		ends = slices.Clone(masked[l.IP+12:][:8])
	case 6:
		ends = slices.Clone(masked[l.IP+8:][:32])
	}
	if l.Flow.Ports == RealPorts {
		ends = append(ends, masked[l.Transport:][:4]...)
	}
	if len(bytes.Trim(ends, "\x00")) > 0 {
		t.Fatalf("masking left %x of %+v", ends, l)
	}
}

func TestEveryCutOfEverySample(t *testing.T) {
	for _, s := range slices.Concat(usual.samples(), usual.controlSamples()) {
		t.Run(s.name, func(t *testing.T) {
			frame := join(s.frame)
			whole := dissected(s.linkType, frame, s.tunnel)
			for size := range len(frame) + 1 {
				checkAnyFrame(t, s.linkType, frame[:size], s.tunnel)
				// A check sequence that was cut off cannot be told from data.
				l := dissected(s.linkType, frame[:size], s.tunnel)
				if whole.Flow.IsSession() && size >= int(whole.Transport)+4+fcsSize && l.Flow != whole.Flow {
					t.Fatalf("cut to %d bytes, the flow is %s", size, describe(l.Flow))
				}
			}
		})
	}
}

var depths = []Tunnel{TunnelDefault, TunnelInner, TunnelOuter}

func TestDamagedFrames(t *testing.T) {
	plain := []sample{{linkType: 1, frame: usual.ether("0800", usual.tcp4())}, {linkType: 1, frame: usual.inUDP("4789", zeros(30))},
		{linkType: 1, frame: usual.ether("86dd", usual.udp6())}, {linkType: 1, frame: usual.ether("86dd", usual.in6(TCP, usual.tcp4()[40:]))},
		{linkType: 1, frame: usual.ether("88a8 0001 8100 0002 0800", usual.tcp4())}, {linkType: 101, frame: usual.tcp4()},
		{linkType: 113, frame: "0000 0304" + zeros(10) + "0800" + usual.tcp4()}}
	samples := rapid.OneOf(rapid.SampledFrom(plain), rapid.SampledFrom(slices.Concat(usual.samples(), usual.controlSamples())))
	testcap.CheckProperty(t, func(t *rapid.T) {
		s := samples.Draw(t, "sample")
		frame := join(s.frame)
		for range 20 {
			frame[rapid.IntRange(0, len(frame)-1).Draw(t, "place")] = rapid.Byte().Draw(t, "byte")
			for _, tunnel := range depths {
				checkAnyFrame(t, s.linkType, frame, tunnel)
			}
		}
	})
}

func FuzzDissect(f *testing.F) {
	for _, s := range slices.Concat(usual.samples(), usual.controlSamples(), usual.summedSamples(), telltale{"40", "1234", "00001000", "faf0", "0000abcd", ""}.frames()) {
		f.Add(s.linkType, join(s.frame), uint8(slices.Index(depths, s.tunnel)))
	}
	f.Fuzz(func(t *testing.T, linkType uint16, frame []byte, tunnel uint8) {
		checkAnyFrame(t, linkType, frame, depths[int(tunnel)%len(depths)])
	})
}

func TestNothingAllocates(t *testing.T) {
	var l Layers
	var link Link
	pieces := make([]Piece, 0, maxHeaders)
	for _, s := range slices.Concat(usual.samples(), usual.controlSamples()) {
		frame := join(s.frame)
		if count := testing.AllocsPerRun(1, func() {
			Dissect(s.linkType, frame, s.tunnel, &l)
			l.Flow.CommunityID()
			link.Read(s.linkType, frame)
			AppendPieces(pieces, s.linkType, frame, s.tunnel)
			MACs(s.linkType, frame)
			BSSID(s.linkType, frame)
			(&Pseudonymizer{Pseudonyms: testMap}).pseudonymizeGeneral(s.linkType, frame, &l)
			Mask(s.linkType, frame, MaskIP|MaskMAC)
		}); count != 0 {
			t.Errorf("%s: %v allocations", s.name, count)
		}
	}
}

func BenchmarkDissect(b *testing.B) {
	for _, s := range usual.samples() {
		if !slices.Contains([]string{"Ethernet", "Ethernet with a trailer", "VLAN", "cooked", "raw 101", "radiotap", "GRE", "VXLAN"}, s.name) {
			continue
		}
		b.Run(s.name, func(b *testing.B) {
			frame, l := join(s.frame), new(Layers)
			b.ReportAllocs()
			for b.Loop() {
				Dissect(s.linkType, frame, s.tunnel, l)
			}
		})
	}
}
