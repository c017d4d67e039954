package decompress

import (
	"bytes"
	"compress/bzip2"
	"errors"
	"io"
	"math/rand/v2"
	"os/exec"
	"slices"
	"sync/atomic"
	"testing"
	"testing/iotest"

	"github.com/mikelolasagasti/xz"

	"github.com/capsplit/capsplit/internal/testcap"
)

func compressWith(t testing.TB, format Format, data []byte, arguments ...string) []byte {
	t.Helper()
	command := exec.Command(testcap.Tool(t, string(format)), append(arguments, "-c")...)
	command.Stdin = bytes.NewReader(data)
	stored, err := command.Output()
	if err != nil {
		t.Fatalf("%s: %v", format, err)
	}
	return stored
}

// runs returns content that is quick to compress and has no long repeats.
func runs(seed uint64, size int) []byte {
	random := rand.New(rand.NewPCG(seed, 0))
	var data []byte
	for len(data) < size {
		data = append(data, bytes.Repeat([]byte{byte(random.Int())}, 1+random.IntN(40))...)
	}
	return data[:size]
}

// manyBlocks has streams of many blocks, of one and of none, whose headers differ.
func manyBlocks(t *testing.T, format Format) (stored, content []byte) {
	streams := [][]string{{"-1"}, {"-1"}, {"-2"}, {"-1"}}
	if format == XZ {
		streams = [][]string{
			{"-0", "-T2", "--block-size=600000"},
			{"-0"},
			{"-0", "--check=sha256"},
			{"--delta", "--lzma2=preset=0", "-T1", "--block-size=50000", "--check=none"},
		}
	}
	for i, size := range []int{4 << 20, 0, 1000, 4 << 20} {
		data := runs(uint64(i), size)
		stored, content = append(stored, compressWith(t, format, data, streams[i]...)...), append(content, data...)
		if format == XZ {
			stored = append(stored, make([]byte, xzAlignment*i)...)
		}
	}
	return stored, content
}

func TestParallelBlocksEqualInTurn(t *testing.T) {
	withThreads(t, 4)
	errDisk := errors.New("the disk failed")
	for _, format := range []Format{XZ, Bzip2} {
		t.Run(string(format), func(t *testing.T) {
			whole, content := manyBlocks(t, format)
			r := format.NewReader(asFile(whole, io.EOF, new(atomic.Int64)))
			first := make([]byte, 5<<19)
			if _, err := io.ReadFull(r, first); err != nil || parallelInUse.Load() == 0 {
				t.Errorf("nothing is decoded ahead: %v", err)
			}
			if rest, err := io.ReadAll(r); err != nil || !bytes.Equal(append(first, rest...), content) {
				t.Fatalf("wrong content, or %v", err)
			}
			random := rand.New(rand.NewPCG(1, 1))
			for round := range 9 {
				stored, at, end := bytes.Clone(whole), random.IntN(len(whole)), io.EOF
				switch round % 3 {
				case 0:
					stored[at] ^= 0x10
				case 1:
					stored = stored[:at]
				default:
					stored, end = stored[:at], errDisk
				}
				got, err := digest(format, asFile(stored, end, new(atomic.Int64)))
				want, _ := digest(format, Source{Stream: asFile(stored, end, new(atomic.Int64)).Stream})
				if got != want || (round%3 == 2) != errors.Is(err, errDisk) {
					t.Errorf("round %d: %s; in turn %s", round, got, want)
				}
			}
			expectAllReleased(t)
		})
	}
}

func TestMissingBlockIsNoticed(t *testing.T) {
	stored := compressWith(t, XZ, runs(1, 3000), "-0", "--block-size=1000")
	second := xzStreamHeader + xzAlignment
	second += findXZBlock(stored[second:], 0) / 8
	_, err := digest(XZ, Source{Stream: bytes.NewReader(slices.Concat(stored[:xzStreamHeader], stored[second:]))})
	if corrupt, ok := errors.AsType[*CorruptError](err); !ok || !errors.Is(corrupt.Cause, errXZIndex) {
		t.Errorf("got %v", err)
	}
}

