//go:build !purego

package squeeze

import (
	"bytes"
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
