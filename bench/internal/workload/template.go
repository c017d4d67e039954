package workload

import (
	"net"
	"slices"

	"github.com/google/gopacket"
	"github.com/google/gopacket/layers"
)

const (
	ipLength     = 20
	accessPoints = 64
)

// accessPointByte is where the BSSID's last byte lies in a frame from the client and in one to it.
var accessPointByte = [2]int{9, 15}

// templates holds the headers of a packet from the client and of one from the server.
// gopacket builds them once, and each packet patches a copy, which is much faster.
type templates struct {
	tcp, udp   [2][]byte
	linkLength int
}

func newTemplates(wireless bool) (templates, error) {
	var t templates
	for sender := range 2 {
		link, err := linkHeader(wireless, sender)
		if err != nil {
			return t, err
		}
		tcp, err := serialize(ipHeader(layers.IPProtocolTCP), &layers.TCP{DataOffset: 5, ACK: true, Window: 0xff00})
		if err != nil {
			return t, err
		}
		udp, err := serialize(ipHeader(layers.IPProtocolUDP), &layers.UDP{})
		if err != nil {
			return t, err
		}
		t.tcp[sender], t.udp[sender], t.linkLength = slices.Concat(link, tcp), slices.Concat(link, udp), len(link)
	}
	return t, nil
}

func linkHeader(wireless bool, sender int) ([]byte, error) {
	stations := [2]net.HardwareAddr{{2, 0, 0, 0, 0, 1}, {2, 0, 0, 0, 0, 2}}
	source, destination := stations[sender], stations[1-sender]
	if !wireless {
		padded, err := serialize(&layers.Ethernet{SrcMAC: source, DstMAC: destination, EthernetType: layers.EthernetTypeIPv4})
		if err != nil {
			return nil, err
		}
		return padded[:14], nil
	}
	bssid := net.HardwareAddr{2, 0xb5, 0x51, 0xd0, 0, 0}
	radio := &layers.Dot11{Type: layers.Dot11TypeData, Flags: layers.Dot11FlagsToDS, Address1: bssid, Address2: source, Address3: destination}
	if sender == 1 {
		radio.Flags, radio.Address1, radio.Address2, radio.Address3 = layers.Dot11FlagsFromDS, destination, bssid, source
	}
	return serialize(radio,
		&layers.LLC{DSAP: 0xaa, SSAP: 0xaa, Control: 3},
		&layers.SNAP{OrganizationalCode: []byte{0, 0, 0}, Type: layers.EthernetTypeIPv4})
}

func ipHeader(protocol layers.IPProtocol) *layers.IPv4 {
	return &layers.IPv4{Version: 4, IHL: 5, Flags: layers.IPv4DontFragment, TTL: 64, Protocol: protocol, SrcIP: net.IPv4zero, DstIP: net.IPv4zero}
}

func serialize(stack ...gopacket.SerializableLayer) ([]byte, error) {
	buffer := gopacket.NewSerializeBuffer()
	err := gopacket.SerializeLayers(buffer, gopacket.SerializeOptions{}, stack...)
	return buffer.Bytes(), err
}
