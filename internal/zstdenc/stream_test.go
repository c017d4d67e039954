package zstdenc

import (
	"bytes"
	"os/exec"
	"testing"

	"github.com/klauspost/compress/zstd"

	"github.com/capsplit/capsplit/internal/testcap"
)

func TestPiecesCanFollowAnyOthers(t *testing.T) {
	var used PieceEncoder
	stream, want := []byte(StreamHeader), []byte(nil)
	add := func(src []byte, records []Record) {
		start := len(stream)
		stream, want = used.AppendPiece(stream, src, records), append(want, src...)
		if !bytes.Equal(stream[start:], new(PieceEncoder).AppendPiece(nil, src, records)) {
			t.Fatalf("the piece at %d differs from that of a fresh encoder", start)
		}
	}
	for seed := range uint64(80) {
		add(conversation(seed))
		// These match at the three distances that a frame's repeat offsets start with.
		for _, period := range []string{"a", "abcd", "abcdefgh"} {
			add(bytes.Repeat([]byte(period), 50), []Record{{Size: uint32(50 * len(period))}})
		}
	}
	// The end of this piece repeats its start, which is beyond the window by then.
	far := append(append(bytes.Clone(want[:1000]), make([]byte, 3*streamWindow/2)...), want[:1000]...)
	add(far, []Record{{Size: 1000, Headers: 60}, {Size: uint32(len(far) - 2000)}, {Size: 1000, Headers: 60}})
	stream = append(stream, StreamEnd...)

	decoder, _ := zstd.NewReader(nil)
	defer decoder.Close()
	if got, err := decoder.DecodeAll(stream, nil); err != nil || !bytes.Equal(got, want) {
		t.Fatalf("%d bytes became %d, error %v", len(want), len(got), err)
	}
	stock := exec.Command(testcap.Tool(t, "zstd"), "-d")
	stock.Stdin = bytes.NewReader(stream)
	if got, err := stock.Output(); err != nil || !bytes.Equal(got, want) {
		t.Fatalf("zstd gave %d bytes of %d, error %v", len(got), len(want), err)
	}
}
