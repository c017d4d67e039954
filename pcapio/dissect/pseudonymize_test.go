package dissect

import (
	"bytes"
	"encoding/binary"
	"net/netip"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/capsplit/capsplit/internal/testcap"
)

var testMap = NewPseudonymKey([32]byte{1, 2, 3}).NewPseudonyms()

func pseudonymized(linkType uint16, frame []byte) []byte {
	frame = slices.Clone(frame)
	(&Pseudonymizer{Pseudonyms: testMap}).Pseudonymize(linkType, frame, dissected(linkType, frame, TunnelDefault))
	return frame
}

// pseudonymous returns the cast under its pseudonyms.
func (c cast) pseudonymous() cast {
	for _, mac := range []*string{&c.srcMAC, &c.dstMAC, &c.bssid} {
		b := join(*mac)
		testMap.MAC(b)
		*mac = hexOf(b)
	}
	for _, ip := range []*string{&c.src4, &c.dst4, &c.src6, &c.dst6, &c.outerSrc4, &c.outerDst4, &c.outerSrc6, &c.outerDst6} {
		b := join(addressOf(*ip))
		testMap.IP(b)
		address, _ := netip.AddrFromSlice(b)
		*ip = address.String()
	}
	return c
}

func (c cast) addresses() []string {
	list := []string{c.srcMAC, c.dstMAC, c.bssid}
	for _, ip := range []string{c.src4, c.dst4, c.src6, c.dst6, c.outerSrc4, c.outerDst4, c.outerSrc6, c.outerDst6} {
		list = append(list, addressOf(ip))
	}
	return list
}

func TestEveryAddressGetsItsPseudonym(t *testing.T) {
	pseudonyms := usual.pseudonymous().addresses()
	for _, s := range slices.Concat(usual.samples(), usual.controlSamples()) {
		before := join(s.frame)
		after := pseudonymized(s.linkType, before)
		for i, original := range usual.addresses() {
			if bytes.Contains(after, join(original)) {
				t.Errorf("%s: %s is left in %x", s.name, original, after)
			}
			// These two hold an address only as a part of something else.
			if count := bytes.Count(before, join(original)); bytes.Count(after, join(pseudonyms[i])) != count && s.name != "IPoIB" && s.name != "Teredo" {
				t.Errorf("%s: %s is not %d times in %x", s.name, pseudonyms[i], count, after)
			}
		}
		if payload := []byte(usual.payload); bytes.Count(after, payload) != bytes.Count(before, payload) {
			t.Errorf("%s: the payload has changed", s.name)
		}
		l, frame := dissected(s.linkType, before, s.tunnel), slices.Clone(before)
		(&Pseudonymizer{Pseudonyms: testMap}).Pseudonymize(s.linkType, frame, l)
		if *l != *dissected(s.linkType, after, s.tunnel) || !bytes.Equal(frame, after) {
			t.Errorf("%s: the layers %+v do not describe %x", s.name, l, frame)
		}
	}
}

// summed fills in the checksum at an offset of a message, with a pseudo-header
// if it is given the addresses and protocol for one.
func summed(message string, at int, pseudoHeader ...string) string {
	covered := join(message)
	if len(pseudoHeader) > 0 {
		covered = join(strings.Join(pseudoHeader, ""), sizeOf(message, 0), message)
	}
	total := 0
	for i, b := range covered {
		total += int(b) << (8 * (1 - i%2))
	}
	return patch(message, at, hexOf(binary.BigEndian.AppendUint16(nil, uint16(0xffff-total%0xffff))))
}

