package files_test

import (
	"bytes"
	"errors"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/capsplit/capsplit/internal/fsys"
	"github.com/capsplit/capsplit/internal/testcap"
	"github.com/capsplit/capsplit/pcapio"
	"github.com/capsplit/capsplit/split"
	"github.com/capsplit/capsplit/split/files"
)

func TestOneClassicFileSaysWhatDoesNotFit(t *testing.T) {
	packets := testcap.Random(1, 2, 1)
	for cause, later := range map[string]testcap.Format{
		"finer than microseconds": {Nanos: true},
		"link type 101":           {LinkTypes: []uint16{testcap.Raw}},
	} {
		capture := slices.Concat(testcap.Pcapng(packets), later.Pcapng(packets))
		source, err := pcapio.NewReader(t.Context(), pcapio.NewInput("in", bytes.NewReader(capture)), pcapio.ReadOptions{})
		if err != nil {
			t.Fatal(err)
		}
		out, err := files.CreateOneFile(t.Context(), filepath.Join(t.TempDir(), "out.pcap.gz"), files.Format{Compression: files.Gzip}, fsys.TargetOptions{})
		if err != nil {
			t.Fatal(err)
		}
		_, err = split.Run(t.Context(), source, split.Options{}, out.Sinks()...)
		if err == nil || !strings.Contains(err.Error(), cause) {
			t.Errorf("got %v, want an error with %q", err, cause)
		}
		_, err = out.Close()
		if err := errors.Join(err, out.Release(false), source.Close()); err != nil {
			t.Error(err)
		}
	}
}
