package workload

import (
	"net/netip"

	"github.com/google/gopacket"
	"github.com/google/gopacket/layers"
)

// headers is what the rules need to know of a packet. Slices point into its frame.
type headers struct {
	macs      [2][]byte // source and destination, or nil
	bssid     []byte
	addresses [2]netip.Addr // not valid without IP
	ports     [2]uint16
	protocol  layers.IPProtocol // TCP, UDP, or else 0
	payload   []byte
	ipID      uint16
	ipPayload []byte
	// opaque marks a fragment, a tunnel or a link that the decoder does not see through.
	// Tools may fairly differ on where such a packet belongs.
	opaque bool
}

// decoder finds headers with gopacket, reusing its layers.
type decoder struct {
	ethernet layers.Ethernet
	vlan     layers.Dot1Q
	radio    layers.Dot11
	ip4      layers.IPv4
	ip6      layers.IPv6
	tcp      layers.TCP
	udp      layers.UDP
}

func (d *decoder) decode(link layers.LinkType, frame []byte) (h headers) {
	switch link {
	case layers.LinkTypeEthernet:
		h.opaque = !d.decodeEthernet(frame, &h)
	case layers.LinkTypeIEEE802_11:
		d.decodeRadio(frame, &h)
		h.opaque = true
	default:
		h.opaque = true
	}
	return h
}

func decodes(layer gopacket.DecodingLayer, data []byte) bool {
	return layer.DecodeFromBytes(data, gopacket.NilDecodeFeedback) == nil
}

func (d *decoder) decodeRadio(frame []byte, h *headers) {
	if !decodes(&d.radio, frame) || d.radio.Type.MainType() != layers.Dot11TypeData {
		return
	}
	switch to, from := d.radio.Flags.ToDS(), d.radio.Flags.FromDS(); {
	case to && !from:
		h.bssid = d.radio.Address1
	case from && !to:
		h.bssid = d.radio.Address2
	}
}

// decodeEthernet reports whether it understood the frame.
func (d *decoder) decodeEthernet(frame []byte, h *headers) bool {
	if !decodes(&d.ethernet, frame) {
		return false
	}
	h.macs = [2][]byte{d.ethernet.SrcMAC, d.ethernet.DstMAC}
	kind, rest := d.ethernet.EthernetType, d.ethernet.Payload
	for kind == layers.EthernetTypeDot1Q && len(rest) >= 4 && decodes(&d.vlan, rest) {
		kind, rest = d.vlan.Type, d.vlan.Payload
	}
	switch {
	case kind == layers.EthernetTypeIPv4 && decodes(&d.ip4, rest):
		h.setAddresses(d.ip4.SrcIP, d.ip4.DstIP)
		h.ipID, h.ipPayload = d.ip4.Id, d.ip4.Payload
		whole := d.ip4.Flags&layers.IPv4MoreFragments == 0 && d.ip4.FragOffset == 0
		return whole && d.decodeTransport(d.ip4.Protocol, d.ip4.Payload, h)
	case kind == layers.EthernetTypeIPv6 && decodes(&d.ip6, rest):
		h.setAddresses(d.ip6.SrcIP, d.ip6.DstIP)
		h.ipPayload = d.ip6.Payload
		protocol := d.ip6.NextHeader
		if d.ip6.HopByHop != nil {
			protocol = d.ip6.HopByHop.NextHeader
		}
		return d.decodeTransport(protocol, d.ip6.Payload, h)
	}
	return kind == layers.EthernetTypeARP
}

func (d *decoder) decodeTransport(protocol layers.IPProtocol, data []byte, h *headers) bool {
	switch {
	case protocol == layers.IPProtocolTCP && decodes(&d.tcp, data):
		h.ports, h.payload = [2]uint16{uint16(d.tcp.SrcPort), uint16(d.tcp.DstPort)}, d.tcp.Payload
	case protocol == layers.IPProtocolUDP && decodes(&d.udp, data):
		h.ports, h.payload = [2]uint16{uint16(d.udp.SrcPort), uint16(d.udp.DstPort)}, d.udp.Payload
	default:
		return protocol == layers.IPProtocolICMPv4 || protocol == layers.IPProtocolICMPv6 || protocol == layers.IPProtocolIGMP
	}
	h.protocol = protocol
	return true
}

func (h *headers) setAddresses(source, destination []byte) {
	h.addresses[0], _ = netip.AddrFromSlice(source)
	h.addresses[1], _ = netip.AddrFromSlice(destination)
}

func (h *headers) hasIP() bool    { return h.addresses[0].IsValid() }
func (h *headers) hasPorts() bool { return h.protocol != 0 }
