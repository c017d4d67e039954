package filter

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"net/netip"
	"os/exec"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/capsplit/capsplit/internal/testcap"
	"github.com/capsplit/capsplit/pcapio/dissect"
	"github.com/capsplit/capsplit/split/session"
)

// plainPackets has no tags or tunnels, but does have fragments, options,
// extension headers, and frames cut at every length.
func plainPackets() []testcap.Packet {
	random := rand.New(rand.NewPCG(1, 2))
	var frames [][]byte
	for _, hosts := range [][]string{{"10.0.0.1", "10.1.0.2", "192.168.1.7", "224.0.0.251", "255.255.255.255"}, {"2001:db8::1", "fe80::2", "ff02::1"}} {
		for range 25 {
			src, dst := pick(random, hosts...), pick(random, hosts...)
			from := netip.AddrPortFrom(netip.MustParseAddr(src), pick[uint16](random, 22, 53, 80, 443, 8080)).String()
			to := netip.AddrPortFrom(netip.MustParseAddr(dst), pick[uint16](random, 8, 53, 80, 123, 40000)).String()
			payload := []byte(strings.Repeat("GET / HTTP", random.IntN(12)))
			udp := testcap.UDP(from, to, payload)
			frames = append(frames, udp,
				testcap.TCP(from, to, testcap.Segment{Seq: random.Uint32(), Flags: pick(random, "S", "SA", "A", "PA", "FA", "R"), Payload: payload}),
				testcap.ICMP(src, dst, pick[uint8](random, 0, 3, 8, 128, 135), 0, nil),
				testcap.IP(src, dst, pick[uint8](random, 2, 9, 50, 89, 103, 112, 132, 132), []byte{0, 80, 0, 53, 0, 0, 0, 0, 0, 0, 0, 0}))
			frames = append(frames, testcap.Fragment(udp, 1, 64)...)
		}
	}
	tcp := testcap.TCP("10.0.0.1:80", "10.1.0.2:443", testcap.Segment{Flags: "S", Payload: make([]byte, 10)})
	withOptions := slices.Concat(tcp[:14], []byte{0x46}, tcp[15:34], []byte{1, 1, 1, 1}, tcp[34:])
	arp := testcap.ARP("10.0.0.1", "192.168.1.7")
	frames = append(frames, withOptions, arp,
		slices.Concat(arp[:12], []byte{0x80, 0x35}, arp[14:]),
		slices.Concat(arp[:12], []byte{0x88, 0xcc}, arp[14:]),
		slices.Concat([]byte{1, 0x80, 0xc2, 0, 0, 0}, arp[6:12], []byte{0, 38, 0x42, 0x42, 3}, make([]byte, 43)),
		testcap.IP("2001:db8::1", "fe80::2", 60, slices.Concat([]byte{6, 0, 1, 4, 0, 0, 0, 0}, tcp[34:])))
	packets := testcap.Packets(frames...)
	for _, whole := range [][]byte{tcp, arp, testcap.Fragment(testcap.UDP("[2001:db8::1]:53", "[ff02::1]:80", make([]byte, 20)), 1, 16)[0]} {
		for size := 1; size < len(whole); size++ {
			packets = append(packets, testcap.Packet{Time: testcap.Start.Add(time.Duration(len(packets)) * time.Millisecond), Frame: whole[:size], WireLength: len(whole)})
		}
	}
	return packets
}

func pick[T any](random *rand.Rand, choices ...T) T { return choices[random.IntN(len(choices))] }

