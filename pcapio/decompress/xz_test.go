package decompress

import (
	"bytes"
	"io"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"testing/iotest"
)

// opcodeSoup has literals, matches at all distances, a part that does not compress, and
// many bytes that the filters take for calls.
func opcodeSoup(size int) []byte {
	const opcodes = "\x00\x00\xff\xff\xe8\xe9\xeb\x48\x01\x40\x7f\xf0\xf8\x10\x16\x50"
	noise := rand.NewChaCha8([32]byte{})
	random, data := rand.New(noise), make([]byte, size)
	_, _ = noise.Read(data)
	for at := 1; at < size; at++ {
		switch {
		case at > size/3 && at < 2*size/3:
		case random.IntN(50) == 0:
			from := at - 1 - random.IntN(min(at, 1<<random.IntN(20)))
			for end := min(at+random.IntN(1<<random.IntN(10)), size-1); at < end; at, from = at+1, from+1 {
				data[at] = data[from]
			}
		case random.IntN(4) > 0:
			data[at] = opcodes[random.IntN(len(opcodes))]
		}
	}
	return data
}

func TestXZOptions(t *testing.T) {
	data := opcodeSoup(500_003)
	for _, options := range []string{
		"-0", "-6 --check=crc32", "--lzma2=dict=4KiB,lc=0,lp=4,pb=4", "--lzma2=dict=6KiB,lc=4,pb=0",
		"--x86", "--x86=start=16777000", "--powerpc", "--ia64", "--arm", "--armthumb", "--sparc=start=4096",
		"--delta=dist=256", "--arm --delta=dist=3 --x86",
	} {
		arguments := strings.Fields(options)
		if options[1] == '-' && !strings.Contains(options, "lzma2") {
			arguments = append(arguments, "--lzma2=preset=0")
		}
		stored := compressWith(t, XZ, data, arguments...)
		got, err := io.ReadAll(XZ.NewReader(Source{Stream: iotest.HalfReader(bytes.NewReader(stored))}))
		if err != nil || !bytes.Equal(got, data) {
			t.Errorf("%s: wrong content, or %v", options, err)
		}
	}
}

func TestFaultyXZGivesTheSameHoweverItArrives(t *testing.T) {
	data := opcodeSoup(1500)
	whole := compressWith(t, XZ, data, "--lzma2=dict=4KiB")
	before := 0
	for at := magicBytes; at < len(whole); at++ {
		for _, stored := range [][]byte{whole[:at], slices.Concat(whole[:at], []byte{^whole[at]}, whole[at+1:])} {
			want, err := digest(XZ, Source{Stream: bytes.NewReader(stored)})
			if got, _ := digest(XZ, Source{Stream: iotest.OneByteReader(bytes.NewReader(stored))}); err == nil || got != want {
				t.Fatalf("at %d: %s; byte by byte %s", at, want, got)
			}
		}
		got, _ := io.ReadAll(XZ.NewReader(Source{Stream: bytes.NewReader(whole[:at])}))
		if !bytes.HasPrefix(data, got) || len(got) < before {
			t.Fatalf("a cut at %d gave wrong content", at)
		}
		before = len(got)
	}
}
