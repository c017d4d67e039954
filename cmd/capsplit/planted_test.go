package main

import (
	"bytes"
	"encoding/binary"
	"encoding/hex"
	"fmt"
	"math/rand/v2"
	"net"
	"net/netip"
	"slices"
	"strings"

	"github.com/capsplit/capsplit/internal/testcap"
)

// planted is the addresses, the name and the key that a capture has in every place that can hold them.
type planted struct {
	client, server, client6, server6 netip.Addr
	name, tlsKey                     string
}

func plant(seed uint64) (p planted) {
	random := rand.NewChaCha8([32]byte(binary.BigEndian.AppendUint64(make([]byte, 24), seed)))
	draw := func(prefix string, size int) []byte {
		drawn := make([]byte, size)
		_, _ = random.Read(drawn)
		return append([]byte(prefix), drawn...)
	}
	for _, address := range []*netip.Addr{&p.client, &p.server} {
		*address = netip.AddrFrom4([4]byte(draw("\xc6", 3)))
	}
	for _, address := range []*netip.Addr{&p.client6, &p.server6} {
		*address = netip.AddrFrom16([16]byte(draw("\x20\x01", 14)))
	}
	p.name, p.tlsKey = fmt.Sprintf("site%x.example", draw("", 4)), hex.EncodeToString(draw("", 32))
	return p
}

// spellings returns each planted value as bytes, and in every way that text spells it.
func (p planted) spellings() (all [][]byte) {
	label, _, _ := strings.Cut(p.name, ".")
	texts := []string{label, p.tlsKey[:32]}
	for _, address := range []netip.Addr{p.client, p.server, p.client6, p.server6} {
		mac := testcap.MAC(address)
		all = append(all, address.AsSlice(), mac)
		for _, text := range []string{address.String(), mac.String()} {
			texts = append(texts, text, strings.NewReplacer(".", "-", ":", "-").Replace(text))
		}
		texts = append(texts, hex.EncodeToString(address.AsSlice()), hex.EncodeToString(mac))
	}
	for _, text := range texts {
		all = append(all, []byte(text), bytes.ToUpper([]byte(text)))
	}
	return all
}

// everything is a mix of the planted values, for a place that holds anything. Its length is a multiple of 8.
func (p planted) everything() []byte {
	mix := slices.Concat(p.client.AsSlice(), p.server6.AsSlice(), testcap.MAC(p.client), []byte(p.name+" "+p.server.String()+" "+p.tlsKey[:32]))
	return append(mix, make([]byte, -len(mix)&7)...)
}

func (p planted) tcp(port uint16, sequence uint32, flags string, payload []byte) []byte {
	return testcap.TCP(netip.AddrPortFrom(p.client, port).String(), netip.AddrPortFrom(p.server, 443).String(), testcap.Segment{Seq: sequence, Flags: flags, Payload: payload})
}

func (p planted) udp(port uint16, parts ...[]byte) []byte {
	return testcap.UDP(netip.AddrPortFrom(p.client, 5000).String(), netip.AddrPortFrom(p.server, port).String(), slices.Concat(parts...))
}

func (p planted) ip(protocol uint8, parts ...[]byte) []byte {
	return testcap.IP(p.client.String(), p.server.String(), protocol, slices.Concat(parts...))
}

// headerFrames have the planted values everywhere but in what applications send.
func (p planted) headerFrames() [][]byte {
	mix, inner := p.everything(), p.tcp(1000, 0, "S", nil)
	inner6 := testcap.UDP(net.JoinHostPort(p.client6.String(), "1"), net.JoinHostPort(p.server6.String(), "2"), nil)
	words, vxlan := byte(len(mix)/4), []byte{8, 0, 0, 0, 0, 0, 1, 0}
	malformed := slices.Concat(inner, mix)
	malformed[14] = 0x44
	frames := [][]byte{
		inner, inner6, testcap.Tagged(inner, 1, 2), malformed, inner[:31],
		slices.Concat(inner, mix), slices.Concat(inner6, mix), slices.Concat(testcap.ARP(p.client.String(), p.server.String()), mix),
		slices.Concat(inner[:12], []byte{0x88, 0xb5}, mix), slices.Concat(inner[:12], []byte{0, 99, 0x42, 0x42, 3}, mix),
		p.udp(4789, vxlan, inner, mix), p.udp(4789, vxlan, inner[:12], []byte{0x88, 0xcc}, mix), p.udp(4800, vxlan, inner), p.udp(4789, make([]byte, 8), inner6),
		p.udp(6081, []byte{words + 1, 0, 0x65, 0x58, 0, 0, 1, 0, 1, 8, 1, words}, mix, inner),
		p.udp(2152, []byte{0x34, 0xff, 0, 0, 0, 0, 0, 1, 0, 0, 0, 0x81, words + 1}, mix, make([]byte, 3), testcap.RawIP(inner6)),
		p.ip(47, []byte{0, 0, 0x65, 0x58}, inner), p.ip(47, []byte{0, 0, 0x88, 0xb5}, mix), p.ip(4, testcap.RawIP(inner), mix),
		p.ip(6, []byte{0, 1, 0, 2}, make([]byte, 8), []byte{0x70, 0x10, 0, 0, 0, 0, 0, 0, 28, 8, 0, 0}, p.client.AsSlice()),
		p.ip(132, make([]byte, 12), []byte{1, 0, 0, 4 + 4*words}, mix),
		testcap.IP(p.client6.String(), p.server6.String(), 60, slices.Concat([]byte{59, words / 2, 0x1e, 4*words + 4}, mix, make([]byte, 4))),
		testcap.ICMP(p.server.String(), p.client.String(), 3, 3, slices.Concat(testcap.RawIP(inner), mix)),
		testcap.ICMP(p.client6.String(), p.server6.String(), 135, 0, slices.Concat(p.server6.AsSlice(), []byte{1, 1}, testcap.MAC(p.client6), []byte{99, words/2 + 1}, mix, make([]byte, 6))),
	}
	return slices.Concat(frames, testcap.Fragment(p.udp(4789, vxlan, inner, mix), 1, 16), testcap.Fragment(p.ip(4, testcap.RawIP(inner)), 2, 8))
}

