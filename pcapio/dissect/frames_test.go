package dissect

import (
	"encoding/binary"
	"encoding/hex"
	"hash/crc32"
	"net/netip"
	"slices"
	"strings"

	"github.com/capsplit/capsplit/internal/testcap"
)

// join makes bytes from pieces of hexadecimal, which may hold spaces.
func join(pieces ...string) []byte {
	b, err := hex.DecodeString(strings.ReplaceAll(strings.Join(pieces, ""), " ", ""))
	if err != nil {
		panic(err)
	}
	return b
}

func hexOf(b []byte) string { return hex.EncodeToString(b) }

// sizeOf returns the 16-bit size of a piece, plus extra.
func sizeOf(piece string, extra int) string {
	return hexOf(binary.BigEndian.AppendUint16(nil, uint16(len(join(piece))+extra)))
}

// A cast holds every address and port of the sample frames, so that the same
// frames can be made with others.
type cast struct {
	srcMAC, dstMAC, bssid                string
	src4, dst4, src6, dst6               string
	outerSrc4, outerDst4                 string
	outerSrc6, outerDst6                 string
	srcPort, dstPort, outerPort, payload string
}

var usual = cast{
	srcMAC: "02a1b1c1d1e1", dstMAC: "02a2b2c2d2e2", bssid: "02a3b3c3d3e3",
	src4: "10.0.0.1", dst4: "10.0.0.2", src6: "2001:db8::1", dst6: "2001:db8::2",
	outerSrc4: "192.0.2.1", outerDst4: "192.0.2.2", outerSrc6: "2001:db8:f::1", outerDst6: "2001:db8:f::2",
	srcPort: "40000", dstPort: "40001", outerPort: "50000", payload: "a payload of some length",
}

func addressOf(text string) string { return hexOf(netip.MustParseAddr(text).AsSlice()) }

// packetOf returns the IP packet of an Ethernet frame, without padding.
func packetOf(frame []byte) string {
	ip := testcap.RawIP(frame)
	if ip[0]>>4 == 6 {
		return hexOf(ip[:ipv6Size+int(be16(ip[4:]))])
	}
	return hexOf(ip[:be16(ip[2:])])
}

func (c cast) tcp4() string {
	segment := testcap.Segment{Seq: 7, Ack: 9, Flags: "PA", Payload: []byte(c.payload)}
	return packetOf(testcap.TCP(c.src4+":"+c.srcPort, c.dst4+":"+c.dstPort, segment))
}

func (c cast) udp6() string {
	return packetOf(testcap.UDP("["+c.src6+"]:"+c.srcPort, "["+c.dst6+"]:"+c.dstPort, []byte(c.payload)))
}

func (c cast) ether(rest ...string) string { return c.dstMAC + c.srcMAC + strings.Join(rest, "") }

func (c cast) in4(protocol uint8, rest ...string) string {
	return packetOf(testcap.IP(c.outerSrc4, c.outerDst4, protocol, join(rest...)))
}

func (c cast) in6(protocol uint8, rest ...string) string {
	return packetOf(testcap.IP(c.outerSrc6, c.outerDst6, protocol, join(rest...)))
}

func (c cast) inGRE(rest ...string) string { return c.ether("0800", c.in4(protocolGRE, rest...)) }

func (c cast) inUDP(port string, rest ...string) string {
	return c.ether("0800", packetOf(testcap.UDP(c.outerSrc4+":"+c.outerPort, c.outerDst4+":"+port, join(rest...))))
}

// extended6 returns udp6 with extension headers, the first of which is of type first.
func (c cast) extended6(first uint8, extensions ...string) string {
	return packetOf(testcap.IP(c.src6, c.dst6, first, join(strings.Join(extensions, ""), c.udp6()[2*ipv6Size:])))
}

// withOptions returns tcp4 with IP options.
func (c cast) withOptions(options string) string {
	ip := slices.Insert(join(c.tcp4()), ipv4Size, join(options)...)
	ip[0] += byte(len(join(options)) / 4)
	binary.BigEndian.PutUint16(ip[2:], uint16(len(ip)))
	return hexOf(ip)
}

// patch returns a piece with other bytes at an offset.
func patch(piece string, at int, with string) string {
	b := join(piece)
	copy(b[at:], join(with))
	return hexOf(b)
}

func withFCS(frame ...string) string {
	return hexOf(binary.LittleEndian.AppendUint32(join(frame...), crc32.ChecksumIEEE(join(frame...))))
}

func zeros(n int) string { return strings.Repeat("00", n) }

