//go:build !purego

package zstdenc

import (
	"bytes"
	"slices"
	"testing"
)

func TestAssemblyGivesThePortableBytes(t *testing.T) {
	if !hasBMI2() {
		t.Skip("this processor runs only the portable loops")
	}
	defer func(ask func() bool) { hasBMI2 = ask }(hasBMI2)
	var encoder Encoder
	for seed := range uint64(80) {
		src, records := conversation(seed)
		hasBMI2 = func() bool { return true }
		want := compress(&encoder, src, records, mode(seed%2))
		hasBMI2 = func() bool { return false }
		if !bytes.Equal(compress(&encoder, src, records, mode(seed%2)), want) {
			t.Fatalf("seed %d: the frames differ", seed)
		}
	}
}

func TestAssemblyCodesShortAndLongValuesAlike(t *testing.T) {
	if !hasBMI2() {
		t.Skip("this processor runs only the portable loops")
	}
	values := []uint32{0, 15, 16, 48, 49, 63, 64, 127, 128, shortValues - 1, shortValues, 2*shortValues - 1, 1 << 15, BlockBytes - 1}
	src, room := make([]byte, 2*BlockBytes+Slack), make([]byte, BlockBytes+Slack)
	for _, literals := range values {
		for _, length := range values {
			for _, offset := range []uint32{repeatOffset, maxDistance} {
				var native, portable codeTables
				got := []sequence{{literals: literals, length: length + leastMatch, offset: offset}}
				want := slices.Clone(got)
				native.gather(room, src, got)
				portable.gatherPortably(room, src, want)
				if got[0] != want[0] || native != portable {
					t.Fatalf("%d literals, length %d, offset %d: got %+v, want %+v", literals, length, offset, got, want)
				}
			}
		}
	}
}
