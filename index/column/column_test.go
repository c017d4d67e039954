package column

import (
	"math"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/capsplit/capsplit/internal/testcap"
)

func TestAnyValuesComeBackAsAnyKind(t *testing.T) {
	var encoder Encoder
	var decoder Decoder
	testcap.CheckProperty(t, func(t *rapid.T) {
		value := rapid.SampledFrom([]*rapid.Generator[uint64]{
			rapid.Uint64(),
			rapid.Uint64Max(3),
			rapid.Uint64Max(1 << rapid.IntRange(0, 63).Draw(t, "bits")),
			rapid.SampledFrom([]uint64{0, 0, 0, 0, 0, 1 << 63, math.MaxUint64}),
			rapid.Map(rapid.Uint64Max(999_999), func(v uint64) uint64 { return v * 1000 }),
		}).Draw(t, "values")
		want := rapid.SliceOfN(value, 1, 300).Draw(t, "column")
		for kind := Plain; kind <= Nanos; kind++ {
			stored := encoder.Append(nil, kind, want)
			got := make([]uint64, len(want))
			rest, err := decoder.Decode(got, append(stored, "next"...))
			if err != nil || string(rest) != "next" || !slices.Equal(got, want) {
				t.Fatalf("kind %d: got %v, rest %q, error %v", kind, got, rest, err)
			}
			if _, err := decoder.Decode(got, stored[:len(stored)-1]); err == nil {
				t.Fatalf("kind %d: a cut column was accepted", kind)
			}
		}
	})
}

func TestStoredForm(t *testing.T) {
	for _, c := range []struct {
		kind   Kind
		values []uint64
		want   []byte
	}{
		{Plain, []uint64{7, 7, 7}, []byte{0, 1, 7, 64}},
		{Plain, []uint64{0, 0, 0, 9}, []byte{0, 1, 0, 0, 0b1_0000_111, 0b001}},
		{Delta, []uint64{5, 6, 4}, []byte{1, 5, 66, 0b11_10_00}},
		{Delta, []uint64{5, 7, 10}, []byte{2, 2, 3, 65, 0b100}},
		{Nanos, []uint64{2000, 3000}, []byte{0, 0xe8, 0x07, 2, 65, 0b10}},
		{Dictionary, []uint64{9, 90, 90, 9}, []byte{3, 2, 2, 81, 0xb8, 0xff, 0xff, 0xff, 0xff, 0xff, 0xff, 0xff, 0xff, 1, 64, 0, 1, 0, 65, 0b0110}},
	} {
		if got := new(Encoder).Append(nil, c.kind, c.values); !slices.Equal(got, c.want) {
			t.Errorf("%v as kind %d is %08b, want %08b", c.values, c.kind, got, c.want)
		}
	}
}