var commonExpressions = []string{
	"", "ip", "ip6", "arp", "rarp", "tcp", "udp", "sctp", "icmp", "icmp6", "igmp", "igrp", "pim", "vrrp", "esp", "ah",
	"not ip", "! tcp && ! udp", "tcp || udp and port 53", "not (tcp or udp)", "not not arp",
	"host 10.0.0.1", "src 10.0.0.1", "dst host 192.168.1.7", "ip host 10.0.0.1", "arp host 10.0.0.1", "rarp dst 192.168.1.7",
	"src or dst 10.1.0.2", "dst and src net 10", "host 10.0.0.1 and not 10.1.0.2", "host 10.0.0.1 and (10.1.0.2 or 192.168.1.7)",
	"host 010.0.0.1", "host 10.1", "host 2001:db8::1", "ip6 src fe80::2", "not host ff02::1", "host fe80::2/128",
	"net 10", "net 10.1", "net 192.168.1", "net 0x0a01", "net 10.0.0.0/8", "net 10.0/15", "net 0.0.0.0/0", "net fe80::/10",
	"net 10.0.0.0 mask 255.0.255.0", "dst net 224.0.0.0/4 or 192.168.0.0/16", "tcp port 443 and not net 10.0.0.0/8",
	"port 80", "not port 80", "tcp port 80", "udp dst port 53", "sctp src port 80", "src and dst port 53", "port 010", "port 0x50",
	"port 80 or 443", "not port 22 and not 53", "not port 80 and 443", "port (80 or 443)", "port not 80", "tcp dst port 80 or 8",
	"port 22 or (host 10.0.0.1) or 53", "portrange 1-100", "tcp dst portrange 500-80", "portrange 53",
	"ip proto 6", `ip proto \udp`, "ip6 proto 17", "ip6 proto 44", "proto 50 or 89", "ip6 proto 60",
	"ether host 02:00:0a:00:00:01", "ether src 2:0:a:1:0:2", "ether dst FF-FF-FF-FF-FF-FF", "ether src and dst 0200.0a00.0001",
	"ether proto 0x88cc", `ether proto \arp`, "ether proto 0x86dd", "not ether proto 2048", "vlan", "not vlan",
	"broadcast", "not multicast", "ether multicast", "ip multicast", "ip6 multicast", "ip broadcast",
	"less 60", "greater 100", "len > 60", "len = 60", "60 <= len", "not greater 61",
	"tcp[13] & 2 != 0", "tcp[13]=18", "tcp[tcpflags] & (tcp-syn|tcp-fin) != 0", "tcp[tcpflags] == tcp-rst", "not tcp[13] & 2 != 0",
	"icmp[icmptype] != icmp-echo and icmp[icmptype] != icmp-echoreply", "icmp6[icmp6type] = icmp6-neighborsolicit",
	"ip[6:2] & 0x3fff != 0", "ip[0] & 0xf != 5", "ip6[6] = 17", "arp[7] = 1", "ether[0] & 1 = 0 and ip[16] >= 224", "link[12:2] < 1500",
	"tcp port 80 and (((ip[2:2] - ((ip[0]&0xf)<<2)) - ((tcp[12]&0xf0)>>2)) != 0)", "tcp[((tcp[12:1] & 0xf0) >> 2):4] = 0x47455420",
	"udp[100] = 0 or udp", "not udp[100] = 0", "not len / ip[1] = 1", "len % 7 + 1 = 4", "len * 2 ^ 3 = 126", "-len & 0xff = 196",
	"2 & tcp[13] != 0", "tcp[0:2] < tcp[2:2]", "tcp[-1] = 2", "ip[0] << ip[8] = 0", "(len) > 70", "(len > 70)", "1 = 1",
}

type generator struct{ *rand.Rand }

func (g generator) expression(depth int) string {
	switch choice := g.IntN(6); {
	case depth == 0 || choice == 0:
		return g.primitive()
	case choice == 1:
		return "not " + g.expression(depth-1)
	case choice == 2:
		return "(" + g.expression(depth-1) + ")"
	}
	return g.expression(depth-1) + g.of(" and ", " or ", " or ", " && ", "||") + g.expression(depth-1)
}

func (g generator) of(choices ...string) string { return pick(g.Rand, choices...) }

func (g generator) primitive() string {
	ends := g.of("", "", "src ", "dst ", "src or dst ", "src and dst ")
	ports := func() string { return g.of("8", "22", "53", "80", "443") }
	switch g.IntN(9) {
	case 0:
		return g.of("", "ip ", "arp ") + ends + g.of("host 10.0.0.1", "host 10.1.0.2 or 192.168.1.7", "net 10", "net 10.1.0.0/16", "net 192.0.0.0/2")
	case 1:
		return g.of("", "ip6 ") + ends + g.of("host 2001:db8::1", "net fe00::/7", "host ff02::1")
	case 2, 3:
		return g.of("", "tcp ", "udp ", "sctp ") + ends + g.of("port "+ports(), "port "+ports()+" or "+ports(), "portrange "+ports()+"-"+ports())
	case 4:
		return g.of("ip", "ip6", "arp", "tcp", "udp", "icmp", "icmp6", "sctp", "proto 50", "ip proto 89", "ip6 proto 6", "less 70", "greater 90")
	case 5:
		return g.of("ether "+ends+"host 02:00:0a:00:00:01", "broadcast", "multicast", "ip multicast", "ip6 multicast", "ether proto 0x88cc")
	}
	return g.arithmetic(2) + g.of(" = ", " != ", " < ", " <= ", " > ", " >= ") + g.arithmetic(1)
}

