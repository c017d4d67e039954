package pcapio

import (
	"bytes"
	"context"
	"errors"
	"io"
	"slices"
	"testing"

	"github.com/capsplit/capsplit/internal/testcap"
)

// quietStream yields data and then nothing, until the test ends.
func quietStream(t *testing.T, data []byte) *Input {
	silence, writer := io.Pipe()
	t.Cleanup(func() { writer.Close() })
	return NewInput("test", io.MultiReader(bytes.NewReader(data), silence))
}

func TestQuietStreamHoldsNothingBack(t *testing.T) {
	data := testcap.Pcap(testcap.Random(1, 400, 5))
	for name, stored := range compressedForms(t, data) {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			ctx, cancel := context.WithCancel(t.Context())
			defer cancel()
			reader, err := NewReader(ctx, quietStream(t, stored), ReadOptions{})
			if err != nil || !reader.Stream() {
				t.Fatalf("NewReader: %v", err)
			}
			defer reader.Close()
			var batch Batch
			for packets := 0; packets < 400; batch.Release() {
				if err := reader.Next(ctx, &batch); err != nil {
					t.Fatal(err)
				}
				packets += len(batch.Packets)
			}
			cancel()
			if err := reader.Next(ctx, &batch); !errors.Is(err, context.Canceled) {
				t.Errorf("after cancelling: %v", err)
			}
		})
	}
}

func TestCancellingHandsOutWhatWasRead(t *testing.T) {
	data := testcap.Pcap(testcap.Random(2, 50, 5))
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	reader, err := NewReader(ctx, quietStream(t, slices.Concat(data, []byte("part"))), ReadOptions{})
	if err != nil {
		t.Fatal(err)
	}
	defer reader.Close()
	cancel()
	var got reading
	var batch Batch
	for ; err == nil; batch.Release() {
		err = reader.Next(ctx, &batch)
		got.keep(&batch)
	}
	if !errors.Is(err, context.Canceled) || !bytes.Equal(got.bytes, data) {
		t.Errorf("%d of %d bytes, then %v", len(got.bytes), len(data), err)
	}
}

// endless yields a header and then the same records for ever.
func endless(capture []byte) io.Reader {
	records := bytes.NewReader(capture[classicHeader:])
	return io.MultiReader(bytes.NewReader(capture[:classicHeader]), readerFunc(func(buffer []byte) (int, error) {
		if records.Len() == 0 {
			records.Reset(capture[classicHeader:])
		}
		return records.Read(buffer)
	}))
}

func TestCancellingEndsABusyStream(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	reader, err := NewReader(ctx, NewInput("test", endless(testcap.Pcap(testcap.Random(3, 50, 5)))), ReadOptions{BatchBytes: 4096})
	if err != nil {
		t.Fatal(err)
	}
	defer reader.Close()
	cancel()
	for batch := new(Batch); err == nil; batch.Release() {
		err = reader.Next(ctx, batch)
	}
	if !errors.Is(err, context.Canceled) {
		t.Error(err)
	}
}

func TestPartialBatchesShareABuffer(t *testing.T) {
	data := testcap.Pcap(testcap.Packets([]byte("frame")))
	pipe, writer := io.Pipe()
	defer writer.Close()
	go func() { _, _ = writer.Write(data) }()
	reader, err := NewReader(t.Context(), NewInput("test", pipe), ReadOptions{})
	if err != nil {
		t.Fatal(err)
	}
	defer reader.Close()
	var first, second Batch
	err = reader.Next(t.Context(), &first)
	defer first.Release()
	_, writeErr := writer.Write(data[classicHeader:])
	if err := errors.Join(err, writeErr, reader.Next(t.Context(), &second)); err != nil {
		t.Fatal(err)
	}
	defer second.Release()
	if record := first.Packets[0].Record; &record[:len(record)+1][len(record)] != &second.Packets[0].Record[0] {
		t.Error("the second packet does not follow the first in memory")
	}
}
