package zstdenc

import (
	"bytes"
	"os/exec"
	"strings"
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

type editableBytes []byte

func (b editableBytes) ReadAt(p []byte, at int64) (int, error) {
	return bytes.NewReader(b).ReadAt(p, at)
}
func (b editableBytes) WriteAt(p []byte, at int64) (int, error) { return copy(b[at:], p), nil }

func streamOf(content string) string {
	blocks := new(PieceEncoder).AppendPiece(nil, []byte(content), []Record{{Size: uint32(len(content))}})
	return StreamHeader + string(blocks) + StreamEnd
}

func TestOnlyStreamsAreJoined(t *testing.T) {
	sized := string(AppendRaw(nil, func(dst []byte) []byte { return append(dst, "text"...) }))
	for name, c := range map[string]struct {
		earlier string
		joined  bool
	}{
		"a stream":                       {streamOf(strings.Repeat("text", BlockBytes)), true},
		"an empty stream":                {StreamHeader + StreamEnd, true},
		"a run of one byte":              {StreamHeader + "\x22\x00\x00x" + StreamEnd, true},
		"another kind of frame":          {sized, false},
		"two frames":                     {streamOf("one") + streamOf("two"), false},
		"content that looks like an end": {StreamHeader + "\x19\x00\x00" + StreamEnd, false},
	} {
		before := c.earlier + streamOf("more more more more more more")
		file := editableBytes(before)
		if err := JoinStreams(file, int64(len(c.earlier))); err != nil || (string(file) != before) != c.joined {
			t.Errorf("%s: want joined to be %v, error %v", name, c.joined, err)
		}
	}
}

func FuzzJoinStreams(f *testing.F) {
	f.Add([]byte(streamOf(strings.Repeat("text", 100))))
	f.Add([]byte(StreamHeader + "\x22\x00\x00x" + StreamEnd))
	decoder, _ := zstd.NewReader(nil, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxMemory(1<<24))
	more := strings.Repeat("more", 20)
	appended := streamOf(more)
	f.Fuzz(func(t *testing.T, earlier []byte) {
		file := editableBytes(string(earlier) + appended)
		joinErr := JoinStreams(file, int64(len(earlier)))
		want, err := decoder.DecodeAll(earlier, nil)
		if err != nil {
			return
		}
		if got, err := decoder.DecodeAll(file, nil); joinErr != nil || err != nil || string(got) != string(want)+more {
			t.Fatalf("the joined file has other content: %v, %v", joinErr, err)
		}
	})
}
