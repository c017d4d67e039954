package squeeze

import (
	"bytes"
	"math/rand/v2"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/klauspost/compress/zstd"

	"github.com/capsplit/capsplit/internal/testcap"
)

// conversation returns records whose headers differ in a few bytes from the last
// of their direction, with more or less random payload of which some is repeated.
func conversation(seed uint64) (src []byte, records []Record) {
	r, noise := rand.New(rand.NewPCG(seed, 1)), rand.NewChaCha8([32]byte{byte(seed)})
	size := []int{1, 300, 5000, maxBlockBytes, maxBlockBytes}[r.IntN(5)]
	maxHeader, maxPayload := []int{3, 4, 70, 200, 40000}[r.IntN(5)], []int{0, 40, 1500, 100000}[r.IntN(4)]
	changes, alphabet := r.IntN(12), []byte{0xff, 0xff, 0x0f, 1, 0}[r.IntN(5)]
	models := [2][]byte{make([]byte, maxHeader), make([]byte, maxHeader)}
	_, _ = noise.Read(models[0])
	var payload []byte
	for {
		direction := r.IntN(2)
		for range changes {
			models[direction][r.IntN(maxHeader)]++
		}
		if r.IntN(6) > 0 {
			payload = make([]byte, r.IntN(maxPayload+1))
			_, _ = noise.Read(payload)
			for i := range payload {
				payload[i] &= alphabet
			}
		}
		header := models[direction][:maxHeader-r.IntN(2)*r.IntN(maxHeader)]
		if len(src) > 0 && len(src)+len(header)+len(payload) > size {
			return src, records
		}
		src = append(append(src, header...), payload...)
		records = append(records, Record{uint32(len(header) + len(payload)), uint16(len(header)), uint8(direction)})
	}
}

// framesOfAllKinds checks each frame with klauspost's decoder.
func framesOfAllKinds(t *testing.T) (frames, content []byte) {
	decoder, err := zstd.NewReader(nil)
	if err != nil {
		t.Fatal(err)
	}
	defer decoder.Close()
	var encoder Encoder
	for seed := range uint64(200) {
		src, records := conversation(seed)
		for _, frame := range [][]byte{encoder.Append(nil, src, records, true), encoder.Append(nil, src, records, false), AppendRaw(nil, func(dst []byte) []byte { return append(dst, src...) })} {
			if got, err := decoder.DecodeAll(frame, nil); err != nil || !bytes.Equal(got, src) || len(frame) > Bound(len(src)) {
				t.Fatalf("seed %d: %d bytes became %d and then %d, error %v", seed, len(src), len(frame), len(got), err)
			}
			frames, content = append(frames, frame...), append(content, src...)
		}
	}
	return frames, content
}

func TestTwoOtherDecodersReadTheFrames(t *testing.T) {
	frames, want := framesOfAllKinds(t)
	stock := exec.Command(testcap.Tool(t, "zstd"), "-d")
	stock.Stdin = bytes.NewReader(frames)
	if got, err := stock.Output(); err != nil || !bytes.Equal(got, want) {
		t.Fatalf("zstd gave %d bytes of %d, error %v", len(got), len(want), err)
	}
}

func TestAFrameDependsOnlyOnItsContent(t *testing.T) {
	var used Encoder
	for seed := range uint64(200) {
		src, records := conversation(seed)
		// The content's last bytes repeat its first, and so would those after it.
		start := min(len(src), 5)
		dirty := slices.Concat(src, src[:start], src[start:min(len(src), Slack)], make([]byte, Slack))[:len(src)+start]
		records[len(records)-1].Size += uint32(start)
		want := new(Encoder).Append(nil, slices.Clip(slices.Clone(dirty)), records, false)
		if !bytes.Equal(used.Append(nil, dirty, records, false), want) {
			t.Fatalf("seed %d: the frame differs from that of a fresh encoder and buffer", seed)
		}
	}
}

func TestWhatShrinks(t *testing.T) {
	noise := rand.NewChaCha8([32]byte{})
	random := func() []byte {
		payload := make([]byte, 1000)
		_, _ = noise.Read(payload)
		return payload
	}
	header, same := random()[:100], random()
	for name, c := range map[string]struct {
		payload func() []byte
		most    int
	}{
		"the headers of random payload": {random, 100*1000 + 500},
		"a repeated payload":            {func() []byte { return same }, 1600},
		"text that was thought opaque":  {func() []byte { return append(random()[:8], strings.Repeat("a b ", 248)...) }, 3000},
	} {
		var src []byte
		for range 100 {
			src = append(append(src, header...), c.payload()...)
		}
		records := slices.Repeat([]Record{{Size: 1100, Headers: 100}}, 100)
		if got := len(new(Encoder).Append(nil, src, records, true)); got > c.most {
			t.Errorf("%s: %d bytes, want at most %d", name, got, c.most)
		}
	}
}