func TestQuietStreamHoldsNoBlockBack(t *testing.T) {
	data := runs(2, 1<<20)
	for format, arguments := range map[Format][]string{XZ: {"-0", "--block-size=300000"}, Bzip2: {"-1"}} {
		stored := compressWith(t, format, data, arguments...)
		// All but the last bytes of the stream's end have come, one at a time.
		sent := iotest.OneByteReader(bytes.NewReader(stored[:len(stored)-8]))
		r := format.NewReader(Source{Stream: io.MultiReader(sent, readerFunc(func([]byte) (int, error) {
			t.Fatalf("%s waited for input that it does not need", format)
			return 0, nil
		}))})
		got := make([]byte, len(data))
		if _, err := io.ReadFull(r, got); err != nil || !bytes.Equal(got, data) {
			t.Errorf("%s: wrong content, or %v", format, err)
		}
	}
}

// fuzzAgainst compares a format with a decoder that reads whole streams. Both must accept
// the same inputs, and give them the same content.
func fuzzAgainst(f *testing.F, format Format, other func(io.Reader) (io.Reader, error)) {
	const enough = 4 << 20
	f.Fuzz(func(t *testing.T, stored []byte) {
		if Detect(stored) != format || format.Memory(stored) > 16<<20 {
			t.Skip()
		}
		r := format.NewReader(asFile(stored, io.EOF, new(atomic.Int64)))
		defer r.Close()
		got, err := io.ReadAll(io.LimitReader(r, enough))
		var want []byte
		decoder, otherErr := other(bytes.NewReader(stored))
		if otherErr == nil {
			want, otherErr = io.ReadAll(io.LimitReader(decoder, enough))
		}
		if len(got) < enough && len(want) < enough && ((err == nil) != (otherErr == nil) || err == nil && !bytes.Equal(got, want)) {
			t.Errorf("%d bytes and %v; want %d bytes and %v", len(got), err, len(want), otherErr)
		}
	})
}

func FuzzXZ(f *testing.F) {
	data := runs(3, 600)
	f.Add(compressWith(f, XZ, data, "-0", "--check=none", "--block-size=200"))
	f.Add(slices.Concat(compressWith(f, XZ, nil), make([]byte, 4), compressWith(f, XZ, data, "-T2", "--x86", "--lzma2=preset=0")))
	fuzzAgainst(f, XZ, func(r io.Reader) (io.Reader, error) { return xz.NewReader(r, maxWindowBytes) })
}

func FuzzBzip2(f *testing.F) {
	f.Add(compressWith(f, Bzip2, runs(4, 600), "-1"))
	f.Add(slices.Concat(compressWith(f, Bzip2, nil), compressWith(f, Bzip2, []byte("a"), "-1"), compressWith(f, Bzip2, make([]byte, 999), "-2")))
	fuzzAgainst(f, Bzip2, func(r io.Reader) (io.Reader, error) { return bzip2.NewReader(r), nil })
}

func TestLookaheadKeepsUpWhenTheFileBecomesDenser(t *testing.T) {
	withThreads(t, 4)
	noise := make([]byte, 100_000)
	_, _ = rand.NewChaCha8([32]byte{}).Read(noise)
	const dense = 400
	stored := slices.Concat(bytes.Repeat(member(t, Gzip, noise), 20), bytes.Repeat(member(t, Gzip, make([]byte, len(noise))), dense))
	m := newMemberReader(newInput(asFile(stored, io.EOF, new(atomic.Int64))), &gzipMembers)
	inTurn := map[position]bool{}
	var err error
	for err == nil {
		if _, err = m.Read(noise); m.inMember {
			inTurn[m.member.start] = true
		}
	}
	if !errors.Is(err, io.EOF) || len(inTurn) > dense/4 {
		t.Errorf("%d members were decoded in turn, then %v", len(inTurn), err)
	}
}
