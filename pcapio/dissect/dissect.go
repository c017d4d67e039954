// Package dissect finds the addresses, ports and payload of a captured frame.
// It is a thin layer over an internal package, and gains no new names.
//
// Deprecated: use package github.com/capsplit/capsplit. Programs that use this one keep working.
package dissect

import (
	"github.com/capsplit/capsplit/internal/dissect"
)

// A CommunityID is the digest by which Zeek, Suricata and Wireshark know a
// session: version 1, with the default seed of 0.
type CommunityID = dissect.CommunityID

// A Datagram identifies the fragments that belong together. It has no padding
// and no pointers.
type Datagram = dissect.Datagram

// A Piece is the part of a datagram that one fragment holds.
type Piece = dissect.Piece

// Ends is a part of a frame: its two IPv4 addresses, followed by its two ports.
type Ends = dissect.Ends

// An Addr is an IP address in network order. An IPv4 address fills the first
// four bytes and the rest are zero.
type Addr = dissect.Addr

// A Flow is one direction of a conversation. It has no padding and no
// pointers, so that it can be hashed and compared as plain memory.
type Flow = dissect.Flow

// PortKind says what a flow's port fields hold. It is as wide as it is to
// leave no padding in Flow.
type PortKind = dissect.PortKind

// Layers is what the dissector found in one frame. Offsets count from the
// start of the frame.
type Layers = dissect.Layers

// Fragment is a set of flags; it is 0 for a whole datagram.
type Fragment = dissect.Fragment

// Stop is the reason that dissection ended short of a transport header.
type Stop = dissect.Stop

// Tunnel says how far into tunnels the dissector looks.
type Tunnel = dissect.Tunnel

// A Link describes what comes before a frame's outermost network header.
type Link = dissect.Link

// Fields is a set of the kinds of field that Mask zeroes.
type Fields uint8

// The kinds of port.
const (
	NoPorts    = dissect.NoPorts
	RealPorts  = dissect.RealPorts
	PairedICMP = dissect.PairedICMP
	OneWayICMP = dissect.OneWayICMP
)

// IP protocol numbers.
const (
	ICMP   = dissect.ICMP
	TCP    = dissect.TCP
	UDP    = dissect.UDP
	ICMPv6 = dissect.ICMPv6
	SCTP   = dissect.SCTP
)

// Both flags are set when the first fragment of a tunnel holds a later
// fragment of the datagram inside.
const (
	FirstFragment = dissect.FirstFragment
	LaterFragment = dissect.LaterFragment
)

// The reasons to stop.
const (
	Complete    = dissect.Complete
	UnknownLink = dissect.UnknownLink
	NotIP       = dissect.NotIP
	Malformed   = dissect.Malformed
	TooDeep     = dissect.TooDeep
)

// The depths.
const (
	TunnelDefault = dissect.TunnelDefault
	TunnelInner   = dissect.TunnelInner
	TunnelOuter   = dissect.TunnelOuter
)

// The kinds of field.
const (
	MaskMAC  = Fields(dissect.MaskMAC)
	MaskIP   = Fields(dissect.MaskIP)
	MaskPort = Fields(dissect.MaskPort)
)

// ParseCommunityID reads an identifier in base64 or in hexadecimal. It also
// takes the escaped slashes of a JSON log.
func ParseCommunityID(text string) (CommunityID, error) {
	return dissect.ParseCommunityID(text)
}

// Dissect describes frame, overwriting all of out.
func Dissect(linkType uint16, frame []byte, tunnel Tunnel, out *Layers) {
	dissect.Dissect(linkType, frame, tunnel, out)
}

// AppendPieces appends a Piece for each fragmented IP header that Dissect
// passes in frame, outermost first. An atomic fragment is a whole datagram.
func AppendPieces(dst []Piece, linkType uint16, frame []byte, tunnel Tunnel) []Piece {
	return dissect.AppendPieces(dst, linkType, frame, tunnel)
}

// Glance returns the ends of the commonest frame of all, unfragmented TCP or UDP
// in IPv4 without options on Ethernet, without filling in a Layers. It
// returns nil for any other. Unless the depth is TunnelInner, Dissect would find
// no other address or port in the frame, though it may find the frame malformed.
func Glance(linkType uint16, frame []byte) *Ends {
	return dissect.Glance(linkType, frame)
}

// MACs returns the addresses of the frame's own link header, never those inside
// a tunnel. The count is 2 for Ethernet, FDDI and 802.11 management and data
// frames, 1 if only src is known, as in a Linux cooked capture, and otherwise 0.
func MACs(linkType uint16, frame []byte) (src, dst [6]byte, count int) {
	return dissect.MACs(linkType, frame)
}

// BSSID returns the network that an 802.11 frame belongs to. Frames between two
// access points name none, and nor do most control frames.
func BSSID(linkType uint16, frame []byte) ([6]byte, bool) {
	return dissect.BSSID(linkType, frame)
}

// Mask zeroes fields in every header of frame: at any depth, in all tunnels, in
// packets that ICMP quotes, and in headers that are cut short. It leaves what
// applications send as it is.
//
// It also zeroes each checksum that covers a masked field, because the sum of
// that field could be worked out from it.
//
// A tunnel over UDP is known by its port, so dissect a frame before masking it.
func Mask(linkType uint16, frame []byte, fields Fields) {
	dissect.Mask(linkType, frame, dissect.Fields(fields&(MaskMAC|MaskIP|MaskPort)))
}

// ProtocolName returns the name that bucket names and reports use for an IP
// protocol: TCP, UDP, SCTP, ICMP, ICMPv6, or else IP and the number, as in IP47.
func ProtocolName(protocol uint8) string {
	return dissect.ProtocolName(protocol)
}

// ProtocolNumber returns the IP protocol that has a name, in any letter case. It
// knows those of ProtocolName and the common ones, such as gre and ospf.
func ProtocolNumber(name string) (uint8, bool) {
	return dissect.ProtocolNumber(name)
}
