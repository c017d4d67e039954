package pcapio

import (
	"bytes"
	"slices"
	"testing"

	"github.com/capsplit/capsplit/internal/testcap"
)

// framesInOrder returns, by name, a link type and a frame as a host of this byte order writes it.
func framesInOrder(f testcap.Format) map[string]testcap.Packet {
	half := func(v uint16) []byte { return f.Order().AppendUint16(nil, v) }
	usb := func(transfer byte, setup []byte) []byte {
		return slices.Concat(long(f, 0x0102030405060708), []byte{'C', transfer, 0x81, 5}, half(0x0102), []byte{'-', 0},
			long(f, 1_700_000_000), f.Words(11, 12, 13, 14), setup)
	}
	pflog := func(length byte, ids []byte) []byte {
		return slices.Concat([]byte{length, 2, 0, 0}, bytes.Repeat([]byte("em0\x00"), 8), []byte{0, 0, 0, 7, 0, 0, 0, 8}, ids, []byte("rest"))
	}
	cooked := func(protocol byte) []byte { return append(make([]byte, 15), protocol) }
	cooked2 := func(protocol byte) []byte { return append([]byte{0, protocol}, make([]byte, 18)...) }
	frame := func(linkType uint16, parts ...[]byte) testcap.Packet {
		return testcap.Packet{Time: testcap.Start, LinkType: linkType, Frame: slices.Concat(parts...)}
	}
	return map[string]testcap.Packet{
		"NFLOG":           frame(linkNFLOG, []byte{2, 0, 0, 1}, pair(f, 7, 10), []byte("abc\x00"), pair(f, 8, 9), []byte("data")),
		"NFLOG version 1": frame(linkNFLOG, []byte{2, 1, 0, 1}, []byte("unknown")),
		"USB control":     frame(linkUSB, usb(2, []byte("setup678")), []byte("data")),
		"USB isochronous": frame(linkUSBMapped, usb(0, f.Words(1, 2)), f.Words(21, 22, 23, 2), f.Words(31, 32, 33, 0, 41, 42, 43, 0), []byte("data")),
		"pflog":           frame(linkPflog, pflog(61, f.Words(1000, 1001, 1002, 1003))),
		"old pflog":       frame(linkPflog, pflog(45, []byte("not a user or process"))),
		"CAN":             frame(linkCooked, cooked(0x0c), f.Words(0x123), []byte{8, 0, 0, 0}, []byte("datadata")),
		"CAN FD":          frame(linkCooked2, cooked2(0x0d), f.Words(0x123), []byte{8, 4, 0, 0}, []byte("datadata")),
		"CAN XL":          frame(linkCooked2, cooked2(0x0e), f.Words(0x123), []byte{0x80, 1}, half(4), f.Words(0x456), []byte("data")),
		"cooked, not CAN": frame(linkCooked, cooked(0x04), []byte("payload")),
	}
}

func TestLinkHeadersFollowTheFile(t *testing.T) {
	for _, formats := range [][2]testcap.Format{{little, big}, {big, little}} {
		from, to := formats[0], formats[1]
		for name, packet := range framesInOrder(from) {
			want := framesInOrder(to)[name]
			from.LinkTypes, to.LinkTypes = []uint16{packet.LinkType}, []uint16{packet.LinkType}
			classic, _ := ParseClassicHeader(to.Pcap(nil))
			for _, data := range [][]byte{from.Pcap([]testcap.Packet{packet}), from.Pcapng([]testcap.Packet{packet})} {
				p := parseAll(data).packets[0]
				if !bytes.Equal(classicFile(classic, []Packet{p}), to.Pcap([]testcap.Packet{want})) ||
					!bytes.Equal(PcapngFormat{to.BigEndian}.AppendPacket(nil, p, 0), to.PacketBlock(want)) {
					t.Errorf("%s was not turned from big-endian %v", name, from.BigEndian)
				}
			}
			for size := range packet.Frame { // a snap length may end a header anywhere
				swapLinkHeader(packet.LinkType, byteOrder{from.BigEndian}, bytes.Clone(packet.Frame[:size]))
			}
		}
	}
}