// A sample is a frame that carries the cast's payload, in tcp4 or udp6.
type sample struct {
	name     string
	linkType uint16
	frame    string
	tunnel   Tunnel
}

const snap4, snap6 = "aaaa03 000000 0800", "aaaa03 000000 86dd"

func (c cast) samples() []sample {
	return slices.Concat(c.linkSamples(), c.wifiSamples(), c.ipSamples(), c.wrapperSamples(), c.thirdRevisionSamples(), c.tunnelSamples())
}

func (c cast) linkSamples() []sample {
	v4, v6 := c.tcp4(), c.udp6()
	nflogPayload := func(size, kind string) string { return size + kind + v4 }
	little := func(size string) string { return size[2:] + size[:2] }
	return []sample{
		{name: "Ethernet", linkType: 1, frame: c.ether("0800", v4)},
		{name: "Ethernet with a trailer", linkType: 1, frame: c.ether("86dd", v6, "deadbeef")},
		{name: "IPv6 labelled as IPv4", linkType: 1, frame: c.ether("0800", v6)},
		{name: "VLAN", linkType: 1, frame: c.ether("8100 2064 0800", v4)},
		{name: "QinQ", linkType: 1, frame: c.ether("88a8 0064 9100 00c8 8100 0001 86dd", v6)},
		{name: "18 tags", linkType: 1, frame: c.ether(strings.Repeat("8100 0001", 18), "0800", v4)},
		{name: "VN-Tag", linkType: 1, frame: c.ether("8926 00000000 0800", v4)},
		{name: "E-Tag", linkType: 1, frame: c.ether("893f 000000000000 0800", v4)},
		{name: "Cisco metadata", linkType: 1, frame: c.ether("8909 010100010005 0800", v4)},
		{name: "FabricPath", linkType: 1, frame: c.ether("8903 0060", c.ether("0800", v4), "deadbeef")},
		{name: "provider backbone", linkType: 1, frame: c.ether("88e7 00000001", c.ether("0800", v4))},
		{name: "SNAP", linkType: 1, frame: c.ether(sizeOf(v4, 8), snap4, v4)},
		{name: "SNAP in VLAN", linkType: 1, frame: c.ether("8100 0001", sizeOf(v6, 8), snap6, v6)},
		{name: "LLC", linkType: 1, frame: c.ether(sizeOf(v4, 3), "060603", v4)},
		{name: "MPLS", linkType: 1, frame: c.ether("8847 00010040 00011140", v4)},
		{name: "MPLS with IPv6", linkType: 1, frame: c.ether("8848 00011140", v6)},
		{name: "pseudowire", linkType: 1, frame: c.ether("8847 00011140 00000000", c.ether("0800", v4))},
		{name: "bare pseudowire (no oracle)", linkType: 1, frame: c.ether("8847 00011140", c.ether("8100 0001 0800", v4))},
		{name: "PPPoE", linkType: 1, frame: c.ether("8864 1100 0001", sizeOf(v4, 2), "0021", v4)},
		{name: "PPPoE shorter than IP", linkType: 1, frame: c.ether("8864 1100 0001", sizeOf(v4, 2), "0021", patch(v4, 2, "0100"), "ffff")},
		{name: "null, little-endian", linkType: 0, frame: "02000000" + v4},
		{name: "null, macOS", linkType: 0, frame: "1e000000" + v6},
		{name: "null, big-endian FreeBSD", linkType: 0, frame: "0000001c" + v6},
		{name: "loop", linkType: 108, frame: "00000018" + v6},
		{name: "raw 12", linkType: 12, frame: v4},
		{name: "raw 14", linkType: 14, frame: v6},
		{name: "raw 101", linkType: 101, frame: v6},
		{name: "raw IPv4", linkType: 228, frame: v4},
		{name: "raw IPv6", linkType: 229, frame: v6},
		{name: "cooked", linkType: 113, frame: "0000 0001 0006" + c.srcMAC + "0000 0800" + v4},
		{name: "cooked LLC", linkType: 113, frame: "0000 0001 0006" + c.srcMAC + "0000 0004" + snap4 + v4},
		{name: "cooked tunnel device", linkType: 113, frame: "0000 030a 0004" + addressOf(c.outerSrc4) + "00000000 0800" + v4},
		{name: "cooked v2", linkType: 276, frame: "8100 0000 00000002 0001 00 06" + c.srcMAC + "0000 0064 86dd" + v6},
		{name: "PPP", linkType: 9, frame: "ff03 0021" + v4},
		{name: "PPP, compressed", linkType: 9, frame: "57" + v6},
		{name: "PPP, bridged", linkType: 9, frame: "0031 0001" + c.ether("0800", v4)},
		{name: "PPP that is Cisco HDLC", linkType: 9, frame: "0f00 0800" + v4},
		{name: "PPP in HDLC", linkType: 50, frame: "ff03 0281 00011140" + v4},
		{name: "PPPoE link", linkType: 51, frame: "1100 0001" + sizeOf(v4, 2) + "0021" + v4},
		{name: "PPP with direction", linkType: 204, frame: "01 ff03 0021" + v4},
		{name: "Cisco HDLC", linkType: 104, frame: "8f00 86dd" + v6},
		{name: "Cisco HDLC with direction (no oracle)", linkType: 205, frame: "00 0f00 0800" + v4},
		{name: "FDDI", linkType: 10, frame: "50" + c.ether(snap4, v4)},
		{name: "NFLOG", linkType: 239, frame: "02000000 0800 0100 08000100 1000 0800 00060000" + c.srcMAC + "0000" + nflogPayload(little(sizeOf(v4, 4)), "0900")},
		{name: "NFLOG, big-endian (no oracle)", linkType: 239, frame: "02000000 0005 000a 00000000" + nflogPayload(sizeOf(v4, 4), "0009")},
		{name: "pflog", linkType: 117, frame: "3d02" + zeros(62) + v4},
		{name: "pflog of OpenBSD", linkType: 117, frame: "6418" + zeros(62) + addressOf(c.src6) + addressOf(c.dst6) + v6[80:88] + v6},
	}
}