func (g generator) arithmetic(depth int) string {
	switch choice := g.IntN(7); {
	case choice == 0:
		return g.of("len", "1", "2", "6", "17", "0x1f")
	case depth == 0 || choice < 3: // libpcap takes a division by tcp[0] for one by zero
		return g.of("ether", "ip", "ip", "ip6", "arp", "tcp", "tcp", "udp", "icmp", "icmp6") + "[" + fmt.Sprint(1+g.IntN(24)) + g.of("", "", ":2", ":4") + "]"
	case choice == 3:
		return g.of("(", "-(") + g.arithmetic(depth-1) + ")"
	case choice == 4:
		return g.of("ip[", "udp[") + g.arithmetic(depth-1) + " & 31]"
	}
	return g.arithmetic(depth-1) + g.of(" + ", " - ", " * ", " / ", " % ", " & ", " | ", " ^ ", " << ", " >> ") + g.arithmetic(depth-1)
}

func testExpressions(random int) []string {
	expressions, g := slices.Clone(commonExpressions), generator{rand.New(rand.NewPCG(3, 4))}
	for range random {
		expressions = append(expressions, g.expression(3))
	}
	return expressions
}

func TestExpressionsAgainstTcpdump(t *testing.T) {
	tcpdump, capture := testcap.Tool(t, "tcpdump"), testcap.Pcap(plainPackets())
	all := windows(t, capture, dissect.TunnelDefault, 0)
	for _, text := range testExpressions(250) {
		// The optimizer drops reads whose result cannot matter, and with them the
		// rejection of a frame that is too short.
		command := exec.Command(tcpdump, "-O", "-r", "-", "-w", "-", "--", text)
		var complaint bytes.Buffer
		command.Stdin, command.Stderr = bytes.NewReader(capture), &complaint
		output, err := command.Output()
		if err != nil {
			t.Fatalf("%s: tcpdump: %v: %s", text, err, &complaint)
		}
		var want []uint64
		for _, p := range testcap.Read(t, output).Packets {
			want = append(want, uint64(p.Time.Sub(testcap.Start)/time.Millisecond))
		}
		if got := kept(selection(t, "f "+text).Matcher(dissect.TunnelDefault), all); !slices.Equal(got, want) {
			t.Errorf("%s: only we keep %v, and only tcpdump %v", text, without(got, want), without(want, got))
		}
	}
}

func without(numbers, others []uint64) []uint64 {
	return slices.DeleteFunc(slices.Clone(numbers), func(n uint64) bool { return slices.Contains(others, n) })
}

// Each of these is what people type, and what tcpdump reads only in another spelling.
func TestLenientSpellings(t *testing.T) {
	all := windows(t, testcap.Pcap(plainPackets()), dissect.TunnelDefault, 0)
	for text, strict := range map[string]string{
		"\ufeffTCP\u00a0Port 80\r\nOR Host FE80::2": "tcp port 80 or host fe80::2",
		"port http":               "tcp port 80",
		"port ntp or domain":      "udp port 123 or port 53",
		"tcp port https":          "tcp port 443",
		"ip proto udp or ospf":    "ip proto 17 or 89",
		"ether proto arp":         "arp",
		"net 10/8":                "net 10.0.0.0/8",
		"ether host 02000A000001": "ether host 02:00:0a:00:00:01",
	} {
		got, want := kept(selection(t, "f "+text).Matcher(dissect.TunnelDefault), all), kept(selection(t, "f "+strict).Matcher(dissect.TunnelDefault), all)
		if len(want) == 0 || !slices.Equal(got, want) {
			t.Errorf("%q keeps %d packets, and %q keeps %d", text, len(got), strict, len(want))
		}
	}
}

func TestExpressionsOnOtherLinks(t *testing.T) {
	ip := testcap.RawIP(testcap.TCP("10.0.0.1:80", "10.0.0.2:1000", testcap.Segment{Flags: "S"}))
	mac := []byte{2, 0, 0, 0, 0, 9}
	for linkType, link := range map[uint16][]byte{
		101: nil,
		113: slices.Concat([]byte{8, 0, 0, 1, 0, 6}, mac, []byte{0, 0, 8, 0}),
		127: slices.Concat([]byte{0, 0, 8, 0, 0, 0, 0, 0, 8, 1, 0, 0}, make([]byte, 6), mac, make([]byte, 8), []byte{0xaa, 0xaa, 3, 0, 0, 0, 8, 0}),
	} {
		all := windows(t, testcap.Format{LinkTypes: []uint16{linkType}}.Pcap(testcap.Packets(slices.Concat(link, ip))), dissect.TunnelDefault, 0)
		for text, want := range map[string]bool{
			"ip and src 10.0.0.1 and tcp dst port 1000 and tcp[13] = 2": true,
			"ether src 2:0:0:0:0:9 and link[0] = 8":                     link != nil,
			"ether dst 2:0:0:0:0:9 or vlan or arp":                      false,
		} {
			if got := len(kept(selection(t, "f "+text).Matcher(dissect.TunnelDefault), all)) == 1; got != want {
				t.Errorf("link type %d, %s: got %t", linkType, text, got)
			}
		}
	}
}