// summedSamples have checksums that are all right.
func (c cast) summedSamples() []sample {
	src4, dst4, src6, dst6 := addressOf(c.src4), addressOf(c.dst4), addressOf(c.src6), addressOf(c.dst6)
	outer4, outer6 := addressOf(c.outerSrc4)+addressOf(c.outerDst4), addressOf(c.outerSrc6)+addressOf(c.outerDst6)
	from, inner := addressOf(c.outerSrc6), c.ether("0800", c.tcp4())
	udp := func(pseudoHeader ...string) string { return summed("9c40 9c41 000b 0000 616263", 6, pseudoHeader...) }
	icmp6 := func(rest ...string) string { return c.in6(ICMPv6, summed(strings.Join(rest, ""), 2, outer6, "003a")) }
	routed := "4700 0027 0000 0000 4011 0000" + outer4 + "830704" + dst4 + "00"
	var samples []sample
	for name, packet := range map[string]string{
		"TCP":                   c.tcp4(),
		"UDP":                   c.udp6(),
		"GRE":                   c.in4(protocolGRE, summed("8000 6558 00000000"+inner, 4)),
		"VXLAN with an FCS":     c.inUDP("4789", "08000000 00002a00", withFCS(inner))[28:],
		"TZSP, at an odd place": c.inUDP("37008", "01000001 01", c.inUDP("37008", "01000001 01", inner))[28:],
		"a quote of a tunnel":   c.in4(ICMP, summed("0303 0000 00000000"+c.inUDP("37008", "01000001 01", inner)[28:], 2)),
		"an ICMP redirect":      c.in4(ICMP, summed("0501 0000"+src4+c.tcp4(), 2)),
		"an ICMPv6 quote":       icmp6("0104 0000 00000000", c.udp6()),
		"an ICMPv6 echo":        icmp6("8000 0000 00010001 61"),
		"a solicitation":        icmp6("8700 0000 00000000", dst6, "0101", c.srcMAC),
		"a redirect":            icmp6("8900 0000 00000000", src6, dst6, "040a", zeros(6), c.udp6()),
		"MLD":                   icmp6("8f00 0000 00000001 0100 0001", dst6, src6),
		"IGMP":                  c.in4(2, summed("1600 0000"+dst4, 2)),
		"PIM":                   c.in4(103, summed("2100 0000 00000000", 2), c.tcp4()),
		"PIM over all":          c.in4(103, summed("2100 0000 00000000"+c.tcp4(), 2)),
		"PIM in IPv6":           c.in6(103, summed("2100 0000 00000000", 2, outer6, "0067"), c.udp6()),
		"OSPFv3":                c.in6(89, summed("0305 0010 01010101 00000000 0000 0000", 12, outer6, "0059")),
		"VRRPv3":                c.in4(112, summed("3101 6400 0064 0000", 6, outer4, "0070")),
		"UDP-Lite":              c.in4(136, summed("9c40 9c41 0000 0000 616263", 6, outer4, "0088")),
		"multipath TCP":         c.in4(TCP, summed("9c409c41"+zeros(8)+"8010 ffff 0000 0000 01 1e083101"+src4+"010101", 16, outer4, "0006")),
		"a source route":        summed(routed, 10) + udp(outer4[:8], dst4, "0011"),
		"a routing header":      c.in6(protocolRouting, "1104 0002 00000000", src6, dst6, udp(from, dst6, "0011")),
		"a finished route":      c.in6(protocolRouting, "1102 0000 00000000", src6, udp(outer6, "0011")),
		"segment routing":       c.in6(protocolRouting, "1104 0401 01000000", src6, dst6, udp(from, src6, "0011")),
		"a compressed route":    c.in6(protocolRouting, "1101 0301 88000000", from[16:], udp(from, from, "0011")),
		"a home address":        c.in6(protocolDestination, "1102 01020000 c910", src6, udp(src6, outer6[32:], "0011")),
	} {
		samples = append(samples, sample{name: name, linkType: linkRaw, frame: packet})
	}
	slices.SortFunc(samples, func(a, b sample) int { return strings.Compare(a.name, b.name) })
	return append(samples, sample{name: "an FCS", linkType: 1, frame: withFCS(inner)},
		sample{name: "802.11", linkType: 105, frame: withFCS(c.toDS("0801"), snap4, c.tcp4())})
}

func TestPseudonymsGiveTheFrameThatTheirOwnersWouldSend(t *testing.T) {
	want := usual.pseudonymous().summedSamples()
	for i, s := range usual.summedSamples() {
		if got := pseudonymized(s.linkType, join(s.frame)); !bytes.Equal(got, join(want[i].frame)) {
			t.Errorf("%s:\ngot  %x\nwant %x", s.name, got, join(want[i].frame))
		}
	}
}

