package workload

import (
	"bytes"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/klauspost/compress/zstd"
)

func TestSkippableFramesAreNotCounted(t *testing.T) {
	encoder, err := zstd.NewWriter(nil)
	if err != nil {
		t.Fatal(err)
	}
	text, zeros := encoder.EncodeAll(bytes.Repeat([]byte("packets "), 50_000), nil), encoder.EncodeAll(make([]byte, 300_000), nil)
	skippable := []byte{0x50, 0x2a, 0x4d, 0x18, 3, 0, 0, 0, 1, 2, 3}
	path := filepath.Join(t.TempDir(), "a.zst")
	if err := os.WriteFile(path, slices.Concat(skippable, text, skippable, zeros), 0o600); err != nil {
		t.Fatal(err)
	}
	if got, err := FrameBytes(path); err != nil || got != int64(len(text)+len(zeros)) {
		t.Errorf("got %d, %v; want %d", got, err, len(text)+len(zeros))
	}
}
