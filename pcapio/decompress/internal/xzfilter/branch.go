package xzfilter

import (
	"encoding/binary"
	"math/bits"
)

// branchFilter returns a filter for machine code. The encoder made the targets of calls
// absolute, so each subtracts the address from them.
func branchFilter(id uint64) (f Filter, known bool) {
	switch id {
	case 4:
		f = Filter{restore: new(x86).restore, unitBytes: 5}
	case 5:
		f = Filter{restore: restorePowerPC, unitBytes: 4}
	case 6:
		f = Filter{restore: restoreItanium, unitBytes: 16}
	case 7:
		f = Filter{restore: restoreARM, unitBytes: 4}
	case 8:
		f = Filter{restore: restoreThumb, unitBytes: 4}
	case 9:
		f = Filter{restore: restoreSPARC, unitBytes: 4}
	}
	return f, f.restore != nil
}

var little, big = binary.LittleEndian, binary.BigEndian

// x86 has a bit for each of the last bytes that looked like a call or a jump but was left.
type x86 struct{ left uint8 }

func (x *x86) restore(code []byte, address uint32) int {
	isNear := func(highest byte) bool { return highest == 0 || highest == 0xff }
	left := x.left & 7
	x.left = left << 1
	if code[0]&0xfe != 0xe8 {
		return 1
	}
	back := bits.Len8(left)
	if !isNear(code[4]) || left != 0 && (bits.OnesCount8(left) > 1 || isNear(code[4-back])) {
		x.left |= 1
		return 1
	}
	target := little.Uint32(code[1:]) - (address + 5)
	// The encoder kept the earlier opcode from gaining a near target.
	if left != 0 && isNear(byte(target>>(24-8*back))) {
		target = target ^ (1<<(32-8*back) - 1) - (address + 5)
	}
	little.PutUint32(code[1:], uint32(int32(target<<7)>>7))
	x.left = 0
	return 5
}

func restorePowerPC(code []byte, address uint32) int {
	const call, targetMask = 0x48000001, 0x03fffffc
	if word := big.Uint32(code); word&^targetMask == call {
		big.PutUint32(code, call|(word&targetMask-address)&targetMask)
	}
	return 4
}

func restoreARM(code []byte, address uint32) int {
	const call, targetMask = 0xeb000000, 0x00ffffff
	if word := little.Uint32(code); word&^targetMask == call {
		little.PutUint32(code, call|(word<<2-address-8)>>2&targetMask)
	}
	return 4
}

func restoreThumb(code []byte, address uint32) int {
	const first, second, halfMask = 0xf000, 0xf800, 0x7ff
	high, low := uint32(little.Uint16(code)), uint32(little.Uint16(code[2:]))
	if high&^halfMask != first || low&^halfMask != second {
		return 2
	}
	target := (high<<12 | low&halfMask<<1 - address - 4) >> 1
	little.PutUint16(code, uint16(first|target>>11&halfMask))
	little.PutUint16(code[2:], uint16(second|target&halfMask))
	return 4
}

func restoreSPARC(code []byte, address uint32) int {
	const call = 0x40000000
	if word := big.Uint32(code); word>>22 == 0x100 || word>>22 == 0x1ff {
		target := int32(word<<2-address) << 7 >> 9
		big.PutUint32(code, call|uint32(target)&(call-1))
	}
	return 4
}

// itaniumBranches says which of a bundle's three slots may branch, by its template.
var itaniumBranches = [16]uint8{8: 4, 9: 6, 11: 7, 12: 4, 14: 4}

func restoreItanium(bundle []byte, address uint32) int {
	const lowMask, sign = 0xfffff, 1 << 20
	for slot := range 3 {
		start := 5 + 41*slot
		at := min(start/8, 8)
		shift, word := start-8*at, little.Uint64(bundle[at:])
		code := word >> shift
		if itaniumBranches[bundle[0]>>1&15]>>slot&1 == 0 || code>>37&15 != 5 || code>>9&7 != 0 {
			continue
		}
		target := uint64((uint32(code>>13&lowMask|code>>16&sign)<<4 - address) >> 4)
		word &^= (lowMask<<13 | sign<<16) << shift
		little.PutUint64(bundle[at:], word|(target&lowMask<<13|target&sign<<16)<<shift)
	}
	return 16
}