func TestTsharkFindsNoBadChecksum(t *testing.T) {
	var frames [][]byte
	for _, s := range usual.summedSamples() {
		// tshark takes a register's checksum to leave out the packet.
		if s.linkType == linkRaw && s.name != "PIM over all" {
			frames = append(frames, pseudonymized(linkRaw, join(s.frame)))
		}
	}
	arguments := []string{"-n", "-r", "-", "-Y", `_ws.expert.group == "Checksum"`}
	for _, protocol := range []string{"ip", "tcp", "udp", "udplite"} {
		arguments = append(arguments, "-o", protocol+".check_checksum:true")
	}
	frames = append(frames, join(patch(usual.tcp4(), 36, "1234"))) // to show that a bad one is found
	tshark := exec.Command(testcap.Tool(t, "tshark"), arguments...)
	tshark.Stdin = bytes.NewReader(testcap.Format{LinkTypes: []uint16{linkRaw}}.Pcap(testcap.Packets(frames...)))
	if output, err := tshark.Output(); err != nil || bytes.Count(output, []byte("\n")) != 1 || !bytes.Contains(output, []byte(usual.src4)) {
		t.Errorf("tshark finds fault with these (%v):\n%s", err, output)
	}
}

func TestFragmentsKeepTheChecksumOfTheWhole(t *testing.T) {
	other := usual.pseudonymous()
	for _, size := range []int{8, 16, 24} {
		for _, packets := range [][2]string{{"0800" + usual.tcp4(), "0800" + other.tcp4()}, {"86dd" + usual.udp6(), "86dd" + other.udp6()}} {
			want := testcap.Fragment(join(other.ether(packets[1])), 7, size)
			for i, fragment := range testcap.Fragment(join(usual.ether(packets[0])), 7, size) {
				got, l := slices.Clone(fragment), dissected(1, fragment, TunnelDefault)
				l.Flow = dissected(1, join(usual.ether(packets[0])), TunnelDefault).Flow // as its first fragment hands it on
				(&Pseudonymizer{Pseudonyms: testMap}).Pseudonymize(1, got, l)
				if !bytes.Equal(got[12:], want[i][12:]) {
					t.Errorf("fragment %d of %d bytes:\ngot  %x\nwant %x", i, size, got, want[i])
				}
			}
		}
	}
}

// A checksum that was left to the card must not be corrected as if it were real,
// or it would give away the sum of the real addresses.
func TestUnfinishedChecksumsSayNothingOfTheAddresses(t *testing.T) {
	unfinished := func(c cast, form int) []byte {
		packet := c.tcp4()
		words := [...]string{"", packet[24:40] + "0006", packet[24:40] + "0006" + sizeOf(packet, -ipv4Size)}[form]
		partial := binary.BigEndian.AppendUint16(nil, uint16(sumOf(join(words))%modulus))
		return join(c.ether("0800", patch(patch(packet, 10, "0000"), ipv4Size+tcpChecksum, hexOf(partial))))
	}
	for form := range 3 {
		if got, want := pseudonymized(1, unfinished(usual, form)), unfinished(usual.pseudonymous(), form); !bytes.Equal(got, want) {
			t.Errorf("form %d:\ngot  %x\nwant %x", form, got, want)
		}
	}
}

// Some of these have a right checksum that looks unfinished, before or after.
func TestEveryRightChecksumStaysRight(t *testing.T) {
	other := usual.pseudonymous()
	frame := join(usual.ether("0800", usual.in4(TCP, "9c409c41", zeros(8), "5010 ffff 0000 0000 0000")))
	pseudoHeader := join(addressOf(other.outerSrc4), addressOf(other.outerDst4), "0006 0016")
	for word := range 1 << 16 {
		segment := frame[ethernetSize+ipv4Size:][:22]
		binary.BigEndian.PutUint16(segment[20:], uint16(word))
		clear(segment[tcpChecksum:][:2])
		binary.BigEndian.PutUint16(segment[tcpChecksum:], uint16((modulus-(sumOf(segment)+sumOf(frame[26:34])+6+22)%modulus)%modulus))
		if got := pseudonymized(1, frame); (sumOf(got[34:56])+sumOf(pseudoHeader))%modulus != 0 {
			t.Fatalf("%x became %x", frame, got)
		}
	}
}

