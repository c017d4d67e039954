package session

import (
	"encoding/binary"
	"math"
	"math/bits"

	"github.com/capsplit/capsplit/pcapio/dissect"
)

// A ShortKey holds the commonest kind of key, an IPv4 flow, in 16 bytes instead of 56:
//
//	addresses   source (32) │ destination (32)
//	rest        ports (32) │ protocol (8) │ kind of port (2) │ generation (21) │ 0
//
// Any other key is long. Its owner keeps it in a list, and the ShortKey holds its position there.
type ShortKey struct{ addresses, rest uint64 }

const (
	isLong             = 1 << 63
	maxShortGeneration = 1<<21 - 1
)

// Shorten returns a key's short form, or else one that IsLong and has position 0.
func (k *Key) Shorten() ShortKey {
	le, f := binary.LittleEndian, &k.Flow
	src, dst := le.Uint64(f.Src[:]), le.Uint64(f.Dst[:])
	// excess has a bit set for anything that the short form has no room for.
	excess := (src|dst)>>32 | le.Uint64(f.Src[8:]) | le.Uint64(f.Dst[8:]) | uint64(f.Version^4) | uint64(f.Ports>>2) |
		uint64(k.VLAN[0]|k.VLAN[1]) | uint64(k.VNI|k.Interface|k.Generation&^maxShortGeneration)
	if excess != 0 {
		return ShortKey{rest: isLong}
	}
	return ShortKey{
		src | dst<<32,
		uint64(f.SrcPort) | uint64(f.DstPort)<<16 | uint64(f.Protocol)<<32 | uint64(f.Ports)<<40 | uint64(k.Generation)<<42,
	}
}

// ShortKeyOf returns the key of the TCP or UDP flow between two ends. bothWays is a
// mask: 0 gives the key of that direction, and all ones the key of its session.
func ShortKeyOf(ends *dissect.Ends, protocol uint8, bothWays uint64) ShortKey {
	key, _ := packEnds(binary.BigEndian.Uint64(ends[:8]), uint64(binary.BigEndian.Uint32(ends[8:])), bothWays)
	key.rest |= uint64(protocol)<<32 | uint64(dissect.RealPorts)<<40
	return key
}

// shortSessionOf returns the key of a flow's session, and whether the flow is
// Reversed. The flow must be IPv4 with real ports.
func shortSessionOf(f *dissect.Flow) (key ShortKey, reversed bool) {
	addresses := uint64(binary.BigEndian.Uint32(f.Src[:]))<<32 | uint64(binary.BigEndian.Uint32(f.Dst[:]))
	key, swap := packEnds(addresses, uint64(f.SrcPort)<<16|uint64(f.DstPort), math.MaxUint64)
	key.rest |= uint64(f.Protocol)<<32 | uint64(dissect.RealPorts)<<40
	return key, swap != 0
}

// packEnds makes a key of two addresses and two ports, each pair with the source in its
// higher half. If bothWays is all ones, it puts the lower end first, and swap is all ones
// if that exchanged them. It does not branch, since a packet's direction cannot be predicted.
func packEnds(addresses, ports, bothWays uint64) (key ShortKey, swap uint64) {
	src, dst := addresses>>32<<16|ports>>16, addresses<<32>>16|ports&0xffff
	swap = uint64(int64(dst-src)>>63) & bothWays
	change := (src ^ dst) & swap
	src, dst = src^change, dst^change
	return ShortKey{bits.ReverseBytes64(src>>16<<32 | dst>>16), src&0xffff | dst&0xffff<<16}, swap
}

// Key undoes Shorten, for a key that is not long.
func (s ShortKey) Key() (key Key) {
	f := &key.Flow
	binary.LittleEndian.PutUint32(f.Src[:], uint32(s.addresses))
	binary.LittleEndian.PutUint32(f.Dst[:], uint32(s.addresses>>32))
	f.SrcPort, f.DstPort = uint16(s.rest), uint16(s.rest>>16)
	f.Version = 4
	f.Protocol = uint8(s.rest >> 32)
	f.Ports = dissect.PortKind(s.rest >> 40 & 3)
	key.Generation = uint32(s.rest >> 42)
	return key
}

// LongKeyAt stands for the long key at a position in its owner's list.
func LongKeyAt(position int) ShortKey { return ShortKey{uint64(position), isLong} }

// IsLong reports whether the key has no short form.
func (s ShortKey) IsLong() bool { return s.rest == isLong }

// Position returns where a long key is in its owner's list.
func (s ShortKey) Position() int { return int(s.addresses) }