// nameFrames have the name in the payloads that a mask of names reaches.
func (p planted) nameFrames() [][]byte {
	hello, query := testcap.Hello{Name: p.name}, testcap.DNSQuery(p.name)
	record, cut := hello.Record(), bytes.Index(hello.Record(), []byte(p.name))
	http2 := fmt.Sprintf("PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n\x00\x00\x00\x04\x00\x00\x00\x00\x00\x00\x00%c\x01\x05\x00\x00\x00\x01\x41%c%s", len(p.name)+2, len(p.name), p.name)
	return slices.Concat([][]byte{
		p.tcp(1001, 0, "S", nil), p.tcp(1001, 1, "A", record[:cut]), p.tcp(1001, uint32(1+cut), "A", record[cut:]),
		p.tcp(1002, 0, "S", nil), p.tcp(1002, uint32(1+cut), "A", record[cut:]), p.tcp(1002, 1, "A", record[:cut]),
		p.tcp(1003, 1, "A", hello.Records(cut-4)), p.tcp(1004, 1, "A", []byte(http2)),
		p.tcp(1005, 1, "A", fmt.Appendf(nil, "GET / HTTP/1.1\r\nHost: %[1]s\r\nReferer: http://%[1]s/a\r\nOrigin: http://%[1]s\r\n\r\n", p.name)),
		p.udp(53, query), testcap.InVXLAN(net.JoinHostPort(p.client.String(), "9"), p.udp(53, query)),
	}, testcap.Fragment(p.udp(53, testcap.DNSQuery(p.name, p.name, p.name)), 3, 32))
}

// payloadFrames have the planted values in payloads of any kind.
func (p planted) payloadFrames() [][]byte {
	mix := p.everything()
	frames := [][]byte{p.tcp(1006, 1, "A", mix), p.udp(9, mix), p.ip(89, mix), testcap.ICMP(p.client.String(), p.server.String(), 8, 0, mix)}
	return append(frames, testcap.Fragment(p.udp(9, mix, mix), 4, 104)...)
}

// pcapng returns a capture of the frames, and of one of an unknown link type, with the planted values in every block.
func (p planted) pcapng(f testcap.Format, frames [][]byte) []byte {
	const (
		comment, interfaceIPv4, interfaceMAC, packetHash, customOption      = 1, 4, 6, 3, 2989
		namesBlock, statisticsBlock, packetBlock, journalBlock, customBlock = 4, 5, 6, 9, 0xbad
	)
	mix, end := p.everything(), make([]byte, 4)
	texts := func(codes ...uint16) (options []byte) {
		for _, code := range append(codes, comment, customOption) {
			options = append(options, f.Option(code, mix)...)
		}
		return options
	}
	keyLog := "CLIENT_RANDOM " + strings.Repeat("0", 64) + " " + p.tlsKey + p.tlsKey[:32] + "\n"
	capture := slices.Concat(
		f.SectionBlock(texts(2, 3, 4)),
		f.InterfaceBlock(testcap.Ethernet, texts(2, 3, 11, 12, 15), f.Option(interfaceIPv4, slices.Concat(p.client.AsSlice(), end)), f.Option(interfaceMAC, testcap.MAC(p.client))),
		f.InterfaceBlock(147),
		f.Block(namesBlock, f.Option(1, slices.Concat(p.server.AsSlice(), []byte(p.name+"\x00"))), end),
		f.SecretsBlock(keyLog), f.Block(journalBlock, mix), f.Block(customBlock, f.Words(1), mix), f.Block(0x7777, mix),
		f.PacketBlock(testcap.Packet{Time: testcap.Start, Interface: 1, Frame: mix}))
	for i, frame := range frames {
		size := uint32(len(frame))
		capture = append(capture, f.Block(packetBlock, f.Words(0, 1<<18, uint32(i), size, size), frame, texts(packetHash), end)...)
	}
	return append(capture, f.Block(statisticsBlock, f.Words(0, 0, 0), texts(), end)...)
}