func TestMistakesInExpressions(t *testing.T) {
	for text, cause := range map[string]string{
		"host example.org":    "host names are not looked up",
		"host":                "ends where an IP address",
		"host 10.0.0.256":     "expected an IP address",
		"host 10.0.0.1 or 80": "expected an IP address",
		"host 10.0.0.0/8":     `needs "net"`,
		"host 0:1:2:3:4:5":    `needs "ether host"`,
		"host fe80::1%eth0":   "zone",
		"10.0.0.1":            `needs "host"`,
		"net 10.0.0.1/8":      "beyond its mask",
		"net 10.0.0.0/33":     "from 0 to 32",
		"ip6 host 10.0.0.1":   "not an address of the protocol",
		"tcp host 10.0.0.1":   `"tcp" cannot qualify "host"`,
		"icmp port 80":        `"icmp" cannot qualify "port"`,
		"port 65536":          "from 0 to 65535",
		"port 80-90":          "portrange",
		"port 80,443":         "comma",
		"port (tcp)":          "service",
		"port 80 or tcp or 8": "expected a test",
		"udp port http":       "TCP port",
		"tcp udp":             `expected "and" or "or"`,
		"(tcp":                `")"`,
		"tcp and":             "ends where",
		"dns":                 `write "port dns"`,
		"gre":                 `write "proto gre"`,
		"'tcp'":               "quote",
		"ip.addr == 10.0.0.1": "Wireshark",
		"tcp[13] & 2":         "comparison",
		"tcp[0:3] = 1":        "1, 2 or 4",
		"len / 0 = 1":         "zero",
		"len << 32 = 1":       "31 bits",
		"len-5 > 1":           "spaces",
		"len > 4294967296":    "from 0 to 4294967295",
		"vlan 4096":           "from 0 to 4095",
		"ether proto 6":       "LLC",
		"ether":               `"host"`,
		"tcp multicast":       "no such addresses",

		"gateway snup":           `"gateway" is not supported`,
		"mpls 100":               `"mpls" is not supported`,
		"port 80 or pppoes":      `"pppoes" is not supported`,
		"host 10.0.0.1 or llc":   `"llc" is not supported`,
		"ip6 protochain 6":       `"protochain" is not supported`,
		"wlan type mgt":          `"type" is not supported`,
		"wlan addr1 0:1:2:3:4:5": `"addr1" is not supported`,
		`ether proto \stp`:       `stp" is not supported`,
		"radio[0] = 0":           `"radio" is not supported`,
		"inbound":                `"inbound" is not supported`,

		strings.Repeat("(", 257) + "tcp" + strings.Repeat(")", 257): "256 levels",
		strings.Repeat("not ", 257) + "tcp":                         "256 levels",
		"len = " + strings.Repeat("ip[", 257):                       "256 levels",
		"tcp" + strings.Repeat(" ", 64<<10):                         "64 KiB",
	} {
		var s Selection
		if err := s.SetExpression(text); err == nil || !strings.Contains(strings.Split(err.Error(), "\n")[0], cause) || !s.IsEmpty() {
			t.Errorf("%.60s: got %v, want an error with %q", text, err, cause)
		}
	}
}

func TestExpressionsAtTheLimits(t *testing.T) {
	all := windows(t, testcap.Pcap(testcap.Packets(testcap.UDP("10.0.0.1:1", "10.0.0.2:2", nil))), dissect.TunnelDefault, 0)
	for _, text := range []string{
		strings.Repeat("(", 256) + "udp" + strings.Repeat(")", 256),
		"port 9" + strings.Repeat(" or 8 and 7", 5900) + " or 2",
	} {
		if got := kept(selection(t, "f "+text).Matcher(dissect.TunnelDefault), all); len(got) != 1 {
			t.Errorf("%.20s: got %v", text, got)
		}
	}
}

