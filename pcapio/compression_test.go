package pcapio

import (
	"bytes"
	"compress/gzip"
	"encoding/binary"
	"errors"
	"hash/crc32"
	"io"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/klauspost/compress/zstd"
	"github.com/pierrec/lz4/v4"

	"github.com/capsplit/capsplit/internal/testcap"
	"github.com/capsplit/capsplit/pcapio/decompress"
)

const (
	zstdMagic      = "\x28\xb5\x2f\xfd"
	skippableMagic = 0x184d2a50
)

type readerFunc func([]byte) (int, error)

func (f readerFunc) Read(buffer []byte) (int, error) { return f(buffer) }

var compressors = []string{"gzip", "zstd", "lz4", "xz", "bzip2"}

// compressWith runs a format's own program.
func compressWith(t testing.TB, program string, data []byte, arguments ...string) []byte {
	t.Helper()
	command := exec.Command(testcap.Tool(t, program), append(arguments, "-c")...)
	command.Stdin = bytes.NewReader(data)
	stored, err := command.Output()
	if err != nil {
		t.Fatalf("%s: %v", program, err)
	}
	return stored
}

// compressedForms returns data as it is, and in each format that a library or
// an installed program can write.
func compressedForms(t testing.TB, data []byte) map[string][]byte {
	var gz, zst, lz bytes.Buffer
	encoder, err := zstd.NewWriter(&zst)
	for _, w := range []io.WriteCloser{gzip.NewWriter(&gz), encoder, lz4.NewWriter(&lz)} {
		_, writeErr := w.Write(data)
		err = errors.Join(err, writeErr, w.Close())
	}
	if err != nil {
		t.Fatal(err)
	}
	forms := map[string][]byte{"plain": data, "gzip": gz.Bytes(), "zstd": zst.Bytes(), "lz4": lz.Bytes()}
	for _, program := range []string{"xz", "bzip2"} {
		if _, err := exec.LookPath(program); err == nil {
			forms[program] = compressWith(t, program, data, "-1")
		}
	}
	return forms
}

func TestManyMembers(t *testing.T) {
	data := testcap.Pcapng(testcap.Random(1, 2000, 20))
	for _, program := range compressors {
		t.Run(program, func(t *testing.T) {
			var stored []byte
			for _, member := range [][]byte{data[:2], nil, data[2:1001], data[1001:]} {
				stored = append(stored, compressWith(t, program, member, "-1")...)
			}
			for way, got := range readEveryWay(t, stored, 10_000) {
				if got.err != nil || !bytes.Equal(got.bytes, data) {
					t.Errorf("%s: %d of %d bytes, %v", way, len(got.bytes), len(data), got.err)
				}
			}
			reader, err := Open(t.Context(), writeFile(t, stored), ReadOptions{})
			if err != nil || reader.Compression() != program || reader.Stream() {
				t.Fatalf("Open: %v", err)
			}
			reader.Close()
		})
	}
}

func TestOtherFramings(t *testing.T) {
	data := testcap.Pcap(testcap.Random(2, 2000, 20))
	forms, skippable := compressedForms(t, data), little.Words(skippableMagic, 4, 0)
	for name, stored := range map[string][]byte{
		"padded gzip":    slices.Concat(forms["gzip"], make([]byte, 511)),
		"long gzip name": slices.Concat([]byte("\x1f\x8b\x08\x08tttt\x00\x03"), bytes.Repeat([]byte("n"), 70_000), []byte{0}, forms["gzip"][10:]),
		"filtered xz":    compressWith(t, "xz", data, "--x86", "--delta", "--lzma2=preset=0"),
		"skippable zstd": slices.Concat(skippable, forms["zstd"], skippable),
		"skippable lz4":  slices.Concat(skippable, skippable, forms["lz4"], skippable),
		"legacy lz4":     compressWith(t, "lz4", data, "-l"),
		"linked lz4":     compressWith(t, "lz4", data, "-B4", "-BD", "-BX"),
		"long zstd":      compressWith(t, "zstd", data, "--long=27"),
		"xz in blocks":   slices.Concat(compressWith(t, "xz", data, "-0", "--block-size=100000", "--check=sha256"), make([]byte, 8)),
	} {
		if got := read(t, stored); got.err != nil || !bytes.Equal(got.bytes, data) {
			t.Errorf("%s: %d of %d bytes, %v", name, len(got.bytes), len(data), got.err)
		}
	}
}

