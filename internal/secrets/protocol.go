package secrets

import (
	"bytes"

	"github.com/capsplit/capsplit/internal/dissect"
)

// A Type says what a decryption secrets block holds.
type Type uint32

// The types. Frozen: they are pcapng's.
const (
	TLS              Type = 0x544c534b
	SSH              Type = 0x5353484b
	wireGuardKeyLog  Type = 0x57474b4c
	zigBeeNetworkKey Type = 0x5a4e574b
	zigBeeLinkKey    Type = 0x5a415053
	opcUAKeyLog      Type = 0x55414b4c
	espAssociations  Type = 0x45535053
)

// HasTokens reports whether such secrets are lines for a Log.
func (t Type) HasTokens() bool { return t == TLS || t == SSH }

// A Protocol is one whose secrets are not told apart by session.
type Protocol uint8

// The protocols, and their number.
const (
	NoProtocol Protocol = iota
	WireGuard
	ZigBee
	OPCUA
	ESP
	Protocols
)

func (p Protocol) String() string {
	return [Protocols]string{"", "WireGuard", "ZigBee", "OPC UA", "ESP"}[p]
}

// Protocol returns NoProtocol for a type that has tokens or is unknown.
func (t Type) Protocol() Protocol {
	switch t {
	case wireGuardKeyLog:
		return WireGuard
	case zigBeeNetworkKey, zigBeeLinkKey:
		return ZigBee
	case opcUAKeyLog:
		return OPCUA
	case espAssociations:
		return ESP
	}
	return NoProtocol
}

// ProtocolOf recognises the packet that opens a conversation.
func ProtocolOf(linkType uint16, flow *dissect.Flow, payload []byte) Protocol {
	const (
		link802154, link802154Linux, link802154PHY, link802154NoFCS, link802154TAP = 195, 191, 215, 230, 283
		zigBeeOverUDP                                                              = 17754
		wireGuardInitiation                                                        = 148
		espProtocol, espOverUDP                                                    = 50, 4500
	)
	switch linkType {
	case link802154, link802154Linux, link802154PHY, link802154NoFCS, link802154TAP:
		return ZigBee
	}
	switch head := payload[:min(len(payload), 4)]; {
	case flow.Protocol == espProtocol, flow.Protocol == dissect.UDP && (flow.SrcPort == espOverUDP || flow.DstPort == espOverUDP):
		return ESP
	case string(head) == "\x01\x00\x00\x00" && len(payload) == wireGuardInitiation:
		return WireGuard
	case string(head) == "HELF", string(head) == "OPNF", string(head) == "MSGF":
		return OPCUA
	case flow.DstPort == zigBeeOverUDP && bytes.HasPrefix(head, []byte("EX")):
		return ZigBee
	}
	return NoProtocol
}
