package testcap

import (
	"bytes"
	"encoding/binary"
	"net"
	"net/netip"
	"slices"
	"strings"

	"github.com/google/gopacket"
	"github.com/google/gopacket/layers"
)

const ethernetHeader = 14

// A Segment is the content of a TCP frame.
type Segment struct {
	Seq, Ack uint32
	// Flags holds any of the letters F, S, R, P and A.
	Flags   string
	Payload []byte
}

// TCP returns an Ethernet frame between two ends such as "10.0.0.1:80" or
// "[2001:db8::1]:80".
func TCP(src, dst string, s Segment) []byte {
	from, to := netip.MustParseAddrPort(src), netip.MustParseAddrPort(dst)
	has := func(flag string) bool { return strings.Contains(s.Flags, flag) }
	return ipFrame(from.Addr(), to.Addr(), layers.IPProtocolTCP, &layers.TCP{
		SrcPort: layers.TCPPort(from.Port()), DstPort: layers.TCPPort(to.Port()),
		Seq: s.Seq, Ack: s.Ack, Window: 65535,
		FIN: has("F"), SYN: has("S"), RST: has("R"), PSH: has("P"), ACK: has("A"),
	}, gopacket.Payload(s.Payload))
}

// UDP returns an Ethernet frame between two ends written as for TCP.
func UDP(src, dst string, payload []byte) []byte {
	from, to := netip.MustParseAddrPort(src), netip.MustParseAddrPort(dst)
	return ipFrame(from.Addr(), to.Addr(), layers.IPProtocolUDP, &layers.UDP{
		SrcPort: layers.UDPPort(from.Port()), DstPort: layers.UDPPort(to.Port()),
	}, gopacket.Payload(payload))
}

// ICMP returns an ICMP or ICMPv6 frame between two addresses. The payload
// follows an eight-byte header.
func ICMP(src, dst string, kind, code uint8, payload []byte) []byte {
	from, to := netip.MustParseAddr(src), netip.MustParseAddr(dst)
	if from.Is4() {
		return ipFrame(from, to, layers.IPProtocolICMPv4,
			&layers.ICMPv4{TypeCode: layers.CreateICMPv4TypeCode(kind, code)}, gopacket.Payload(payload))
	}
	return ipFrame(from, to, layers.IPProtocolICMPv6,
		&layers.ICMPv6{TypeCode: layers.CreateICMPv6TypeCode(kind, code)},
		gopacket.Payload(append(make([]byte, 4), payload...)))
}

// IP returns a frame that carries any protocol between two addresses.
func IP(src, dst string, protocol uint8, payload []byte) []byte {
	return ipFrame(netip.MustParseAddr(src), netip.MustParseAddr(dst), layers.IPProtocol(protocol), gopacket.Payload(payload))
}

// ARP returns a broadcast in which the IPv4 address src asks for dst.
func ARP(src, dst string) []byte {
	from, to := netip.MustParseAddr(src), netip.MustParseAddr(dst)
	return Serialize(
		&layers.Ethernet{SrcMAC: MAC(from), DstMAC: layers.EthernetBroadcast, EthernetType: layers.EthernetTypeARP},
		&layers.ARP{
			AddrType: layers.LinkTypeEthernet, Protocol: layers.EthernetTypeIPv4, Operation: layers.ARPRequest,
			SourceHwAddress: MAC(from), SourceProtAddress: from.AsSlice(),
			DstHwAddress: make([]byte, 6), DstProtAddress: to.AsSlice(),
		})
}

// MAC returns the hardware address that frames give to a host: 02:00 and the
// last four bytes of its IP address.
func MAC(host netip.Addr) net.HardwareAddr {
	address := host.As16()
	return append(net.HardwareAddr{2, 0}, address[12:]...)
}

// Serialize joins layers, filling in lengths and checksums. Ethernet frames are
// padded to 60 bytes.
func Serialize(stack ...gopacket.SerializableLayer) []byte {
	buffer := gopacket.NewSerializeBuffer()
	options := gopacket.SerializeOptions{FixLengths: true, ComputeChecksums: true}
	if err := gopacket.SerializeLayers(buffer, options, stack...); err != nil {
		panic(err)
	}
	return bytes.Clone(buffer.Bytes())
}