func TestCutStreamIsDamage(t *testing.T) {
	first, second := testcap.Pcap(testcap.Random(3, 2, 1)), testcap.Pcap(testcap.Random(4, 2, 1))[classicHeader:]
	for _, program := range compressors {
		t.Run(program, func(t *testing.T) {
			head := compressWith(t, program, first, "-1")
			stored := slices.Concat(head, compressWith(t, program, second, "-1"))
			for size := magicBytes; size < len(stored); size++ {
				if size == len(head) {
					continue
				}
				got := read(t, stored[:size])
				damage := expectError[*DamageError](t, got.err)
				if damage.Offset != int64(len(got.bytes)) || !bytes.HasPrefix(slices.Concat(first, second), got.bytes) ||
					size > len(head) && len(got.bytes) < len(first) || size == len(stored)-1 && len(got.packets) != 4 {
					t.Fatalf("%d of %d bytes gave %d packets and %v", size, len(stored), len(got.packets), damage)
				}
			}
		})
	}
}

func TestBadChecksumComesAfterEveryPacket(t *testing.T) {
	data := testcap.Pcap(testcap.Random(5, 2000, 5))
	for program, fromEnd := range map[string]int{"gzip": 6, "zstd": 2, "lz4": 2, "xz": 11, "bzip2": 2} {
		t.Run(program, func(t *testing.T) {
			whole := compressWith(t, program, data, "-1")
			flipped := patched(whole, len(whole)-fromEnd, []byte{^whole[len(whole)-fromEnd]})
			for _, stored := range [][]byte{flipped, slices.Concat(whole, []byte("something else entirely"))} {
				got := read(t, stored)
				if damage := expectError[*DamageError](t, got.err); damage.Offset != int64(len(data)) || !bytes.Equal(got.bytes, data) {
					t.Errorf("%d of %d bytes, %v", len(got.bytes), len(data), damage)
				}
			}
		})
	}
}

func TestFlippedByteIsDamageEvenIfItHidesTheHeader(t *testing.T) {
	data := testcap.Pcap(testcap.Random(6, 2, 1))
	for _, program := range compressors {
		t.Run(program, func(t *testing.T) {
			whole := compressWith(t, program, data, "-1")
			for at := magicBytes; at < len(whole); at += 3 {
				got := read(t, patched(whole, at, []byte{^whole[at]}))
				// These headers have no checksum, so a flip can make one that asks for a feature.
				if _, refused := errors.AsType[*decompress.UnsupportedError](got.err); refused && (program == "zstd" && at < 6 || program == "bzip2" && at == 14) {
					continue
				}
				if got.err != nil || !bytes.Equal(got.bytes, data) {
					_ = expectError[*DamageError](t, got.err)
				}
			}
		})
	}
}

func TestCutCaptureInWholeStreamIsOnlyCut(t *testing.T) {
	data := testcap.Pcap(testcap.Packets([]byte("frame")))
	for name, stored := range compressedForms(t, data[:len(data)-1]) {
		if cut := expectError[*CutError](t, read(t, stored).err); cut.Offset != classicHeader {
			t.Errorf("%s: %v", name, cut)
		}
	}
}

