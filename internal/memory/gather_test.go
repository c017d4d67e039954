package memory

import (
	"bytes"
	"math/rand/v2"
	"testing"

	"pgregory.net/rapid"

	"github.com/capsplit/capsplit/internal/testcap"
)

func TestAppendJoinsPiecesAndTouchesNothingBehindThem(t *testing.T) {
	noise := make([]byte, 4*firstBytes)
	_, _ = rand.NewChaCha8([32]byte{}).Read(noise)
	testcap.CheckProperty(t, func(t *rapid.T) {
		pieces := [][]byte{}
		for i, size := range rapid.SliceOfN(rapid.OneOf(rapid.IntRange(0, 200), rapid.IntRange(0, 2*firstBytes)), 0, 4*ahead).Draw(t, "sizes") {
			pieces = append(pieces, noise[i:][:size])
		}
		want := append([]byte("head"), bytes.Join(pieces, nil)...)
		room := append([]byte("head"), make([]byte, len(want)+64)...)
		if got := Gather(room[:4], pieces); !bytes.Equal(got, want) || len(bytes.Trim(room[len(want):], "\x00")) > 0 {
			t.Fatalf("got %x, want %x", room, want)
		}
		if got := Gather(nil, pieces); !bytes.Equal(got, want[4:]) {
			t.Fatalf("without room, got %x, want %x", got, want[4:])
		}
	})
}