func TestAMistakeIsPointedAt(t *testing.T) {
	for text, want := range map[string]string{
		"tcp and prot 80":   "\n  tcp and prot 80\n          ^^^^",
		"tcp\tport":         "\n  tcp port\n          ^",
		"tcp \x1b[2J\u202e": "\n  tcp \\x1b[2J\\u202e\n      ^^^^",
		strings.Repeat("tcp or ", 50) + "x" + strings.Repeat(" or tcp", 50): "\n  ... tcp or tcp or tcp or tcp or tcp or x or tcp or tcp or tcp or tcp or tcp ...\n" + strings.Repeat(" ", 41) + "^",
	} {
		if err := new(Selection).SetExpression(text); err == nil || !strings.HasSuffix(err.Error(), want) {
			t.Errorf("%q: got\n%v\nwant%s", text, err, want)
		}
	}
}

// meets reports whether a window's packet meets a need, by the selections that
// an index would look up.
func meets(need Need, w *session.Batch, packet int) bool {
	part := func(want bool) bool {
		return slices.ContainsFunc(need.Parts, func(n Need) bool { return meets(n, w, packet) == want })
	}
	flow, hosts := w.Layers[packet].Flow, w.Layers[packet].Hosts(w.Packets[packet].Frame())
	switch need.Kind {
	case AllOf:
		return !part(false)
	case AnyOf:
		return part(true)
	case InNetwork:
		return slices.ContainsFunc([]netip.Addr{flow.SrcAddr(), flow.DstAddr(), hosts.SrcAddr(), hosts.DstAddr()}, need.Network.Contains)
	case InPorts:
		inRange := func(port uint16) bool { return need.Ports.First <= port && port <= need.Ports.Last }
		return flow.Ports == dissect.RealPorts && (inRange(flow.SrcPort) || inRange(flow.DstPort))
	case IsProtocol:
		return flow.Protocol == need.Protocol
	}
	return true
}

func mixedWindow(t testing.TB) *session.Batch {
	packets := plainPackets()
	for i := 0; i < len(packets); i += 3 {
		if p := &packets[i]; p.WireLength == 0 {
			p.Frame = [][]byte{testcap.Tagged(p.Frame, 1), inGRE(p.Frame), testcap.InVXLAN("192.0.2.1:5000", p.Frame)}[i/3%3]
		}
	}
	return windows(t, testcap.Pcap(packets), dissect.TunnelDefault, 0)[0]
}

func checkNeed(t *testing.T, s *Selection, w *session.Batch) {
	need := s.Expression.Need()
	s.Matcher(dissect.TunnelDefault).Select(w)
	for _, i := range w.Selected {
		if w.Layers[i].Flow.Ports != dissect.NoPorts && !meets(need, w, int(i)) {
			t.Fatalf("the filter keeps %x, which does not meet %+v", w.Packets[i].Frame(), need)
		}
	}
}

func TestNeedRulesOutNothingThatIsKept(t *testing.T) {
	w := mixedWindow(t)
	for _, text := range testExpressions(1000) {
		checkNeed(t, selection(t, "f "+text), w)
	}
}

func TestNeedKeepsWhatAnIndexCanUse(t *testing.T) {
	network := Need{Kind: InNetwork, Network: netip.MustParsePrefix("10.0.0.0/8")}
	port, tcp := Need{Kind: InPorts, Ports: PortRange{First: 80, Last: 80}}, Need{Kind: IsProtocol, Protocol: dissect.TCP}
	for text, want := range map[string]Need{
		"src net 10 and not udp and len > 5": network,
		"tcp port 80 or net 10":              {Kind: AnyOf, Parts: []Need{{Kind: AllOf, Parts: []Need{port, tcp}}, network}},
		"tcp[13] = 2":                        tcp,
		"port 80 or vlan":                    {},
		"proto gre":                          {},
	} {
		if got := selection(t, "f "+text).Expression.Need(); fmt.Sprint(got) != fmt.Sprint(want) {
			t.Errorf("%s: got %+v, want %+v", text, got, want)
		}
	}
}

func FuzzExpression(f *testing.F) {
	for _, text := range testExpressions(20) {
		f.Add(text)
	}
	w := mixedWindow(f)
	f.Fuzz(func(t *testing.T, text string) {
		var s Selection
		err := s.SetExpression(text)
		if err == nil {
			checkNeed(t, &s, w)
		} else if strings.ContainsFunc(err.Error(), func(r rune) bool { return r != '\n' && (r < ' ' || r > '~') }) || len(err.Error()) > 1000 {
			t.Fatalf("the message is not fit for a terminal: %q", err)
		}
	})
}
