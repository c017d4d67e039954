package backend

import (
	"bytes"
	"slices"
	"testing"

	"github.com/klauspost/compress/zstd"
)

func TestAPieceThatLeansOnTheStartOfItsFrameIsStoredRaw(t *testing.T) {
	c := &zstdCodec{}
	// One literal, and a match of 3 bytes at the first repeat offset, which starts as 1.
	leaning := appendZstdBlock(c.opening(), zstdCompressedBlock, 8, []byte("\x08x\x01\x54\x01\x00\x00\x01"))
	leaning[len(c.opening())] |= zstdLastBlock
	decoder, _ := zstd.NewReader(nil)
	defer decoder.Close()
	if got, err := decoder.DecodeAll(leaning, nil); string(got) != "xxxx" {
		t.Fatalf("the frame alone holds %q: %v", got, err)
	}

	text := bytes.Repeat([]byte("some text that repeats "), 9000)
	file, err := c.appendPiece(c.opening(), text, true)
	if err == nil {
		file, err = c.appendPiece(file, text, false)
	}
	if err != nil || len(file) > len(text)/10 {
		t.Errorf("the library's pieces take %d bytes: %v", len(file), err)
	}
	file = append(c.appendBlocks(file, leaning, []byte("xxxx"), false), c.ending()...)
	if got, err := decoder.DecodeAll(file, nil); err != nil || !bytes.Equal(got, slices.Concat(text, text, []byte("xxxx"))) {
		t.Errorf("the joined pieces give other bytes: %v", err)
	}
}
