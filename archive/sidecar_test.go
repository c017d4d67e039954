package archive

import (
	"bytes"
	"compress/gzip"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/capsplit/capsplit/index/column"
	"github.com/capsplit/capsplit/internal/notice"
	"github.com/capsplit/capsplit/internal/testcap"
	"github.com/capsplit/capsplit/pcapio"
)

var fewBytes = SidecarOptions{sizes: sizes{segmentBytes: 600, partBytes: 100}}

func TestADamagedSidecarChangesNoResult(t *testing.T) {
	t.Parallel()
	capture, _ := small(t)
	path := indexed(t, capture, fewBytes)
	want := must(query(t, input(t, path), smallQuery))(t)
	sidecar := must(os.ReadFile(path + SidecarSuffix))(t)
	file := must(os.OpenFile(path+SidecarSuffix, os.O_WRONLY, 0))(t)
	defer file.Close()
	expectSame := func(what string, at int) {
		got := must(query(t, input(t, path), smallQuery))(t)
		if err := got.differsFrom(want); err != nil || got.narrowed == (got.warning != nil) {
			t.Fatalf("%s at %d: %v; narrowed %v, warning %v", what, at, err, got.narrowed, got.warning)
		}
	}
	for at := range sidecar {
		damaged := slices.Clone(sidecar)
		damaged[at] ^= 1 << (at % 8)
		must(file.WriteAt(damaged, 0))(t)
		expectSame("flipped", at)
	}
	for size := len(sidecar) - 1; size >= 0; size-- {
		check(t, file.Truncate(int64(size)))
		expectSame("cut", size)
	}
}

func TestAStaleSidecarIsNotUsed(t *testing.T) {
	packets := testcap.Random(1, 300, 30)
	capture := testcap.Pcap(packets)
	packets[150].Frame = slices.Clone(packets[150].Frame)
	packets[150].Frame[0]++
	edited := testcap.Pcap(packets)
	for name, c := range map[string]struct {
		content  []byte
		timeMove time.Duration
		stale    bool
	}{
		"grown":                   {append(slices.Clone(capture), capture[24:]...), 0, true},
		"edited":                  {edited, time.Second, true},
		"edited, time put back":   {edited, 0, true},
		"copied back as it stood": {capture, 0, false},
	} {
		path := indexed(t, capture, fewBytes)
		modified := must(os.Stat(path))(t).ModTime().Add(c.timeMove)
		sidecar := must(os.Open(path + SidecarSuffix))(t)
		// The clock of a file system ticks only every few milliseconds.
		for changed := false; !changed; runtime.Gosched() {
			check(t, errors.Join(os.WriteFile(path, c.content, 0o644), os.Chtimes(path, modified, modified)))
			file := must(os.Open(path))(t)
			changed = ChangeTime(file) > ChangeTime(sidecar)
			file.Close()
		}
		sidecar.Close()
		got := must(query(t, input(t, path), smallQuery))(t)
		check(t, got.differsFrom(must(query(t, pipe(c.content), smallQuery))(t)))
		if got.narrowed == c.stale || c.stale && !strings.Contains(got.warning.Error(), "no longer matches") {
			t.Errorf("%s: narrowed %v, warning %v", name, got.narrowed, got.warning)
		}
	}
}

func TestACutCaptureIsIndexedAndStillReportedAsCut(t *testing.T) {
	capture, _ := small(t)
	path := save(t, "x.pcapng", capture[:len(capture)-50])
	indexErr := writeSidecarOf(t, input(t, path), fewBytes)
	got, gotErr := query(t, input(t, path), smallQuery)
	check(t, os.Remove(path+SidecarSuffix))
	want, wantErr := query(t, input(t, path), smallQuery)
	check(t, got.differsFrom(want))
	for _, err := range []error{indexErr, gotErr} {
		if cut, ok := errors.AsType[*pcapio.CutError](err); !ok || cut.Error() != wantErr.Error() || !got.narrowed {
			t.Errorf("got %v, want %v; narrowed %v", err, wantErr, got.narrowed)
		}
	}
}

