package files_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"
	"pgregory.net/rapid"

	"github.com/capsplit/capsplit/internal/testcap"
	"github.com/capsplit/capsplit/pcapio"
	"github.com/capsplit/capsplit/split"
	"github.com/capsplit/capsplit/split/files"
	"github.com/capsplit/capsplit/split/group"
)

// A trial is one split of a capture in memory.
type trial struct {
	files.Set
	files.Resources
	batchBytes int
	serial     bool
}

func (tr trial) run(capture []byte) (account split.Account, result files.Result, err error) {
	ctx := context.Background()
	source, err := pcapio.NewReader(ctx, pcapio.NewInput("in", bytes.NewReader(capture)), pcapio.ReadOptions{BatchBytes: tr.batchBytes})
	if err != nil {
		return account, result, err
	}
	defer source.Close()
	tr.Prefix = "in"
	claim, err := tr.Begin(ctx)
	if err != nil {
		return account, result, err
	}
	writer, err := claim.Writers(tr.Resources, files.Options{})
	if err != nil {
		return account, result, err
	}
	account, err = split.Run(ctx, source, split.Options{Group: tr.Group, Threads: tr.Threads, Serial: tr.serial}, writer.Sinks()...)
	result, closeErr := writer.Close()
	return account, result, errors.Join(err, closeErr, claim.Release(err == nil))
}

// contents returns each file under dir by its base name, decompressed.
func contents(t rapid.TB, dir string) map[string][]byte {
	t.Helper()
	found := map[string][]byte{}
	err := filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		data, err := os.ReadFile(path)
		name := entry.Name()
		if stem, ok := strings.CutSuffix(name, ".zst"); ok && err == nil {
			name = stem
			data, err = zstdDecoder.DecodeAll(data, nil)
		} else if stem, ok := strings.CutSuffix(name, ".gz"); ok && err == nil {
			var plain io.Reader
			if plain, err = gzip.NewReader(bytes.NewReader(data)); err == nil {
				data, err = io.ReadAll(plain)
			}
			name = stem
		}
		found[name] = data
		return err
	})
	if err != nil {
		t.Fatalf("reading the outputs: %v", err)
	}
	return found
}

var zstdDecoder, _ = zstd.NewReader(nil)

func mustGroup(t rapid.TB, text string) *group.Group {
	g, err := group.Parse(text, group.Options{All: true})
	if err != nil {
		t.Fatalf("%v", err)
	}
	return g
}

// numbered makes each packet's time its number in microseconds, and gives some
// of them a second link type.
func numbered(seed uint64, count, sessions int, mixed bool) []testcap.Packet {
	packets := testcap.Random(seed, count, sessions)
	for i := range packets {
		p := &packets[i]
		p.Time = testcap.Start.Add(time.Duration(i) * time.Microsecond)
		if isARP := p.Frame[13] == 6; mixed && (i+int(seed))%3 == 0 && !isARP {
			p.Frame, p.Interface, p.WireLength = testcap.RawIP(p.Frame), 1, 0
		}
	}
	return packets
}

var twoLinks = testcap.Format{LinkTypes: []uint16{testcap.Ethernet, testcap.Raw}}

