package capsplit_test

import (
	"bytes"
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"
	"testing"
	"testing/iotest"

	"github.com/capsplit/capsplit"
	"github.com/capsplit/capsplit/internal/testcap"
)

func written(t *testing.T, in capsplit.Input, o capsplit.Options) []byte {
	t.Helper()
	var out bytes.Buffer
	o.Stdout = &out
	if _, err := in.Write(t.Context(), "-", o); err != nil {
		t.Fatal(err)
	}
	return out.Bytes()
}

func TestEveryWayToNameAnInputGivesTheSamePackets(t *testing.T) {
	t.Parallel()
	archive := filepath.Join(t.TempDir(), "sample.capz")
	if _, err := capsplit.Files(sample).Store(t.Context(), archive, capsplit.Options{}); err != nil {
		t.Fatal(err)
	}
	for _, o := range []capsplit.Options{{Ports: []string{"443"}}, {MinPackets: 10}} {
		want, twice := written(t, capsplit.Files(sample), o), written(t, capsplit.Files(sample, sample), o)
		for _, path := range []string{sample, archive} {
			data := testcap.FileBytes(t, path)
			at := capsplit.ReaderAt("x", bytes.NewReader(data), int64(len(data)))
			if !bytes.Equal(written(t, capsplit.Reader("x", bytes.NewBuffer(data)), o), want) || !bytes.Equal(written(t, at, o), want) {
				t.Errorf("%s, %+v: a reader gives other packets", path, o)
			}
			if !bytes.Equal(written(t, capsplit.Join(at, capsplit.Files(sample)), o), twice) {
				t.Errorf("%s, %+v: joined inputs give other packets", path, o)
			}
		}
	}
}

func TestAReadersNameBeginsFileNamesAndStaysInTheDirectory(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	in := capsplit.Reader("../../upload.pcap", bytes.NewReader(testcap.FileBytes(t, sample)))
	if _, err := in.Split(t.Context(), dir, capsplit.Options{Group: "nosplit"}); err != nil {
		t.Fatal(err)
	}
	if _, err := os.Stat(filepath.Join(dir, "upload.pcap.NoSplit.pcap")); err != nil {
		t.Error(err)
	}
}

func TestAReadersErrorIsReturned(t *testing.T) {
	t.Parallel()
	for _, cause := range []error{io.ErrNoProgress, context.DeadlineExceeded} {
		in := capsplit.Reader("x", io.MultiReader(bytes.NewReader(testcap.FileBytes(t, sample)), iotest.ErrReader(cause)))
		if _, err := in.Split(t.Context(), t.TempDir(), capsplit.Options{}); !errors.Is(err, cause) {
			t.Errorf("got %v, want %v", err, cause)
		}
	}
}

func TestAnUnusableReaderIsWrongUsage(t *testing.T) {
	t.Parallel()
	empty := bytes.NewReader(nil)
	for i, in := range []capsplit.Input{{}, capsplit.Reader("x", nil), capsplit.Reader("", empty), capsplit.Join(capsplit.Files(sample), capsplit.ReaderAt("x", empty, -1))} {
		_, err := in.Split(t.Context(), t.TempDir(), capsplit.Options{})
		if _, typed := errors.AsType[*capsplit.UsageError](err); !typed {
			t.Errorf("input %d: %v", i, err)
		}
	}
}