func TestWhatCannotBeIndexed(t *testing.T) {
	capture, archive := small(t)
	var zipped bytes.Buffer
	zipper := gzip.NewWriter(&zipped)
	must(zipper.Write(capture))(t)
	check(t, zipper.Close())
	occupied := save(t, "x.pcap", capture)
	check(t, os.WriteFile(occupied+SidecarSuffix, []byte("a stranger's notes"), 0o644))
	damaged := save(t, "x.pcap", append(testcap.Pcap(nil), bytes.Repeat([]byte{0xff}, 99)...))
	for want, in := range map[string]*pcapio.Input{
		"it is a stream":                pipe(capture),
		"it is an archive":              input(t, save(t, "x", archive)),
		"it is compressed with gzip":    input(t, save(t, "x", zipped.Bytes())),
		"something other than an index": input(t, occupied),
		"is damaged at byte 24":         input(t, damaged),
	} {
		if err := writeSidecarOf(t, in, SidecarOptions{}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
	if _, err := os.Stat(damaged + SidecarSuffix); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("a damaged capture got a sidecar: %v", err)
	}
}

func TestIndexingAgainReplacesTheSidecar(t *testing.T) {
	capture, _ := small(t)
	path := indexed(t, testcap.Pcap(nil), fewBytes)
	check(t, os.WriteFile(path, capture, 0o644))
	check(t, writeSidecarOf(t, input(t, path), fewBytes))
	if got := must(query(t, input(t, path), smallQuery))(t); !got.narrowed {
		t.Errorf("the index is not used: %v", got.warning)
	}
}

// notes collects the notices of a query.
type notes []string

func (n *notes) Warning(message string) { *n = append(*n, "warning: "+message) }
func (n *notes) Note(message string)    { *n = append(*n, message) }

// openWithNotes reports whether a query is narrowed, and what it says.
func openWithNotes(t *testing.T, path string, q Query) (narrowed bool, said string) {
	var heard notes
	c := must(Open(notice.With(t.Context(), &heard), input(t, path), q))(t)
	check(t, c.Close())
	return c.narrowed, strings.Join(heard, "\n")
}

// tooLargeToHash returns a capture that is taken on trust while it is untouched.
func tooLargeToHash() []byte {
	frames := slices.Repeat([][]byte{testcap.UDP("10.0.0.1:1", "10.0.0.2:2", make([]byte, 1000))}, alwaysHashed/1000)
	return testcap.Pcap(testcap.Packets(append(frames, testcap.UDP("10.0.0.1:1", "10.0.0.2:3", nil))...))
}

func TestAnEditIsNoticedAfterBothFilesWereTouched(t *testing.T) {
	capture := tooLargeToHash()
	path := indexed(t, capture, SidecarOptions{})
	if narrowed, said := openWithNotes(t, path, smallQuery); !narrowed || said != "" {
		t.Fatalf("narrowed %v, said %q", narrowed, said)
	}
	modified, later := must(os.Stat(path))(t).ModTime(), time.Now().Add(time.Hour)
	check(t, os.Chmod(path, 0o600))
	if narrowed, said := openWithNotes(t, path, smallQuery); !narrowed || !strings.Contains(said, "each query hashes all of it") {
		t.Errorf("after chmod: narrowed %v, said %q", narrowed, said)
	}
	capture[len(capture)/2]++
	check(t, errors.Join(os.WriteFile(path, capture, 0o600), os.Chtimes(path, modified, modified),
		os.Chtimes(path+SidecarSuffix, later, later), os.Chmod(path+SidecarSuffix, 0o600)))
	if narrowed, said := openWithNotes(t, path, smallQuery); narrowed || !strings.Contains(said, "no longer matches") {
		t.Errorf("after an edit: narrowed %v, said %q", narrowed, said)
	}
}

func TestADirectoryKeepsTheIndexesOfCapturesWithOneName(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "indexes")
	capture, _ := small(t)
	paths := []string{indexed(t, capture, SidecarOptions{Dir: dir, sizes: fewBytes.sizes}), indexed(t, tooLargeToHash(), SidecarOptions{Dir: dir})}
	q := smallQuery
	q.IndexDir = dir
	for _, path := range paths {
		if narrowed, said := openWithNotes(t, path, q); !narrowed || said != "" || isRegular(path+SidecarSuffix) {
			t.Errorf("%s: narrowed %v, said %q", path, narrowed, said)
		}
		byCapture := must(Verify(t.Context(), input(t, path), dir))(t)
		if bySidecar := must(Verify(t.Context(), input(t, byCapture.Sidecar), ""))(t); bySidecar != byCapture || byCapture.Capture != path {
			t.Errorf("verified %+v and %+v", byCapture, bySidecar)
		}
	}
}

func TestVerifyChecksASidecarAndItsCapture(t *testing.T) {
	capture, _ := small(t)
	path := indexed(t, capture, fewBytes)
	sidecar := must(os.ReadFile(path + SidecarSuffix))(t)
	for at := bodyAt; at < len(sidecar); at += 7 {
		damaged := slices.Clone(sidecar)
		damaged[at]++
		check(t, os.WriteFile(path+SidecarSuffix, damaged, 0o644))
		if _, err := Verify(t.Context(), input(t, path), ""); !isDamage(err) {
			t.Fatalf("byte %d: %v", at, err)
		}
	}
	capture[len(capture)/2]++
	check(t, errors.Join(os.WriteFile(path+SidecarSuffix, sidecar, 0o644), os.WriteFile(path, capture, 0o644)))
	_, err := Verify(t.Context(), input(t, path+SidecarSuffix), "")
	if _, stale := errors.AsType[*StaleError](err); !stale {
		t.Errorf("got %v", err)
	}
	check(t, os.Remove(path))
	if got := must(Verify(t.Context(), input(t, path+SidecarSuffix), ""))(t); got.Capture != "" || got.Packets != 16 {
		t.Errorf("without its capture: %+v", got)
	}
}

func TestStoredWarningsAreRecognised(t *testing.T) {
	for _, warnings := range [][]string{nil, {"\x00 holds nanoseconds", "another"}} {
		body := column.AppendBytes(column.AppendWords(nil, 7), []byte("/path"))
		body = column.AppendNumbers(body, uint64(len(warnings)))
		for _, warning := range warnings {
			body = column.AppendBytes(body, []byte(warning))
		}
		file := appendEnvelope(nil, statusTag, column.AppendWords(body, uint64(len(body))+8+envelopeBytes))
		size := int64(len(file))
		got := readStatus(&randomReader{file: bytes.NewReader(file), size: size}, size)
		if want := (status{changed: 7, path: "/path", hasWarnings: warnings != nil}); got == nil || *got != want {
			t.Fatalf("got %+v, want %+v", got, want)
		}
		if hides := new(Index).hidesDamage(t.Context(), nil, got); hides != got.hasWarnings {
			t.Errorf("with warnings %q, the sidecar is refused: %v", warnings, hides)
		}
	}
}
