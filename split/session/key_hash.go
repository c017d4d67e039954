package session

import (
	"math/bits"
	"math/rand/v2"
	"unsafe"
)

// keyWords is a Key as plain memory.
type keyWords [7]uint64

// This fails to compile if the two differ in size.
var _ [unsafe.Sizeof(Key{})]byte = [unsafe.Sizeof(keyWords{})]byte{}

// secrets differ from run to run, so that traffic cannot be made to collide.
var secrets = func() (words [8]uint64) {
	for i := range words {
		words[i] = rand.Uint64()
	}
	return words
}()

// Hash returns a hash that is valid in this process only. It is a few keyed
// multiplications, since a key has a fixed size and needs no loop or tail.
func (k *Key) Hash() uint32 {
	if short := k.Shorten(); !short.IsLong() {
		return short.Hash()
	}
	w, s := (*keyWords)(unsafe.Pointer(k)), &secrets
	left := fold(w[0]^s[0], w[1]^s[1]) ^ fold(w[2]^s[2], w[3]^s[3])
	right := fold(w[4]^s[4], w[5]^s[5]) ^ fold(w[6]^s[6], s[7])
	return uint32(fold(left^right, golden))
}

// Hash returns the hash of the Key, which must not be long.
func (s ShortKey) Hash() uint32 {
	return uint32(fold(fold(s.addresses^secrets[0], s.rest^secrets[1]), golden))
}

const golden = 0x9e3779b97f4a7c15

// Equal is ==, without the call into the runtime.
func (k *Key) Equal(other *Key) bool {
	a, b := (*keyWords)(unsafe.Pointer(k)), (*keyWords)(unsafe.Pointer(other))
	return (a[0]^b[0])|(a[1]^b[1])|(a[2]^b[2])|(a[3]^b[3])|(a[4]^b[4])|(a[5]^b[5])|(a[6]^b[6]) == 0
}

func fold(a, b uint64) uint64 {
	high, low := bits.Mul64(a, b)
	return high ^ low
}
