package decompress

import (
	"bufio"
	"bytes"
	"compress/flate"
	"errors"
	"io"
	"math/bits"
	"math/rand/v2"
	"slices"
	"testing"
	"testing/iotest"
)

// content mixes noise, matches of every distance, and bytes so skewed that
// their codes need subtables.
func content(random *rand.Rand, size int) []byte {
	data := []byte{0}
	for len(data) < size {
		kind, distance := random.IntN(5), 1+random.IntN(min(len(data), 1<<random.IntN(16)))
		for range 1 + random.IntN(1<<random.IntN(10)) {
			switch {
			case kind == 0 && size%2 == 0:
				data = append(data, byte(random.Uint32()))
			case kind <= 1:
				data = append(data, byte(bits.TrailingZeros32(random.Uint32())*8+random.IntN(3)))
			default:
				data = append(data, data[len(data)-distance])
			}
		}
	}
	return data[:size]
}

func deflated(random *rand.Rand, data []byte) []byte {
	var stored bytes.Buffer
	w, _ := flate.NewWriter(&stored, random.IntN(12)+flate.HuffmanOnly)
	for part := range slices.Chunk(data, 1+len(data)/(1+random.IntN(4))) {
		_, _ = w.Write(part)
		_ = w.Flush()
	}
	w.Close()
	return stored.Bytes()
}

func inflated(r *inflater, source io.Reader, bufferBytes int) (data, rest []byte, err error) {
	buffered := bufio.NewReaderSize(source, bufferBytes)
	r.Reset(buffered)
	data, err = io.ReadAll(r)
	rest, _ = io.ReadAll(buffered)
	return data, rest, err
}

// agree compares with compress/flate, and the fast loop with the careful path,
// which is all that input arriving byte by byte can take.
func agree(t *testing.T, r *inflater, stored []byte) {
	t.Helper()
	source := bytes.NewReader(stored)
	want, wantErr := io.ReadAll(flate.NewReader(source))
	got, rest, err := inflated(r, bytes.NewReader(stored), minInflateBuffer)
	// Near a cut, compress/flate gives up a few symbols sooner.
	cut := errors.Is(wantErr, io.ErrUnexpectedEOF)
	if (err == nil) != (wantErr == nil) || !bytes.HasPrefix(got, want) || !cut && len(got) != len(want) || err == nil && len(rest) != source.Len() {
		t.Fatalf("%d bytes, %d left, %v; want %d, %d, %v", len(got), len(rest), err, len(want), source.Len(), wantErr)
	}
	slow, _, slowErr := inflated(r, iotest.OneByteReader(bytes.NewReader(stored)), minInflateBuffer)
	if !bytes.Equal(slow, got) || !errors.Is(slowErr, err) {
		t.Fatalf("byte by byte: %d bytes, %v; at once: %d, %v", len(slow), slowErr, len(got), err)
	}
	loopsAgree(t, r, stored)
}

// loopsAgree checks the portable loop on the first block, on any processor.
func loopsAgree(t *testing.T, r *inflater, stored []byte) {
	t.Helper()
	r.Reset(nil)
	in := bitReader{data: stored}
	if r.beginBlock(&in) != nil || r.phase != inCodedBlock {
		return
	}
	at, written := portableLoop(&r.tables, stored, in.at, &r.window, 0)
	got := bytes.Clone(r.window[:written])
	for r.written < written && r.phase == inCodedBlock {
		if err := r.decodeSymbol(&in); err != nil {
			t.Fatalf("the portable loop passed over %v", err)
		}
	}
	if at != in.at || !bytes.Equal(got, r.window[:r.written]) {
		t.Fatalf("the portable loop gave %d bytes from %d bits; want %d from %d", written, at, r.written, in.at)
	}
}

