package open

import (
	"bytes"
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/capsplit/capsplit/archive"
	"github.com/capsplit/capsplit/internal/testcap"
	"github.com/capsplit/capsplit/pcapio"
	"github.com/capsplit/capsplit/split"
	"github.com/capsplit/capsplit/split/filter"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func atBytes(data []byte) *Input { return At("test", bytes.NewReader(data), int64(len(data))) }

func fileWith(t *testing.T, data []byte) *Input {
	t.Helper()
	path := filepath.Join(t.TempDir(), "test")
	if err := os.WriteFile(path, data, 0o600); err != nil {
		t.Fatal(err)
	}
	return Path(path)
}

func archived(t *testing.T, data []byte, group string) []byte {
	t.Helper()
	var stored bytes.Buffer
	capture, writer := must(Read(t.Context(), []*Input{atBytes(data)}, Options{})), archive.NewWriter(&stored, archive.Options{Group: group})
	_, err := writer.Run(t.Context(), capture, split.Options{})
	if err := errors.Join(err, writer.Close(), capture.Close()); err != nil {
		t.Fatal(err)
	}
	return stored.Bytes()
}

// contentOf returns the blocks and records that inputs yield, but for the packets
// from a time on.
func contentOf(t *testing.T, o Options, inputs ...*Input) (data []byte) {
	t.Helper()
	capture := must(Read(t.Context(), inputs, o))
	var err error
	for batch := new(pcapio.Batch); err == nil; batch.Release() {
		err = capture.Next(t.Context(), batch)
		for block, packet := range batch.Parts() {
			if block != nil {
				data = append(data, block.Bytes...)
			} else if until := o.Selection.Until; until == nil || packet.Time().Compare(*until) < 0 {
				data = append(data, packet.Record...)
			}
		}
	}
	if closeErr := capture.Close(); !errors.Is(err, io.EOF) || closeErr != nil {
		t.Fatal(err, closeErr)
	}
	return data
}

func TestEveryKindOfInputYieldsTheCapture(t *testing.T) {
	data := testcap.Pcapng(testcap.Random(1, 300, 5))
	for form, stored := range map[string][]byte{"plain": data, "archive": archived(t, data, "")} {
		kept := Stream("test", bytes.NewReader(stored))
		if err := kept.Keep(t.Context()); err != nil {
			t.Fatal(err)
		}
		t.Cleanup(func() { _ = kept.Forget() })
		for i, in := range []*Input{fileWith(t, stored), atBytes(stored), Stream("test", bytes.NewReader(stored)), kept, kept} {
			if !bytes.Equal(contentOf(t, Options{}, in), data) {
				t.Errorf("%s input %d yields other bytes", form, i)
			}
		}
	}
}

func TestAnIndexIsOfferedOnlyForUnchangedPackets(t *testing.T) {
	in := atBytes(archived(t, testcap.Pcap(testcap.Random(1, 30, 5)), ""))
	ix := must(Index(t.Context(), in, Options{}))
	if ix == nil || ix.Packets() != 30 || ix.Close() != nil {
		t.Fatalf("the index is %+v", ix)
	}
	for _, repairs := range []Repairs{{Salvage: true}, {Shift: 1}, {Reorder: true}, {Dedup: 1}} {
		if must(Index(t.Context(), in, Options{Repairs: repairs})) != nil {
			t.Errorf("there is an index under %+v", repairs)
		}
	}
}

func TestAMergeHasTheSameBlocksFromCapturesAndArchives(t *testing.T) {
	f, early, late := testcap.Format{}, testcap.Random(1, 50, 3), testcap.Random(2, 50, 3)
	for i := range late {
		late[i].Time = late[i].Time.Add(time.Hour)
	}
	captures := [][]byte{
		testcap.Format{LinkTypes: []uint16{testcap.Raw}}.Pcap(late),
		slices.Concat(f.Pcapng(late), f.InterfaceBlock(105)),
		slices.Concat(f.Pcapng(early), f.InterfaceBlock(113), f.SecretsBlock("key\n")),
	}
	var plain, stored []*Input
	for _, data := range captures {
		plain, stored = append(plain, atBytes(data)), append(stored, atBytes(archived(t, data, "")))
	}
	for _, seconds := range []int64{-60, 60, 7200} {
		o := Options{Selection: filter.Selection{Until: &pcapio.Time{Seconds: testcap.Start.Unix() + seconds}}}
		if !bytes.Equal(contentOf(t, o, plain...), contentOf(t, o, stored...)) {
			t.Errorf("the merges until second %d differ", seconds)
		}
	}
}

func TestInspectTellsInputsApartAndKeepsSmallOnes(t *testing.T) {
	data := testcap.Pcap(testcap.Random(1, 10, 2))
	inputs := []*Input{fileWith(t, data), fileWith(t, archived(t, data, "host")), fileWith(t, []byte("notes")), Stream("test", nil)}
	found := Inspect(t.Context(), inputs)
	if _, foreign := errors.AsType[*pcapio.NotCaptureError](found[2].Err); !foreign || found[0] != (Inspection{}) ||
		found[1] != (Inspection{Group: "host"}) || found[3] != (Inspection{}) {
		t.Errorf("%+v", found)
	}
	if err := os.Remove(inputs[0].Name()); err != nil || !bytes.Equal(contentOf(t, Options{}, inputs[0]), data) {
		t.Errorf("the file was not kept: %v", err)
	}
}

func TestEveryPassSeesAGrowingFileAlike(t *testing.T) {
	data := testcap.Pcap(testcap.Random(1, 10, 2))
	in := fileWith(t, data)
	contentOf(t, Options{}, in)
	if err := os.WriteFile(in.Name(), slices.Concat(data, data[24:]), 0o600); err != nil {
		t.Fatal(err)
	}
	if !bytes.Equal(contentOf(t, Options{}, in), data) {
		t.Error("the second pass saw more")
	}
}

func TestTeeGetsEveryStoredByteOnce(t *testing.T) {
	data := testcap.Pcap(testcap.Random(1, 10, 2))
	for _, in := range []*Input{Stream("test", bytes.NewReader(data)), atBytes(data)} {
		var copied bytes.Buffer
		in.Tee = func(string) io.Writer { return &copied }
		contentOf(t, Options{Repairs: Repairs{Reorder: true}}, in)
		if !bytes.Equal(copied.Bytes(), data) {
			t.Errorf("%d of %d bytes", copied.Len(), len(data))
		}
	}
}

func TestKeepEndsWithItsContext(t *testing.T) {
	silent, writer := io.Pipe()
	defer writer.Close()
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	in := Stream("test", silent)
	if err := errors.Join(in.Keep(ctx), in.Forget()); err != nil {
		t.Error(err)
	}
}