func TestOutputsAreExactlyTheInputWhateverTheResources(t *testing.T) {
	root := t.TempDir()
	testcap.CheckProperty(t, func(t *rapid.T) {
		defer os.RemoveAll(filepath.Join(root, "run"))
		mixed := rapid.Bool().Draw(t, "pcapng with two link types")
		packets := numbered(rapid.Uint64Range(0, 1<<20).Draw(t, "seed"), rapid.IntRange(1, 1500).Draw(t, "packets"), rapid.IntRange(1, 60).Draw(t, "sessions"), mixed)
		capture := testcap.Pcap(packets)
		if mixed {
			capture = twoLinks.Pcapng(packets)
		}
		text := rapid.SampledFrom([]string{"session", "flow", "hostpair", "nosplit", "packets=90", "bytes=50k", "shards=5", "service", "interface", "host"}).Draw(t, "group")
		set := files.Set{Dir: filepath.Join(root, "run", "plain"), Group: mustGroup(t, text), Format: files.Format{Type: files.Type(rapid.IntRange(0, 1).Draw(t, "type"))}}
		if _, _, err := (trial{Set: set}).run(capture); err != nil {
			t.Fatal(err)
		}
		want := contents(t, set.Dir)
		checkPartition(t, want, packets, text == "host")

		set.Dir, set.Subdirs = filepath.Join(root, "run", "varied"), rapid.Bool().Draw(t, "subdirs")
		set.Format.Compression = files.Compression(rapid.IntRange(0, 2).Draw(t, "compression"))
		account, result, err := trial{
			Set: set,
			Resources: files.Resources{
				Threads: rapid.IntRange(1, 7).Draw(t, "threads"), OpenFiles: rapid.IntRange(1, 9).Draw(t, "open files"), Memory: rapid.IntRange(1, 400_000).Draw(t, "memory"),
			},
			batchBytes: rapid.IntRange(1, 200_000).Draw(t, "batch"), serial: rapid.Bool().Draw(t, "serial"),
		}.run(capture)
		if err != nil || !maps.EqualFunc(contents(t, set.Dir), want, bytes.Equal) {
			t.Fatalf("the files differ from those of a plain run (error: %v)", err)
		}
		if account.Read != uint64(len(packets)) || account.Written != account.Read || result.Files != uint64(len(want)) {
			t.Fatalf("%+v and %+v for %d packets in %d files", account, result, len(packets), len(want))
		}
	})
}

// checkPartition checks that the files hold each packet unaltered, in order, and once or, if allowed, twice.
func checkPartition(t rapid.TB, outputs map[string][]byte, packets []testcap.Packet, twice bool) {
	copies := make([]int, len(packets))
	for name, data := range outputs {
		capture, err := testcap.Parse(data)
		if err != nil || len(capture.Packets) == 0 {
			t.Fatalf("%s has %d packets: %v", name, len(capture.Packets), err)
		}
		last := -1
		for _, got := range capture.Packets {
			number := int(got.Time.Sub(testcap.Start).Microseconds())
			if number <= last || !bytes.Equal(got.Frame, packets[number].Frame) || got.LinkType != twoLinks.LinkTypes[packets[number].Interface] {
				t.Fatalf("%s: packet %d is altered or out of order", name, number)
			}
			last = number
			copies[number]++
		}
	}
	if slices.Min(copies) != 1 && !twice || slices.Min(copies) == 0 || slices.Max(copies) > 1 && !twice || slices.Max(copies) > 2 {
		t.Fatalf("packets were written from %d to %d times", slices.Min(copies), slices.Max(copies))
	}
}

func TestCuttingACaptureAnywhereKeepsEveryWholePacket(t *testing.T) {
	packets := testcap.Packets(testcap.UDP("10.0.0.1:1", "10.0.0.2:2", nil), testcap.ARP("10.0.0.1", "10.0.0.2"), testcap.UDP("10.0.0.2:2", "10.0.0.1:1", nil))
	root := t.TempDir()
	for i, encode := range []func([]testcap.Packet) []byte{testcap.Pcap, testcap.Pcapng} {
		capture, whole := encode(packets), 0
		for size := len(encode(nil)); size <= len(capture); size++ {
			if whole < len(packets) && size == len(encode(packets[:whole+1])) {
				whole++
			}
			set := files.Set{Dir: filepath.Join(root, fmt.Sprint(i, size)), Group: group.Sessions()}
			_, _, err := trial{Set: set}.run(capture[:size])
			if _, cut := errors.AsType[*pcapio.CutError](err); cut == (size == len(encode(packets[:whole]))) || !cut && err != nil {
				t.Fatalf("cut at %d: %v", size, err)
			}
			got := 0
			for name, data := range contents(t, set.Dir) {
				if !files.IsMarker(name) {
					got += len(testcap.Read(t, data).Packets)
				}
			}
			if got != whole {
				t.Fatalf("cut at %d: %d packets, want %d", size, got, whole)
			}
		}
	}
}