func TestSoundStreamIsRefusedAndNotCalledDamaged(t *testing.T) {
	summed := func(part string) []byte {
		return binary.LittleEndian.AppendUint32([]byte(part), crc32.ChecksumIEEE([]byte(part)))
	}
	xzWith := func(check, block string) []byte {
		return slices.Concat([]byte("\xfd7zXZ\x00"), summed("\x00"+check), summed(block))
	}
	// One of these has the right checksum for its header.
	var lz4WithDictionary []byte
	for sum := range 256 {
		header := append([]byte("\x04\x22\x4d\x18\x61\x40\x07\x00\x00\x00"), byte(sum))
		if _, err := lz4.ValidFrameHeader(header); !errors.Is(err, lz4.ErrInvalidHeaderChecksum) {
			lz4WithDictionary = header
		}
	}
	data := testcap.Pcap(testcap.Random(7, 20, 2))
	forms, arm64 := compressedForms(t, data), xzWith("\x01", "\x02\x01\x0a\x00\x21\x01\x10\x00")
	for name, c := range map[string]struct {
		stored        []byte
		cause, remedy string
	}{
		"zstd of 144 MiB":     {[]byte(zstdMagic + "\x00\x89\x01\x00\x00"), "128 MiB", "zstd -dc --long"},
		"zstd of 2 TiB":       {[]byte(zstdMagic + "\x00\xf8\x01\x00\x00"), "128 MiB", "zstd -dc --long"},
		"zstd in one segment": {[]byte(zstdMagic + "\xa0\x00\x00\x00\x40\x01\x00\x00"), "128 MiB", "zstd -dc --long"},
		"zstd dictionary":     {[]byte(zstdMagic + "\x01\x00\x07\x01\x00\x00"), "ID 7", "zstd -dc -D"},
		"zstd 0.7":            {[]byte("\x27\xb5\x2f\xfd\x00\x00\xc0\x00\x00"), "before zstd 0.8", "zstd -dc"},
		"zstd, then gzip":     {slices.Concat(forms["zstd"], forms["gzip"]), "gzip for a later part", "zstd -dc"},
		"gzip, then lz4":      {slices.Concat(forms["gzip"], forms["lz4"]), "lz4 for a later part", "zstd -dc"},
		"lz4 dictionary":      {lz4WithDictionary, "dictionary", "lz4 -dc"},
		"xz of 192 MiB":       {xzWith("\x01", "\x02\x00\x21\x01\x1f\x00\x00\x00"), "128 MiB", "xz -dc"},
		"xz of 3 GiB":         {xzWith("\x01", "\x02\x00\x21\x01\x27\x00\x00\x00"), "128 MiB", "xz -dc"},
		"xz --arm64":          {arm64, "--arm64", "xz -dc"},
		"later xz --arm64":    {slices.Concat(compressWith(t, "xz", data, "-0"), arm64), "--arm64", "xz -dc"},
		"xz check":            {xzWith("\x02", "\x02\x00\x21\x01\x10\x00\x00\x00"), "check", "xz -dc"},
		"randomised bzip2":    {[]byte("BZh91AY&SY\x00\x00\x00\x00\x80\x00\x00\x00"), "randomised", "bzip2 -dc"},
	} {
		err := read(t, c.stored).err
		refusal := expectError[*decompress.UnsupportedError](t, err)
		if _, damaged := errors.AsType[*DamageError](err); damaged || !strings.HasPrefix(err.Error(), "cannot read ") ||
			!strings.Contains(refusal.Feature, c.cause) || !strings.Contains(refusal.Remedy, c.remedy) {
			t.Errorf("%s: %v", name, err)
		}
	}
}

func TestUndeclaredDictionaryIsNamedAsACause(t *testing.T) {
	data := testcap.Pcap(testcap.Random(8, 20, 2))
	for _, program := range []string{"zstd", "lz4"} {
		err := read(t, compressWith(t, program, data, "-D", writeFile(t, data))).err
		if err == nil || !strings.Contains(err.Error(), program+" -dc -D") {
			t.Errorf("%s: %v", program, err)
		}
	}
}
