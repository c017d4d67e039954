package dissect

import (
	"crypto/aes"
	"encoding/binary"
)

// This file maps addresses to others by a secret key, one to one.
//
// IP addresses are mapped by Crypto-PAn (Xu, Fan, Ammar and Moon, 2002). Bit n
// of an address is flipped or not by the encryption of the n bits before it, so
// two addresses that share a prefix have pseudonyms that share one as long. It
// follows that the start of an address, cut short, maps to the start of its
// pseudonym.
//
// Hardware addresses are mapped in the same way with another pad, except that
// they keep the bit that marks a group, and that all zeros and all ones stay.

type aesBlock = [aes.BlockSize]byte

// A Pseudonyms computes the pseudonyms of one key. It caches recent ones, since each bit
// costs an encryption. It takes about 1 MiB, and is not safe for concurrent use.
type Pseudonyms struct {
	keyMaterial
	// These are fields so that the cipher's interface does not make them escape.
	inputs, outputs [8]aesBlock

	ipv4 [1 << 16]struct{ address, pseudonym uint32 }
	macs [1 << 12]macSlot
	// prefixes serves IPv6, and the networks of new IPv4 addresses.
	prefixes [1 << 13]prefix
}

type macSlot struct{ address, pseudonym uint64 }

type prefix struct {
	address, pseudonym aesBlock
	size               int
}

// NewPseudonyms returns a Pseudonyms with an empty cache.
func (k *PseudonymKey) NewPseudonyms() *Pseudonyms { return &Pseudonyms{keyMaterial: k.material()} }

const hashMultiplier = 0x9e3779b97f4a7c15 // spreads a number over the top bits of a product

// IP replaces an IPv4 or IPv6 address, or as much of its start as there is.
func (m *Pseudonyms) IP(address []byte) {
	if len(address) == 4 {
		binary.BigEndian.PutUint32(address, m.IPv4(binary.BigEndian.Uint32(address)))
	} else if len(address) > 0 {
		copy(address, m.ofPrefix(address)[:])
	}
}

// ipv4Slot keeps the hosts of a network side by side, in few lines of the
// processor's cache.
func ipv4Slot(address uint32) uint16 {
	return uint16(uint64(address>>8)*hashMultiplier>>48) + uint16(address&0xff)
}

// IPv4 returns the pseudonym of an IPv4 address.
func (m *Pseudonyms) IPv4(address uint32) uint32 {
	if slot := &m.ipv4[ipv4Slot(address)]; slot.address == address && address != 0 {
		return slot.pseudonym
	}
	return m.newIPv4(address)
}

func (m *Pseudonyms) newIPv4(address uint32) uint32 {
	var b [4]byte
	binary.BigEndian.PutUint32(b[:], address)
	slot := &m.ipv4[ipv4Slot(address)]
	slot.address = address
	slot.pseudonym = binary.BigEndian.Uint32(m.ofPrefix(b[:3])[:])&^0xff | uint32(b[3]^m.flips(&m.ipPad, b[:]))
	return slot.pseudonym
}

// ofPrefix returns the pseudonym of 1 to 16 bytes, which is valid until the next call.
func (m *Pseudonyms) ofPrefix(start []byte) *aesBlock {
	var address, pseudonym aesBlock
	size := copy(address[:], start)
	hash := (binary.LittleEndian.Uint64(address[:])*hashMultiplier ^ binary.LittleEndian.Uint64(address[8:]) + uint64(size)) * hashMultiplier
	slot := &m.prefixes[hash>>51]
	if slot.size == size && slot.address == address {
		return &slot.pseudonym
	}
	// Networks mostly end at these sizes, so their pseudonyms are worth keeping.
	known := [...]int{0, 0, 0, 2, 3, 4, 4, 4, 4, 8, 8, 8, 8, 8, 8, 14, 14}[size]
	if known > 0 {
		pseudonym = *m.ofPrefix(address[:known])
	}
	for i := known; i < size; i++ {
		pseudonym[i] = address[i] ^ m.flips(&m.ipPad, address[:i+1])
	}
	*slot = prefix{address, pseudonym, size}
	return &slot.pseudonym
}

// flips returns the bits to flip in the last of 1 to 16 bytes.
func (m *Pseudonyms) flips(pad *aesBlock, start []byte) (flips byte) {
	last := len(start) - 1
	input := *pad
	copy(input[:], start)
	for bit := range m.inputs {
		padding := byte(0xff) >> bit
		m.inputs[bit] = input
		m.inputs[bit][last] = start[last]&^padding | pad[last]&padding
	}
	// In a loop of their own, the processor overlaps the encryptions.
	for bit := range m.inputs {
		m.cipher.Encrypt(m.outputs[bit][:], m.inputs[bit][:])
	}
	for bit := range m.outputs {
		flips |= m.outputs[bit][0] & 0x80 >> bit
	}
	return flips
}

const macSize = 6

// MAC replaces a hardware address. Of one that is longer than 16 bytes, as
// InfiniBand's are, the last 16 and the rest are mapped apart.
func (m *Pseudonyms) MAC(address []byte) {
	for len(address) > len(aesBlock{}) {
		last := len(address) - len(aesBlock{})
		m.newMAC(address[last:])
		address = address[:last]
	}
	if len(address) != macSize {
		m.newMAC(address)
		return
	}
	var number [8]byte
	copy(number[:], address)
	binary.LittleEndian.PutUint64(number[:], m.macOf(binary.LittleEndian.Uint64(number[:])))
	copy(address, number[:])
}

// macPair replaces the two addresses that begin an Ethernet frame.
func (m *Pseudonyms) macPair(pair *[2 * macSize]byte) {
	first := m.macOf(binary.LittleEndian.Uint64(pair[:]) << 16 >> 16)
	second := m.macOf(binary.LittleEndian.Uint64(pair[4:]) >> 16)
	binary.LittleEndian.PutUint64(pair[:], first|second<<48)
	binary.LittleEndian.PutUint32(pair[8:], uint32(second>>16))
}

// macOf maps six bytes, read as a little-endian number. An empty cache slot maps zero to
// zero, which is correct.
func (m *Pseudonyms) macOf(address uint64) uint64 {
	slot := &m.macs[address*hashMultiplier>>52]
	if slot.address != address {
		m.learnMAC(slot, address)
	}
	return slot.pseudonym
}

func (m *Pseudonyms) learnMAC(slot *macSlot, address uint64) {
	var b [8]byte
	binary.LittleEndian.PutUint64(b[:], address)
	m.newMAC(b[:macSize])
	*slot = macSlot{address, binary.LittleEndian.Uint64(b[:])}
}

func (m *Pseudonyms) newMAC(address []byte) {
	const group = 0x01
	if isFixed(address) {
		return
	}
	// Mapping again what falls on a fixed address keeps the whole one to one.
	for again := true; again; again = isFixed(address) {
		for i := len(address) - 1; i > 0; i-- {
			address[i] ^= m.flips(&m.macPad, address[:i+1])
		}
		address[0] ^= m.flips(&m.macPad, address[:1]) &^ group
	}
}

// isFixed reports whether a hardware address is none, or the broadcast address.
func isFixed(address []byte) bool {
	and, or := byte(0xff), byte(0)
	for _, b := range address {
		and, or = and&b, or|b
	}
	return and == 0xff || or == 0
}
