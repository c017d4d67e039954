package session

import (
	"math/bits"
	"math/rand/v2"
	"unsafe"

	"github.com/capsplit/capsplit/pcapio/dissect"
)

// A Key identifies a bucket. It has no padding and no pointers, and is always
// compared in full. The group that made a key turns it into a name.
type Key struct {
	_ [0]uint64 // aligns it for words
	// Flow is the conversation. A group that has none keeps its address or
	// number in Flow.Src.
	Flow dissect.Flow
	// VLAN, VNI and Interface keep equal addresses on different networks apart.
	// They are 0 unless the group was asked to use them.
	VLAN           [2]uint16
	VNI, Interface uint32
	// Generation counts the earlier sessions that had the same key.
	Generation uint32
}

// keyWords is the memory of a Key.
type keyWords [7]uint64

// This fails to compile if the two differ in size.
var _ [unsafe.Sizeof(Key{})]byte = [unsafe.Sizeof(keyWords{})]byte{}

func (k *Key) words() *keyWords { return (*keyWords)(unsafe.Pointer(k)) }

// Equal is ==, without the call into the runtime.
func (k *Key) Equal(other *Key) bool {
	a, b := k.words(), other.words()
	return (a[0]^b[0])|(a[1]^b[1])|(a[2]^b[2])|(a[3]^b[3])|(a[4]^b[4])|(a[5]^b[5])|(a[6]^b[6]) == 0
}

// hashSeeds differ from run to run, so that traffic cannot be crafted to collide.
var hashSeeds = func() (seeds [8]uint64) {
	for i := range seeds {
		seeds[i] = rand.Uint64()
	}
	return seeds
}()

// goldenRatio is the multiplier of Fibonacci hashing.
const goldenRatio = 0x9e3779b97f4a7c15

// Hash returns a hash that is valid in this process only. It is a few seeded
// multiplications, since a key has a fixed size and needs no loop.
func (k *Key) Hash() uint32 {
	if short := k.Shorten(); !short.IsLong() {
		return short.Hash()
	}
	w, s := k.words(), &hashSeeds
	left := mix(w[0]^s[0], w[1]^s[1]) ^ mix(w[2]^s[2], w[3]^s[3])
	right := mix(w[4]^s[4], w[5]^s[5]) ^ mix(w[6]^s[6], s[7])
	return uint32(mix(left^right, goldenRatio))
}

// Hash returns the hash of the Key that s stands for, which must not be long.
func (s ShortKey) Hash() uint32 {
	return uint32(mix(mix(s.addresses^hashSeeds[0], s.rest^hashSeeds[1]), goldenRatio))
}

// mix multiplies two words, and combines the halves of the product.
func mix(a, b uint64) uint64 {
	high, low := bits.Mul64(a, b)
	return high ^ low
}
