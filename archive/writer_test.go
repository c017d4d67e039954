package archive

import (
	"bytes"
	"errors"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/capsplit/capsplit/internal/fsys"
	"github.com/capsplit/capsplit/internal/notice"
	"github.com/capsplit/capsplit/internal/testcap"
	"github.com/capsplit/capsplit/pcapio"
	"github.com/capsplit/capsplit/split"
)

func captures() map[string][]byte {
	packets := awkward(1, 400)
	giant := slices.Insert(slices.Clone(packets[:20]), 9, testcap.Packet{Time: testcap.Start, Frame: bytes.Repeat([]byte("giant"), 50_000)})
	return map[string][]byte{
		"pcap":           testcap.Pcap(packets),
		"big nanos":      testcap.Format{BigEndian: true, Nanos: true}.Pcap(packets),
		"pcapng":         richPcapng(packets),
		"no packets":     testcap.Pcap(nil),
		"empty sections": slices.Concat(testcap.Pcapng(nil), testcap.Format{}.SectionBlock(), testcap.Pcapng(packets[:3])),
		"giant records":  testcap.Format{Secrets: string(make([]byte, 300_000))}.Pcapng(giant),
	}
}

func TestCapturesComeBackByteForByte(t *testing.T) {
	for name, capture := range captures() {
		for _, o := range []Options{{}, {Level: Raw}, {Level: Best}, {sizes: tiny}, {sizes: tiny, Level: Raw, NoSecondaryIndex: true}} {
			archive := store(t, capture, o)
			for _, in := range []*pcapio.Input{pipe(archive), input(t, save(t, "a.capz", archive))} {
				got, err := query(t, in, Query{Read: pcapio.ReadOptions{BatchBytes: 900}})
				if err != nil || !bytes.Equal(got.capture, capture) {
					t.Errorf("%s, %+v, from %s: %d bytes of %d, error %v", name, o, in.Name(), len(got.capture), len(capture), err)
				}
			}
			report, err := VerifyArchive(t.Context(), pipe(archive))
			want := Report{Segments: uint64(len(segmentsOf(t, archive))), Packets: uint64(len(testcap.Read(t, capture).Packets))}
			if err != nil || report != want {
				t.Errorf("%s, %+v: verified %+v, %v; want %+v", name, o, report, err, want)
			}
		}
	}
}

func TestStockZstdGivesACaptureOfAllPackets(t *testing.T) {
	byTimeAndFrame := func(a, b testcap.Packet) int { return 2*a.Time.Compare(b.Time) + bytes.Compare(a.Frame, b.Frame) }
	for name, capture := range captures() {
		for _, o := range []Options{{sizes: tiny}, {Level: Raw}} {
			zstd := exec.Command(testcap.Tool(t, "zstd"), "-d")
			zstd.Stdin = bytes.NewReader(store(t, capture, o))
			got, want := testcap.Read(t, must(zstd.Output())(t)), testcap.Read(t, capture)
			slices.SortFunc(got.Packets, byTimeAndFrame)
			slices.SortFunc(want.Packets, byTimeAndFrame)
			if !slices.EqualFunc(got.Frames(), want.Frames(), bytes.Equal) || len(got.Blocks) != len(want.Blocks) {
				t.Errorf("%s: %d packets and %d blocks, want %d and %d", name, len(got.Packets), len(got.Blocks), len(want.Packets), len(want.Blocks))
			}
		}
	}
}

func TestThreadsAndWindowsDoNotChangeTheBytes(t *testing.T) {
	capture := richPcapng(awkward(2, 400))
	want := store(t, capture, Options{sizes: tiny, Threads: 1})
	var got bytes.Buffer
	check(t, fill(t, NewWriter(&got, Options{sizes: tiny, Threads: 7}), capture, 300))
	if !bytes.Equal(got.Bytes(), want) {
		t.Error("the archives differ")
	}
}

func TestTheDefaultGroupIsStored(t *testing.T) {
	c := must(Open(t.Context(), pipe(store(t, testcap.Pcap(nil), Options{Group: "seconds=60"})), Query{}))(t)
	defer c.Close()
	if !c.Archive || c.Group != "seconds=60" {
		t.Errorf("got %+v", c)
	}
}

// unfinished passes batches to a writer, but never lets it finish.
type unfinished struct{ sink }

func (unfinished) Finish() error { return nil }

