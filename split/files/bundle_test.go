package files

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"
	"pgregory.net/rapid"

	"github.com/capsplit/capsplit/internal/fsys"
	"github.com/capsplit/capsplit/internal/testcap"
	"github.com/capsplit/capsplit/pcapio"
	"github.com/capsplit/capsplit/split"
	"github.com/capsplit/capsplit/split/group"
	"github.com/capsplit/capsplit/split/session"
	"github.com/capsplit/capsplit/split/splittest"
)

type member struct {
	name string
	data []byte
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func feedCapture(capture []byte, g *group.Group, sinks ...split.Sink) error {
	ctx := context.Background()
	source := must(pcapio.NewReader(ctx, pcapio.NewInput("in", bytes.NewReader(capture)), pcapio.ReadOptions{BatchBytes: 50_000}))
	_, err := split.Run(ctx, source, split.Options{Group: g}, sinks...)
	return errors.Join(err, source.Close())
}

func bundled(capture []byte, set Set, kind BundleKind, r Resources) ([]byte, error) {
	var out bytes.Buffer
	space := &fsys.ScratchSpace{}
	w := NewBundleWriter(&out, kind, set.Format.Compression, space)
	set.Format.Compression = MemberCompression(kind, set.Format.Compression)
	g := must(w.Spool(&set, r, Options{}))
	err := feedCapture(capture, set.Group, g.Sinks()...)
	_, closeErr := g.Close()
	err = errors.Join(err, closeErr, w.Add(context.Background(), g, r.Threads), w.Finish(), g.Free(), space.Close())
	return out.Bytes(), err
}

// inDirectory returns the plain files of an ordinary split, in order of first packet.
func inDirectory(t rapid.TB, capture []byte, set Set) (members []member) {
	claim := must(set.Begin(context.Background()))
	writer := must(claim.Writers(Resources{}, Options{}))
	var keys []session.Key
	err := feedCapture(capture, set.Group, append(writer.Sinks(), splittest.Watch(func(w *session.Batch) {
		for _, entry := range w.Entries {
			if !slices.Contains(keys, entry.Key) {
				keys = append(keys, entry.Key)
			}
		}
	}))...)
	result, closeErr := writer.Close()
	for _, key := range keys {
		for part := uint32(1); part < 4; part++ {
			if data, err := os.ReadFile(filepath.Join(set.Path(), set.Name(&key, part))); err == nil {
				members = append(members, member{filepath.ToSlash(filepath.Join(set.Below, set.Name(&key, part))), decompress(set.Name(&key, part), data)})
			}
		}
	}
	if err := errors.Join(err, closeErr, claim.Release(true)); err != nil || result.Files != uint64(len(members)) {
		t.Fatalf("%d of %d files were found: %v", len(members), result.Files, err)
	}
	return members
}

var zstdDecoder = must(zstd.NewReader(nil))

func decompress(name string, data []byte) []byte {
	switch filepath.Ext(name) {
	case ".gz":
		return must(io.ReadAll(must(gzip.NewReader(bytes.NewReader(data)))))
	case ".zst":
		return must(zstdDecoder.DecodeAll(data, nil))
	}
	return data
}

func unpack(kind BundleKind, data []byte) (members []member) {
	switch kind {
	case Zip:
		for _, file := range must(zip.NewReader(bytes.NewReader(data), int64(len(data)))).File {
			members = append(members, member{file.Name, must(io.ReadAll(must(file.Open())))})
		}
	case Tar:
		reader := tar.NewReader(bytes.NewReader(data))
		for header, err := reader.Next(); !errors.Is(err, io.EOF); header, err = reader.Next() {
			members = append(members, member{must(header, err).Name, must(io.ReadAll(reader))})
		}
	case Frames:
		for len(data) > 0 {
			size := le.Uint64(data)
			members, data = append(members, member{"", data[8:][:size]}), data[8+size:]
		}
	}
	return members
}

func TestABundleHoldsTheFilesOfADirectory(t *testing.T) {
	root := t.TempDir()
	testcap.CheckProperty(t, func(t *rapid.T) {
		defer os.RemoveAll(filepath.Join(root, "out"))
		packets := testcap.Random(rapid.Uint64Range(0, 1<<20).Draw(t, "seed"), rapid.SampledFrom([]int{1, 40, 300, 2500}).Draw(t, "packets"), rapid.IntRange(1, 30).Draw(t, "sessions"))
		capture := testcap.Pcap(packets)
		if rapid.Bool().Draw(t, "two link types") {
			for i := range packets {
				if p := &packets[i]; i%3 == 1 && p.Frame[13] != 6 {
					p.Frame, p.Interface, p.WireLength = testcap.RawIP(p.Frame), 1, 0
				}
			}
			capture = testcap.Format{LinkTypes: []uint16{testcap.Ethernet, testcap.Raw}}.Pcapng(packets)
		}
		set := Set{
			Dir: filepath.Join(root, "out"), Below: rapid.SampledFrom([]string{"", "é", strings.Repeat("d", 45)}).Draw(t, "below"), Prefix: "in",
			Group:   must(group.Parse(rapid.SampledFrom([]string{"session", "host", "nosplit", "shards=2"}).Draw(t, "group"), group.Options{All: true})),
			Subdirs: rapid.Bool().Draw(t, "subdirs"),
			Format:  Format{Type: Type(rapid.IntRange(0, 2).Draw(t, "type")), Compression: Compression(rapid.IntRange(0, 2).Draw(t, "compression"))},
		}
		kind := BundleKind(rapid.IntRange(0, 2).Draw(t, "kind"))
		one, err := bundled(capture, set, kind, Resources{Threads: 1})
		many, manyErr := bundled(capture, set, kind, Resources{Threads: rapid.IntRange(2, 6).Draw(t, "threads"), Memory: rapid.IntRange(1, 400_000).Draw(t, "memory")})
		if err != nil || manyErr != nil || !bytes.Equal(one, many) {
			t.Fatalf("the bundle depends on the resources (errors: %v, %v)", err, manyErr)
		}
		set.Format.Compression = MemberCompression(kind, set.Format.Compression)
		if !slices.EqualFunc(unpack(kind, one), inDirectory(t, capture, set), func(got, want member) bool {
			return (got.name == want.name || kind == Frames) && bytes.Equal(decompress(want.name, got.data), want.data)
		}) {
			t.Fatal("the members are not the files, or not in their order")
		}
	})
}

func TestStockToolsReadABundleOfMoreThan65535Members(t *testing.T) {
	const count = 66000
	packets := slices.Repeat(testcap.Packets(testcap.UDP("10.0.0.1:1", "10.0.0.2:2", nil)), count)
	set := Set{Prefix: strings.Repeat("p", 82), Group: must(group.Parse("packets=1", group.Options{}))}
	for kind, command := range map[BundleKind][]string{Zip: {"unzip", "-p"}, Tar: {"tar", "-xOf"}} {
		path := filepath.Join(t.TempDir(), "bundle")
		if err := os.WriteFile(path, must(bundled(testcap.Pcap(packets), set, kind, Resources{})), 0o600); err != nil {
			t.Fatal(err)
		}
		got, err := exec.Command(testcap.Tool(t, command[0]), command[1], path).Output()
		if err != nil || !bytes.Equal(got, bytes.Repeat(testcap.Pcap(packets[:1]), count)) {
			t.Errorf("%s gives %d bytes: %v", command[0], len(got), err)
		}
	}
}

// sparse is a file of zeros but for its start and its end.
type sparse struct {
	head, tail []byte
	size       int64
}

func (s *sparse) ReadAt(data []byte, offset int64) (int, error) {
	clear(data)
	if offset < int64(len(s.head)) {
		copy(data, s.head[offset:])
	}
	if at := s.size - int64(len(s.tail)) - offset; at < int64(len(data)) {
		copy(data[max(at, 0):], s.tail[max(-at, 0):])
	}
	return len(data), nil
}

func TestSizesAndOffsetsBeyondTheirFields(t *testing.T) {
	giant, next := &entry{name: []byte("giant"), size: 9 << 30, stored: 9 << 30}, &entry{name: []byte("next")}
	header, err := tar.NewReader(bytes.NewReader(tarLayout{}.appendHeader(nil, giant))).Next()
	if err != nil || header.Size != giant.size {
		t.Errorf("tar: %+v, %v", header, err)
	}

	z := &zipLayout{directory: new(fsys.ScratchSpace).NewSpool()}
	head, tail := z.appendHeader(nil, giant), bytes.NewBuffer(z.appendHeader(nil, next))
	offset := int64(len(head)) + giant.size
	end := offset + int64(tail.Len())
	if err := errors.Join(z.record(giant, 0), z.record(next, offset), z.finish(tail, end)); err != nil {
		t.Fatal(err)
	}
	file := &sparse{head, tail.Bytes(), offset + int64(tail.Len())}
	var got []string
	for _, f := range must(zip.NewReader(file, file.size)).File {
		got = append(got, fmt.Sprint(f.Name, f.UncompressedSize64, must(f.DataOffset())))
	}
	if want := []string{fmt.Sprint("giant", giant.size, len(head)), fmt.Sprint("next", 0, end)}; !slices.Equal(got, want) {
		t.Errorf("zip: got %v, want %v", got, want)
	}
}

func TestUnzipGivesAMemberItsTimeInAnyZone(t *testing.T) {
	packets, dir := testcap.Packets(testcap.UDP("10.0.0.1:1", "10.0.0.2:2", nil)), t.TempDir()
	path := testcap.WriteTemp(t, "b.zip", must(bundled(testcap.Pcap(packets), Set{Prefix: "in", Group: group.Sessions()}, Zip, Resources{})))
	unzip := exec.Command(testcap.Tool(t, "unzip"), "-q", path, "-d", dir)
	unzip.Env = append(os.Environ(), "TZ=JST-9")
	if err := unzip.Run(); err != nil {
		t.Fatal(err)
	}
	if got := must(must(os.ReadDir(dir))[0].Info()).ModTime(); got.Unix() != packets[0].Time.Unix() {
		t.Errorf("the file's time is %v, want %v", got, packets[0].Time)
	}
}

// The last packet is longer than the header's snap length, so the header changes after the file has been begun.
func TestALargeMemberIsWholeAlsoIfItsHeaderChanges(t *testing.T) {
	const snapLengthAt, snapLength = 16, 4000
	packets := testcap.Random(1, 10_000, 5)
	last := &packets[len(packets)-1]
	last.Frame, last.WireLength = append(last.Frame, make([]byte, snapLength)...), 0
	unchanged := testcap.Pcap(packets)
	if len(unchanged) < 3*chunkBytes {
		t.Fatal("the member is not large")
	}
	widened := slices.Clone(unchanged)
	le.PutUint32(widened[snapLengthAt:], snapLength)
	for _, capture := range [][]byte{unchanged, widened} {
		set := Set{Dir: t.TempDir(), Prefix: "in", Group: group.Whole()}
		want := inDirectory(t, capture, set)
		for _, kind := range []BundleKind{Zip, Tar, Frames} {
			got := unpack(kind, must(bundled(capture, set, kind, Resources{Threads: 3})))
			if len(got) != 1 || !bytes.Equal(got[0].data, want[0].data) {
				t.Errorf("the member of kind %d is not the file", kind)
			}
		}
	}
}