// toDS returns an 802.11 header up to its sequence control field.
func (c cast) toDS(control string) string {
	return control + "0000" + c.bssid + c.srcMAC + c.dstMAC + "1000"
}

func (c cast) wifiSamples() []sample {
	body := snap4 + c.tcp4()
	data, qos := c.toDS("0801")+body, c.toDS("8801")
	fourAddresses := "8803 0000" + c.bssid + c.bssid + c.dstMAC + "1000" + c.srcMAC
	subframe := c.ether(sizeOf(body, 0), body)
	padding := zeros(-len(join(subframe)) & 3)
	return []sample{
		{name: "802.11", linkType: 105, frame: data},
		{name: "802.11 from DS", linkType: 105, frame: "0802 0000" + c.dstMAC + c.bssid + c.srcMAC + "1000" + body},
		{name: "802.11 ad hoc", linkType: 105, frame: "0800 0000" + c.ether(c.bssid, "1000", body)},
		{name: "802.11 QoS with HT control", linkType: 105, frame: c.toDS("8881") + "0000 00000000" + body},
		{name: "802.11 with Ethernet inside", linkType: 105, frame: c.toDS("0801") + c.ether("0800", c.tcp4())},
		{name: "802.11 with four addresses", linkType: 105, frame: fourAddresses + "0000" + body},
		{name: "802.11 mesh", linkType: 105, frame: fourAddresses + "0001 021f 01000000" + c.ether(body)},
		{name: "802.11 aggregate", linkType: 105, frame: "8801 0000" + c.bssid + c.srcMAC + c.bssid + "1000 8000" + subframe + padding + subframe},
		{name: "radiotap", linkType: 127, frame: "0000 0800 00000000" + data},
		{name: "radiotap with padding", linkType: 127, frame: "0000 1900 03000080 00000000 00000000" + zeros(8) + "20" + qos + "0000 0000" + body},
		{name: "radiotap with FCS", linkType: 127, frame: "0000 0900 02000000 10" + withFCS(c.toDS("0801"), snap4, patch(c.tcp4(), 2, "0000"))},
		{name: "Prism", linkType: 119, frame: "44000000 90000000" + zeros(136) + data},
		{name: "Prism that is AVS", linkType: 119, frame: "80211001 00000040" + zeros(56) + data},
		{name: "AVS", linkType: 163, frame: "80211001 00000040" + zeros(56) + data},
		{name: "PPI", linkType: 192, frame: "0000 2000 69000000 0200 1400" + zeros(8) + "0100" + zeros(10) + withFCS(data)},
		{name: "PPI with Ethernet", linkType: 192, frame: "0000 0800 01000000" + c.ether("0800", c.tcp4())},
	}
}

