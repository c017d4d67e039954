package zstdenc

import (
	"bytes"
	"math/rand/v2"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/klauspost/compress/zstd"
	"pgregory.net/rapid"

	"github.com/capsplit/capsplit/internal/testcap"
)

// conversation returns records whose headers differ in a few bytes from the last
// of their direction, with more or less random payload of which some is repeated.
func conversation(seed uint64) (src []byte, records []Record) {
	r, noise := rand.New(rand.NewPCG(seed, 1)), rand.NewChaCha8([32]byte{byte(seed)})
	size := []int{1, 300, 5000, BlockBytes, 3 * BlockBytes}[r.IntN(5)]
	maxHeader, maxPayload := []int{3, 4, 70, 200, 40000}[r.IntN(5)], []int{0, 40, 1500, 200000}[r.IntN(4)]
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

type mode uint8

const (
	searched mode = iota
	opaque
	best
	modes
)

// compress makes one frame of all the records.
func compress(e *Encoder, src []byte, records []Record, m mode) []byte {
	e.Begin(nil, [modes]Goal{best: Smallest}[m])
	content := make([]byte, 0, cap(src))
	copy(content[:cap(src)], src[:cap(src)])
	for len(records) > 0 {
		count, size := 1, int(records[0].Size)
		for ; count < len(records) && size+int(records[count].Size) <= BlockBytes; count++ {
			size += int(records[count].Size)
		}
		content = append(content, src[len(content):][:size]...)
		e.Add(content, records[:count], m == opaque)
		records = records[count:]
	}
	return e.End()
}

// framesOfAllKinds checks each frame with klauspost's decoder.
func framesOfAllKinds(t *testing.T) (frames, content []byte) {
	decoder, err := zstd.NewReader(nil)
	if err != nil {
		t.Fatal(err)
	}
	defer decoder.Close()
	var encoder Encoder
	for seed := range uint64(80) {
		src, records := conversation(seed)
		kinds := [][]byte{compress(&encoder, src, records, opaque), compress(&encoder, src, records, searched), AppendRaw(nil, func(dst []byte) []byte { return append(dst, src...) })}
		kinds = append(kinds, compress(&encoder, src, records, best))
		for _, frame := range kinds {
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
	for seed := range uint64(80) {
		src, records := conversation(seed)
		// The content's last bytes repeat its first, and so would those after it.
		start := min(len(src), 5)
		dirty := slices.Concat(src, src[:start], src[start:min(len(src), Slack)], make([]byte, Slack))[:len(src)+start]
		records[len(records)-1].Size += uint32(start)
		want := compress(new(Encoder), slices.Clip(slices.Clone(dirty)), records, searched)
		if !bytes.Equal(compress(&used, dirty, records, searched), want) {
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
		"the headers of random payload": {random, 100*1000 + 600},
		"a repeated payload":            {func() []byte { return same }, 1600},
		"text that was thought opaque":  {func() []byte { return append(random()[:8], strings.Repeat("a b ", 248)...) }, 3000},
	} {
		var src []byte
		for range 100 {
			src = append(append(src, header...), c.payload()...)
		}
		records := slices.Repeat([]Record{{Size: 1100, Headers: 100}}, 100)
		if got := len(compress(new(Encoder), src, records, opaque)); got > c.most {
			t.Errorf("%s: %d bytes, want at most %d", name, got, c.most)
		}
	}
}

// The input is a list of sizes, a zero byte, and the content. Repeating that
// reaches frames of several blocks.
func FuzzEncoder(f *testing.F) {
	for seed := range uint64(12) {
		src, _ := conversation(seed)
		f.Add([]byte{60, 54, 0, 200, 66, 1}, src[:min(len(src), 3000)], uint8(seed), uint8(seed*seed))
	}
	decoder, _ := zstd.NewReader(nil, zstd.WithDecoderConcurrency(1))
	var encoder Encoder
	f.Fuzz(func(t *testing.T, shapes, src []byte, how, repeats uint8) {
		if len(shapes) < 3 || len(src) == 0 {
			return
		}
		src = bytes.Repeat(src, 1+int(repeats)*int(repeats)/512)
		for i := range int(repeats) {
			src[i*i*7919%len(src)] += byte(i)
		}
		var records []Record
		for at, i := 0, 0; at < len(src); i += 3 {
			shape := shapes[i%(len(shapes)-2):]
			size := min(1+int(shape[0])<<(shape[2]>>4%12), len(src)-at)
			records, at = append(records, Record{uint32(size), uint16(min(int(shape[1]), size)), shape[2] % 4}), at+size
		}
		frame := compress(&encoder, src, records, mode(how)%modes)
		if got, err := decoder.DecodeAll(frame, nil); err != nil || !bytes.Equal(got, src) || len(frame) > Bound(len(src)) {
			t.Fatalf("%d bytes became %d and then %d, error %v", len(src), len(frame), len(got), err)
		}
	})
}

func TestHuffmanCodesOfAnySkew(t *testing.T) {
	decoder, _ := zstd.NewReader(nil)
	defer decoder.Close()
	var b blockEncoder
	for seed := range uint64(300) {
		r := rand.New(rand.NewPCG(seed, 2))
		symbols, skew, first := 2+r.IntN(255), 0.2+r.Float64()*40, byte(r.IntN(2)*r.IntN(256))
		src := make([]byte, 64+r.IntN(1<<(6+r.IntN(11))))
		for i := range src {
			src[i] = first + byte(int(r.ExpFloat64()*skew)%symbols)
		}
		block := b.append(make([]byte, 0, Bound(len(src))), slices.Grow(src, Slack), nil, false)
		frame := appendChecksum(append(append24(appendFrameHeader(nil, len(src)), blockHeader(compressedBlock, len(block), true)), block...), src)
		if len(block) >= len(src) && len(src) < 5000 {
			continue
		}
		if got, err := decoder.DecodeAll(frame, nil); err != nil || !bytes.Equal(got, src) {
			t.Fatalf("seed %d: %d bytes became %d and then %d, error %v", seed, len(src), len(block), len(got), err)
		}
	}
}

func TestLeavesSortAsAnyNumbersDo(t *testing.T) {
	testcap.CheckProperty(t, func(t *rapid.T) {
		counts := rapid.SliceOfN(rapid.Uint32Range(1, 1<<rapid.IntRange(0, 20).Draw(t, "bits")), 256, 256).Draw(t, "counts")
		leaves := counts[:rapid.SampledFrom([]int{2, 100, 255, 256}).Draw(t, "symbols")]
		for symbol := range leaves {
			leaves[symbol] = leaves[symbol]<<8 | uint32(symbol)
		}
		want := slices.Sorted(slices.Values(leaves))
		sortByCount(leaves)
		if !slices.Equal(leaves, want) {
			t.Fatalf("got %x", leaves)
		}
	})
}