func TestAKilledWriterLosesOnlyTheOpenSegment(t *testing.T) {
	path, capture := filepath.Join(t.TempDir(), "a.capz"), testcap.Pcap(awkward(3, 100))
	w := must(Create(path, Options{}))(t)
	defer w.Close()
	reader := must(pcapio.NewReader(t.Context(), pipe(capture), pcapio.ReadOptions{}))(t)
	defer reader.Close()
	must(split.Run(t.Context(), reader, w.adapt(split.Options{}), unfinished{sink{w}}))(t)

	check(t, sink{w}.Flush())
	if _, _, err := salvage(t, input(t, path+PartSuffix)); !isDamage(err) {
		t.Errorf("a fresh segment was sealed: %v", err)
	}
	w.openedAt = time.Now().Add(-9 * time.Second)
	check(t, sink{w}.Flush())
	var heard notes
	report, err := VerifyArchive(notice.With(t.Context(), &heard), input(t, path+PartSuffix))
	if err != nil || report.Segments != 1 || len(heard) != 1 || !strings.Contains(heard[0], "still being written, complete up to 2023-11-14T22:1") {
		t.Errorf("while it is held: %+v, notes %q, error %v", report, heard, err)
	}
	if got, err := query(t, input(t, path+PartSuffix), Query{}); err != nil || !bytes.Equal(got.capture, capture) {
		t.Errorf("while it is held: read %d bytes of %d, error %v", len(got.capture), len(capture), err)
	}
	check(t, w.Close())
	if got, err := query(t, input(t, path+PartSuffix), Query{}); !isDamage(err) || !bytes.Equal(got.capture, capture) {
		t.Errorf("read %d bytes of %d, error %v", len(got.capture), len(capture), err)
	}
	got, losses, err := salvage(t, input(t, path+PartSuffix))
	if err != nil || !bytes.Equal(got, capture) || len(losses) != 1 || !losses[0].Unbounded {
		t.Errorf("salvaged %d bytes of %d, losses %+v, error %v", len(got), len(capture), losses, err)
	}
	if err := w.Commit(); err == nil {
		t.Error("an unfinished archive got its name")
	}
}

// failingFile takes half of its nth write, and then finds the disk full.
type failingFile struct {
	fsys.File
	writesLeft *int
}

func (f failingFile) Write(data []byte) (int, error) {
	*f.writesLeft--
	if *f.writesLeft != 0 {
		return f.File.Write(data)
	}
	n, _ := f.File.Write(data[:len(data)/2])
	return n, syscall.ENOSPC
}

// failEachWrite runs a job with its first, second, … write failing, until it has no more.
func failEachWrite(t *testing.T, job func() error, check func(nth int)) {
	adopt := fsys.Adopt
	defer func() { fsys.Adopt = adopt }()
	for nth := 1; ; nth++ {
		left := nth
		fsys.Adopt = func(file *os.File) fsys.File { return failingFile{adopt(file), &left} }
		err := job()
		if left > 0 && err == nil && nth > 1 {
			return
		}
		if !errors.Is(err, syscall.ENOSPC) {
			t.Fatalf("write %d failed, and the error is %v", nth, err)
		}
		check(nth)
	}
}

func TestAFailedWriteLeavesTheOldArchive(t *testing.T) {
	path, capture := save(t, "a.capz", []byte("old")), testcap.Pcap(awkward(4, 100))
	kept := false
	failEachWrite(t, func() error {
		w := must(Create(path, Options{Replace: true, sizes: tiny}))(t)
		defer w.Close()
		return errors.Join(fill(t, w, capture, 2000), w.Commit())
	}, func(nth int) {
		if got := must(os.ReadFile(path))(t); string(got) != "old" {
			t.Fatalf("write %d: the old archive is gone", nth)
		}
		in, err := pcapio.OpenInput(path + PartSuffix)
		if errors.Is(err, fs.ErrNotExist) && !kept {
			return // there was no segment to keep yet
		}
		kept = true
		if got, _, err := salvage(t, must(in, err)(t)); err != nil || !bytes.HasPrefix(capture, got) {
			t.Fatalf("write %d: salvaged %d bytes, error %v", nth, len(got), err)
		}
	})
	must(VerifyArchive(t.Context(), input(t, path)))(t)
	if !kept {
		t.Error("no unfinished archive was ever kept")
	}
}

func TestAFailedWriteLeavesNoSidecar(t *testing.T) {
	path := save(t, "x.pcap", testcap.Pcap(awkward(4, 200)))
	failEachWrite(t, func() error {
		err := writeSidecarOf(t, input(t, path), SidecarOptions{sizes: tiny})
		return err
	}, func(nth int) {
		if files := must(os.ReadDir(filepath.Dir(path)))(t); len(files) != 1 {
			t.Fatalf("write %d: left %v", nth, files)
		}
	})
}