func (c cast) ipSamples() []sample {
	v4, v6 := c.tcp4(), c.udp6()
	jumbo := c.extended6(protocolHopByHop, "1100 c204 0000"+sizeOf(c.udp6(), 8-ipv6Size))
	return []sample{
		{name: "IPv4 options", linkType: 101, frame: c.withOptions("01 070708" + addressOf(c.outerSrc4) + "440c0d01" + addressOf(c.outerDst4) + "00000005")},
		{name: "IPv4 length 0", linkType: 101, frame: patch(v4, 2, "0000")},
		{name: "IPv6 length 0 (no oracle)", linkType: 101, frame: patch(v6, 4, "0000")},
		{name: "jumbogram (no oracle)", linkType: 101, frame: patch(patch(jumbo, 4, "0000"), 52, "0000") + "ffff"},
		{name: "UDP shorter than IP (no oracle)", linkType: 101, frame: patch(v6, 4, sizeOf(v6, 2-ipv6Size)) + "ffff"},
		{name: "IPv6 extensions", linkType: 101, frame: c.extended6(protocolHopByHop,
			"2b00 010400000000", "3c02 0200 00000000"+addressOf(c.outerDst6), "3302 01020000 c910"+addressOf(c.outerSrc6), "1104 0000"+zeros(20))},
		{name: "atomic fragment", linkType: 101, frame: c.extended6(protocolFragment, "1100 0000 00000001")},
		{name: "AH", linkType: 101, frame: packetOf(testcap.IP(c.src4, c.dst4, protocolAH, join("0604 0000", zeros(20), v4[2*ipv4Size:])))},
	}
}

func (c cast) tunnelSamples() []sample {
	v4, v6 := c.tcp4(), c.udp6()
	inner, wireless := c.ether("0800", v4), c.toDS("0801")+snap4+v4
	return append([]sample{
		{name: "4in4", linkType: 101, frame: c.in4(protocolIPv4, v4)},
		{name: "6in4", linkType: 101, frame: c.in4(protocolIPv6, v6)},
		{name: "4in6", linkType: 101, frame: c.in6(protocolIPv4, v4)},
		{name: "EtherIP", linkType: 101, frame: c.in4(protocolEtherIP, "3000", inner)},
		{name: "MPLS in IP", linkType: 101, frame: c.in4(protocolMPLS, "00011140", v4)},
		{name: "GRE", linkType: 1, frame: c.inGRE("0000 0800", v4)},
		{name: "GRE with all fields", linkType: 1, frame: c.inGRE("b000 86dd", v6[92:96], "0000 00000001 00000002", v6)},
		{name: "GRE with a route", linkType: 1, frame: c.inGRE("4000 0800 00000000 fffe0004 00010002 00000000", v4)},
		{name: "GRE in GRE", linkType: 1, frame: c.inGRE("0000 6558", c.inGRE("0000 0800", v4))},
		{name: "PPTP", linkType: 1, frame: c.inGRE("3081 880b", sizeOf(v4, 1), "0001 00000001 00000002 21", v4)},
		{name: "WCCP", linkType: 1, frame: c.inGRE("0000 883e 00000000", v4)},
		{name: "802.11 in GRE", linkType: 1, frame: c.inGRE("0000 8200", wireless)},
		{name: "ERSPAN I", linkType: 1, frame: c.inGRE("0000 88be", inner)},
		{name: "ERSPAN II", linkType: 1, frame: c.inGRE("1000 88be 00000001 10000001 00000000", inner)},
		{name: "ERSPAN III", linkType: 1, frame: c.inGRE("1000 22eb 00000001 20000001 00000000 00000001", zeros(8), inner)},
		{"VXLAN", 1, c.inUDP("4789", "08000000 00002a00", inner), TunnelInner},
		{"VXLAN-GPE", 1, c.inUDP("4790", "0c000002 00002a00", v6), TunnelInner},
		{"Geneve", 1, c.inUDP("6081", "0100 6558 00002a00 ffff0100", inner), TunnelInner},
		{"GTP-U", 1, c.inUDP("2152", "30ff", sizeOf(v4, 0), "00000001", v4), TunnelInner},
		{"GTP-U with an extension", 1, c.inUDP("2152", "34ff", sizeOf(v6, 8), "00000001 00000085 01000900", v6), TunnelInner},
		{"Teredo", 1, c.inUDP("3544", "00010000", zeros(9), "0000", v4[40:44], addressOf(c.src4), v6), TunnelInner},
		{"CAPWAP", 1, c.inUDP("5247", "00200210 00000000 06", c.bssid, "00", inner), TunnelInner},
		{"CAPWAP with 802.11 of Cisco", 1, c.inUDP("5247", "00100300 00000000", patch(wireless, 0, "0108")), TunnelInner},
		{"CAPWAP with 802.11 (no oracle)", 1, c.inUDP("5247", "00100300 00000000", wireless), TunnelInner},
	}, c.laterTunnelSamples()...)
}