func TestAdvertisedPrefixesStayNetworks(t *testing.T) {
	frame := join(usual.in6(ICMPv6, "8600 0000", zeros(12), "0304 3cc0", zeros(12), addressOf("2001:db8::")))
	network, _ := netip.AddrFromSlice(pseudonymized(linkRaw, frame)[len(frame)-16:])
	if prefix := netip.PrefixFrom(network, 60); prefix != prefix.Masked() || !prefix.Contains(netip.MustParseAddr(usual.pseudonymous().src6)) {
		t.Errorf("the prefix became %s", prefix)
	}
}

func TestPseudonymsDropNamesAndOpaqueOptions(t *testing.T) {
	if got := pseudonymized(linkPktap, join(pktapHeader("01000000"), usual.ether("0800", usual.tcp4()))); bytes.Contains(got, []byte("curl")) || bytes.Contains(got, []byte("en0")) {
		t.Errorf("PKTAP keeps its names: %q", got)
	}
	withClient := func(c cast, client string) []byte {
		segment := "9c409c41" + zeros(8) + "8010 ffff 0000 0000 020405b4 fe08" + client
		return join(c.ether("0800", c.in4(TCP, summed(segment, 16, addressOf(c.outerSrc4), addressOf(c.outerDst4), "0006"))))
	}
	frame := withClient(usual, "1f90 0a000063")
	(&Pseudonymizer{Pseudonyms: testMap}).Pseudonymize(1, frame, dissected(1, frame, TunnelDefault))
	if want := withClient(usual.pseudonymous(), zeros(6)); !bytes.Equal(frame, want) {
		t.Errorf("got  %x\nwant %x", frame, want)
	}
}

// checkShortCuts checks that knowing a frame's layers changes no result.
func checkShortCuts(t rapid.TB, linkType uint16, frame []byte, l *Layers) {
	zeroPayload := func(p Payload) bool {
		clear(part(p.Bytes, 0, 1))
		return (uint32(p.Flow.SrcPort)+uint32(p.Flow.Src[0])+p.Sequence)&1 == 0
	}
	for _, fields := range []Fields{MaskAll, 1 << (len(frame) % 10), Fields(sumOf(frame)) & MaskAll} {
		masker, short, walked := Masker{Fields: fields, ZeroNames: zeroPayload}, slices.Clone(frame), slices.Clone(frame)
		if masker.Mask(linkType, short, l) != masker.maskGeneral(linkType, walked, l) || !bytes.Equal(short, walked) {
			t.Fatalf("masking %b: the short cut gives %x, and the walk %x", fields, short, walked)
		}
	}
	p, layers, rewritten, general := Pseudonymizer{Pseudonyms: testMap}, *l, slices.Clone(frame), slices.Clone(frame)
	if p.Pseudonymize(linkType, rewritten, &layers) != p.pseudonymizeGeneral(linkType, general, l) || !bytes.Equal(rewritten, general) {
		t.Fatalf("pseudonyms: the short cut gives %x, and the walk %x", rewritten, general)
	}
	before := slices.Clone(frame)
	short, walked := HeadersEnd(linkType, frame, TunnelDefault, l), HeadersEnd(linkType, frame, TunnelDefault, new(Layers))
	if short != walked || short > len(frame) || !bytes.Equal(frame, before) {
		t.Fatalf("the headers of %x end at %d, or by the walk at %d", frame, short, walked)
	}
}

func BenchmarkPseudonymize(b *testing.B) {
	original := join(usual.ether("0800", usual.tcp4()))
	p, frame, layers := Pseudonymizer{Pseudonyms: testMap}, slices.Clone(original), dissected(1, original, TunnelDefault)
	b.ReportAllocs()
	for b.Loop() {
		l := *layers
		copy(frame, original)
		p.Pseudonymize(1, frame, &l)
	}
}