func TestAppendingEqualsOneRun(t *testing.T) {
	packets := numbered(3, 900, 12, true)
	for _, format := range []files.Format{{}, {Type: files.Pcapng}, {Compression: files.Gzip}, {Compression: files.Zstd}, {Type: files.Pcapng, Compression: files.Zstd}} {
		set := files.Set{Dir: t.TempDir(), Group: group.Sessions(), Format: format, Earlier: files.Append}
		for part := range slices.Chunk(packets, 300) {
			if _, _, err := (trial{Set: set, Resources: files.Resources{Memory: 1}}).run(twoLinks.Pcapng(part)); err != nil {
				t.Fatal(err)
			}
		}
		checkPartition(t, contents(t, set.Dir), packets, false)
	}
}

func TestNoMoreFilesAreOpenThanAllowed(t *testing.T) {
	injector := testcap.InjectFaults(t)
	capture := testcap.Pcap(testcap.Random(1, 20_000, 8))
	for _, most := range []int{1, 3} {
		injector.MostOpen.Store(0)
		set := files.Set{Dir: t.TempDir(), Group: group.Sessions()}
		if _, _, err := (trial{Set: set, Resources: files.Resources{Threads: 4, OpenFiles: most}}).run(capture); err != nil {
			t.Fatal(err)
		}
		if got := injector.MostOpen.Load(); got > int64(most) || injector.Leaked() != 0 {
			t.Errorf("%d files open at once and %d left open, with a limit of %d", got, injector.Leaked(), most)
		}
	}
}

// The pieces of a .zst file are compressed apart and joined as one frame. Short
// periods at their starts would tempt the encoder to use its initial repeat offsets.
func TestZstdPiecesFormOneFrameThatStockZstdReads(t *testing.T) {
	var frames [][]byte
	for i := range 3000 {
		frames = append(frames, testcap.UDP("10.0.0.1:1", "10.0.0.2:2", bytes.Repeat([]byte("abcdefgh")[:1+i%8], 1+i%150)))
	}
	capture := testcap.Pcap(testcap.Packets(frames...))
	for kind, name := range map[files.Type]string{files.Pcap: "in.NoSplit.pcap", files.Payload: "in.NoSplit.bin"} {
		plain := files.Set{Dir: t.TempDir(), Group: mustGroup(t, "nosplit"), Format: files.Format{Type: kind}}
		packed := plain
		packed.Dir, packed.Format.Compression = t.TempDir(), files.Zstd
		for _, set := range []files.Set{plain, packed} {
			if _, _, err := (trial{Set: set, Resources: files.Resources{Memory: 1}, batchBytes: 999}).run(capture); err != nil {
				t.Fatal(err)
			}
		}
		path := filepath.Join(packed.Dir, name+".zst")
		got, err := exec.Command(testcap.Tool(t, "zstd"), "-dc", path).Output()
		if err != nil || !bytes.Equal(got, contents(t, plain.Dir)[name]) {
			t.Errorf("zstd gives other bytes (error: %v)", err)
		}
		if stored, _ := os.ReadFile(path); bytes.Count(stored, []byte{0x28, 0xb5, 0x2f, 0xfd}) != 1 {
			t.Errorf("%s is not one frame", path)
		}
	}
}

func TestAFileThatAppearsDuringARunIsLeftAlone(t *testing.T) {
	set := files.Set{Dir: t.TempDir(), Prefix: "in", Group: mustGroup(t, "nosplit")}
	if err := files.Preflight(t.Context(), []*files.Set{&set}, nil); err != nil {
		t.Fatal(err)
	}
	path := filepath.Join(set.Dir, "in.NoSplit.pcap")
	if err := os.WriteFile(path, []byte("mine"), 0o666); err != nil {
		t.Fatal(err)
	}
	_, _, err := trial{Set: set}.run(testcap.Pcap(testcap.Random(1, 5, 1)))
	if kept, _ := os.ReadFile(path); err == nil || string(kept) != "mine" {
		t.Errorf("the file holds %q, and the error is %v", kept, err)
	}
}