func TestSoundStreams(t *testing.T) {
	r := new(inflater)
	for seed := range uint64(60) {
		random := rand.New(rand.NewPCG(seed, 0))
		data := content(random, random.IntN(1<<(1+seed%20)))
		stored := append(deflated(random, data), "next"...)
		got, rest, err := inflated(r, bytes.NewReader(stored), 64<<10)
		if err != nil || !bytes.Equal(got, data) || string(rest) != "next" {
			t.Fatalf("seed %d: %d of %d bytes, %v, before %q", seed, len(got), len(data), err, rest)
		}
		agree(t, r, stored)
	}
}

func TestDamagedStreams(t *testing.T) {
	r := new(inflater)
	for seed := range uint64(40) {
		random := rand.New(rand.NewPCG(seed, 1))
		whole := deflated(random, content(random, random.IntN(5000)))
		for range 30 {
			stored := bytes.Clone(whole)
			stored[random.IntN(len(stored))] ^= 1 << random.IntN(8)
			agree(t, r, stored)
			if _, _, err := inflated(r, bytes.NewReader(whole[:random.IntN(len(whole))]), minInflateBuffer); !errors.Is(err, io.ErrUnexpectedEOF) {
				t.Fatalf("seed %d: a cut gave %v", seed, err)
			}
		}
	}
}

// Compressors seldom make the deep codes that need the most subtables.
func TestTablesDecodeAnyCompleteCode(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for round := range 2000 {
		var all tables
		table, rootBits, symbols := all.literals[:], literalBits, 288
		if round%2 == 0 {
			table, rootBits, symbols = all.distances[:], distanceBits, 32
		}
		lengths, meaning := []uint8{1, 1}, make([]entry, symbols)
		for len(lengths) < symbols {
			i := random.IntN(len(lengths))
			if random.IntN(8) < round/2%8 {
				i = len(lengths) - 1
			}
			if lengths[i] < maxCodeBits {
				lengths[i]++
				lengths = append(lengths, lengths[i])
			}
		}
		slices.Sort(lengths)
		for i := range meaning {
			meaning[i] = entry(i) << 16
		}
		if !buildTable(table, rootBits, lengths, meaning) {
			t.Fatalf("refused %v", lengths)
		}
		code := uint16(0)
		for symbol, length := range lengths {
			input := bits.Reverse16(code) | uint16(random.Uint32())<<length
			in := bitReader{data: []byte{byte(input), byte(input >> 8)}}
			if _, got := in.symbol(table, rootBits); got != symbol || in.at != int(length) {
				t.Fatalf("%v: symbol %d was read as %d, in %d bits", lengths, symbol, got, in.at)
			}
			code += 1 << (16 - length)
		}
	}
}

func FuzzAgainstStandard(f *testing.F) {
	for seed := range uint64(40) {
		random := rand.New(rand.NewPCG(seed, 3))
		f.Add(deflated(random, content(random, random.IntN(1<<(4+seed%11)))))
	}
	f.Add(deflated(rand.New(rand.NewPCG(1, 1)), bytes.Repeat([]byte("abc"), fullAt/2)))
	f.Add(append([]byte{0x4b}, bytes.Repeat([]byte{0x4c, 0x4a, 0x06, 0x22}, 30)...)) // fixed codes
	r := new(inflater)
	f.Fuzz(func(t *testing.T, stored []byte) { agree(t, r, stored) })
}

func BenchmarkInflate(b *testing.B) {
	random := rand.New(rand.NewPCG(1, 4))
	data := content(random, 4<<20)
	var stored bytes.Buffer
	w, _ := flate.NewWriter(&stored, flate.DefaultCompression)
	_, _ = w.Write(data)
	w.Close()
	r := new(inflater)
	b.SetBytes(int64(len(data)))
	for b.Loop() {
		r.Reset(bufio.NewReaderSize(bytes.NewReader(stored.Bytes()), 64<<10))
		if _, err := io.Copy(io.Discard, r); err != nil {
			b.Fatal(err)
		}
	}
}
