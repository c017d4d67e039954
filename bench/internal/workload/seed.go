package workload

import (
	"bytes"
	"errors"
	"fmt"
	"net"
	"slices"
	"time"

	"github.com/google/gopacket"
	"github.com/google/gopacket/layers"
)

// These texts are in some payloads of most web traffic, and of the generated seed.
const (
	CommonText  = "Set-Cookie"
	CommonAgent = "User-Agent: Mozilla/5"
)

// A Seed is the traffic that an input repeats: the Ethernet packets of some
// real captures, or without any, generated packets with names among them.
type Seed struct {
	Captures []string
	loaded   []seedPacket
}

type seedPacket struct {
	frame     []byte
	wireBytes int
	gap       time.Duration // since the packet before
	addresses []int         // where the last four bytes of each IP address are
	opening   bool          // it is small, and among the first of a TCP or UDP session
}

func (s *Seed) name() string {
	if s.Captures == nil {
		return "generated"
	}
	return "real"
}

func (s *Seed) packets(onlyOpenings bool) ([]seedPacket, error) {
	if s.loaded == nil {
		if err := s.load(); err != nil {
			return nil, err
		}
	}
	packets := slices.DeleteFunc(slices.Clone(s.loaded), func(p seedPacket) bool { return onlyOpenings && !p.opening })
	if len(packets) == 0 {
		return nil, errors.New("the captures have no sessions over Ethernet to repeat")
	}
	return packets, nil
}

func (s *Seed) load() error {
	const mostBytes = 1 << 30
	b := seedBuilder{counts: map[[2]uint64]int{}}
	for _, path := range s.Captures {
		err := ReadCapture(path, func(link layers.LinkType, info gopacket.CaptureInfo, frame []byte) {
			if link == layers.LinkTypeEthernet && b.bytes < mostBytes {
				b.add(info.Timestamp, frame, info.Length)
			}
		})
		if err != nil {
			return fmt.Errorf("reading %s with gopacket: %w", path, err)
		}
	}
	if s.Captures == nil {
		if err := b.generate(); err != nil {
			return err
		}
	}
	s.loaded = b.packets
	return nil
}

type seedBuilder struct {
	packets []seedPacket
	bytes   int
	last    time.Time
	counts  map[[2]uint64]int // of each session's packets
}

// add appends a packet. It shortens long gaps and removes negative ones, so that the result is in order and as fast as a busy link.
func (b *seedBuilder) add(when time.Time, frame []byte, wireBytes int) {
	const openingPackets, openingBytes = 3, 200
	gap := min(max(when.Sub(b.last), time.Microsecond), time.Millisecond).Truncate(time.Microsecond)
	p := seedPacket{frame: bytes.Clone(frame), wireBytes: max(wireBytes, len(frame)), gap: gap}
	b.last = when
	b.bytes += len(frame)
	decoded := gopacket.NewPacket(frame, layers.LayerTypeEthernet, gopacket.NoCopy)
	offset := 0
	for _, layer := range decoded.Layers() {
		switch size := len(layer.LayerContents()); {
		case p.addresses != nil:
		case layer.LayerType() == layers.LayerTypeIPv4 && size >= 20:
			p.addresses = []int{offset + 12, offset + 16}
		case layer.LayerType() == layers.LayerTypeIPv6 && size >= 40:
			p.addresses = []int{offset + 20, offset + 36}
		default:
			offset += size
		}
	}
	if network, transport := decoded.NetworkLayer(), decoded.TransportLayer(); network != nil && transport != nil {
		session := [2]uint64{network.NetworkFlow().FastHash(), transport.TransportFlow().FastHash()}
		b.counts[session]++
		p.opening = b.counts[session] <= openingPackets && len(frame) <= openingBytes
	}
	b.packets = append(b.packets, p)
}

func (b *seedBuilder) generate() error {
	const packets, namedEvery = 12_000, 100
	traffic, err := NewTraffic(Profile{active: 200, shortest: Mixed.shortest})
	if err != nil {
		return err
	}
	for i := range packets {
		when, frame := traffic.Next()
		b.add(when, frame, len(frame))
		if i%namedEvery != 0 {
			continue
		}
		name, port := fmt.Sprintf("site-%d.example", i), 2000+i/namedEvery
		question := &layers.DNS{RD: true, Questions: []layers.DNSQuestion{{Name: []byte(name), Type: layers.DNSTypeA, Class: layers.DNSClassIN}}}
		answer := gopacket.Payload("HTTP/1.1 204 No Content\r\n" + CommonText + ": site=" + name + "\r\n\r\n")
		request := gopacket.Payload("GET / HTTP/1.1\r\n" + CommonAgent + ".0\r\n\r\n")
		err := errors.Join(
			b.addLayers(when, layers.IPProtocolTCP, &layers.TCP{SrcPort: layers.TCPPort(port + 2000), DstPort: 80, SYN: true}, request),
			b.addLayers(when, layers.IPProtocolUDP, &layers.UDP{SrcPort: layers.UDPPort(port), DstPort: 53}, question),
			b.addLayers(when, layers.IPProtocolTCP, &layers.TCP{SrcPort: 80, DstPort: layers.TCPPort(port + 1000), ACK: true, PSH: true}, answer),
		)
		if err != nil {
			return err
		}
	}
	return nil
}

func (b *seedBuilder) addLayers(when time.Time, protocol layers.IPProtocol, transport, payload gopacket.SerializableLayer) error {
	mac := net.HardwareAddr{2, 0, 0, 0, 0, 1}
	frame := gopacket.NewSerializeBuffer()
	err := gopacket.SerializeLayers(frame, gopacket.SerializeOptions{FixLengths: true},
		&layers.Ethernet{SrcMAC: mac, DstMAC: mac, EthernetType: layers.EthernetTypeIPv4},
		&layers.IPv4{Version: 4, TTL: 64, Protocol: protocol, SrcIP: net.IP{192, 0, 2, 1}, DstIP: net.IP{192, 0, 2, 2}}, transport, payload)
	if err == nil {
		b.add(when, frame.Bytes(), len(frame.Bytes()))
	}
	return err
}