func ipFrame(src, dst netip.Addr, protocol layers.IPProtocol, inner ...gopacket.SerializableLayer) []byte {
	link := &layers.Ethernet{SrcMAC: MAC(src), DstMAC: MAC(dst), EthernetType: layers.EthernetTypeIPv4}
	var network interface {
		gopacket.NetworkLayer
		gopacket.SerializableLayer
	} = &layers.IPv4{Version: 4, TTL: 64, Protocol: protocol, SrcIP: src.AsSlice(), DstIP: dst.AsSlice()}
	if !src.Is4() {
		link.EthernetType = layers.EthernetTypeIPv6
		network = &layers.IPv6{Version: 6, HopLimit: 64, NextHeader: protocol, SrcIP: src.AsSlice(), DstIP: dst.AsSlice()}
	}
	if summed, ok := inner[0].(interface {
		SetNetworkLayerForChecksum(gopacket.NetworkLayer) error
	}); ok {
		if err := summed.SetNetworkLayerForChecksum(network); err != nil {
			panic(err)
		}
	}
	return Serialize(append([]gopacket.SerializableLayer{link, network}, inner...)...)
}

// RawIP returns a frame of this package without its Ethernet header.
func RawIP(frame []byte) []byte { return bytes.Clone(frame[ethernetHeader:]) }

// Fragment cuts an IP frame of this package into fragments, in order, that
// carry size bytes each. The size is a multiple of 8.
func Fragment(frame []byte, id uint32, size int) [][]byte {
	packet := gopacket.NewPacket(frame, layers.LayerTypeEthernet, gopacket.Default)
	link, data := packet.LinkLayer().(*layers.Ethernet), packet.NetworkLayer().LayerPayload()
	var fragments [][]byte
	offset := 0
	for piece := range slices.Chunk(data, size) {
		var more uint16
		if offset+len(piece) < len(data) {
			more = 1
		}
		switch network := packet.NetworkLayer().(type) {
		case *layers.IPv4:
			network.Id, network.FragOffset, network.Flags = uint16(id), uint16(offset/8), layers.IPv4Flag(more)
			fragments = append(fragments, Serialize(link, network, gopacket.Payload(piece)))
		case *layers.IPv6:
			header := binary.BigEndian.AppendUint16([]byte{byte(network.NextHeader), 0}, uint16(offset)|more)
			header = binary.BigEndian.AppendUint32(header, id)
			outer := *network
			outer.NextHeader = layers.IPProtocolIPv6Fragment
			fragments = append(fragments, Serialize(link, &outer, gopacket.Payload(append(header, piece...))))
		}
		offset += len(piece)
	}
	return fragments
}

// Tagged returns an Ethernet frame with VLAN tags added, outermost first.
func Tagged(frame []byte, ids ...byte) []byte {
	for _, id := range slices.Backward(ids) {
		frame = slices.Concat(frame[:12], []byte{0x81, 0, 0, id}, frame[12:])
	}
	return frame
}

// InVXLAN returns a frame inside VXLAN network 1, on its way from src to 192.0.2.2.
func InVXLAN(src string, frame []byte) []byte {
	return UDP(src, "192.0.2.2:4789", slices.Concat([]byte{8, 0, 0, 0, 0, 0, 1, 0}, frame))
}

// Handshake returns the SYN and the SYN-ACK of a connection whose two streams begin at sequence number 1.
func Handshake(client, server string) [][]byte {
	return [][]byte{TCP(client, server, Segment{Flags: "S"}), TCP(server, client, Segment{Flags: "SA", Ack: 1})}
}

// Segments returns a stream that begins at sequence number 1, in frames that carry at most size bytes.
func Segments(src, dst string, stream []byte, size int) (frames [][]byte) {
	seq := uint32(1)
	for payload := range slices.Chunk(stream, size) {
		frames = append(frames, TCP(src, dst, Segment{Seq: seq, Ack: 1, Flags: "A", Payload: payload}))
		seq += uint32(len(payload))
	}
	return frames
}
