package repair

import (
	"bytes"
	"context"
	"errors"
	"io"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/capsplit/capsplit/internal/testcap"
	"github.com/capsplit/capsplit/pcapio"
)

var (
	little = testcap.Format{}
	big    = testcap.Format{BigEndian: true}
)

// A reading is all that a source yielded.
type reading struct {
	bytes []byte
	// packets are as the batches describe them, which a reader of the bytes must agree with.
	packets []testcap.Packet
	inputs  []int
	drops   uint64
	skipped uint64
	err     error // nil for a clean end
}

func (r *reading) keep(batch *pcapio.Batch) {
	r.skipped += batch.Skipped
	for i := range batch.Packets {
		r.inputs = append(r.inputs, batch.InputOf(i))
	}
	for block, p := range batch.Parts() {
		if block != nil {
			drops, _ := block.Drops()
			r.bytes, r.drops = append(r.bytes, block.Bytes...), r.drops+drops
			continue
		}
		r.bytes = append(r.bytes, p.Record...)
		r.packets = append(r.packets, testcap.Packet{
			Time: time.Unix(p.Time().Seconds, int64(p.Time().Nanos)), Frame: bytes.Clone(p.Frame()),
			WireLength: int(p.WireLength()), LinkType: p.Interface.LinkType,
		})
	}
}

// drain reads and closes a source.
func drain(ctx context.Context, t testing.TB, source pcapio.Source) (r reading) {
	t.Helper()
	for batch := new(pcapio.Batch); ; batch.Release() {
		r.err = source.Next(ctx, batch)
		if r.err != nil {
			if len(batch.Packets)+len(batch.Blocks) > 0 {
				t.Errorf("a batch came with the error %v", r.err)
			}
			break
		}
		if batch.First != uint64(len(r.packets)) {
			t.Errorf("after %d packets came number %d", len(r.packets), batch.First)
		}
		r.keep(batch)
	}
	r.err = unlessEOF(r.err)
	if err := source.Close(); err != nil {
		t.Errorf("Close: %v", err)
	}
	return r
}

func sourceOf(t testing.TB, data []byte, batchBytes int) pcapio.Source {
	t.Helper()
	reader, err := pcapio.NewReader(t.Context(), pcapio.NewInputBytes("test", data), pcapio.ReadOptions{BatchBytes: batchBytes})
	if err != nil {
		t.Fatal(err)
	}
	return reader
}

// liveSource yields data, and then what is written to the result.
func liveSource(t testing.TB, data []byte) (pcapio.Source, io.WriteCloser) {
	t.Helper()
	rest, writer := io.Pipe()
	t.Cleanup(func() { writer.Close() })
	reader, err := pcapio.NewReader(t.Context(), pcapio.NewInput("test", io.MultiReader(bytes.NewReader(data), rest)), pcapio.ReadOptions{})
	if err != nil {
		t.Fatal(err)
	}
	return reader, writer
}

// untilPause adds to a reading all that comes before a source pauses.
func (r *reading) untilPause(ctx context.Context, t testing.TB, source pcapio.Source) {
	t.Helper()
	for batch := new(pcapio.Batch); ; batch.Release() {
		if err := source.Next(pcapio.WithPause(ctx, time.Millisecond), batch); errors.Is(err, pcapio.ErrPaused) {
			return
		} else if err != nil {
			t.Fatal(err)
		}
		r.keep(batch)
	}
}

func expectPackets(t testing.TB, got, want []testcap.Packet) {
	t.Helper()
	if len(got) != len(want) {
		t.Fatalf("%d packets, want %d", len(got), len(want))
	}
	for i, p := range got {
		if w := want[i]; !bytes.Equal(p.Frame, w.Frame) || p.WireLength != w.WireLength || !p.Time.Equal(w.Time) || p.LinkType != w.LinkType {
			t.Fatalf("packet %d is %+v, want %+v", i, p, w)
		}
	}
}

func byTime(a, b testcap.Packet) int { return a.Time.Compare(b.Time) }

// at returns packets of these times, each with another frame.
func at(seconds ...int64) (packets []testcap.Packet) {
	for i, second := range seconds {
		packets = append(packets, testcap.Packet{Time: time.Unix(second, 0), Frame: []byte{byte(second), byte(i)}})
	}
	return packets
}

func statistics(f testcap.Format, index uint32, drops uint64) []byte {
	return f.Block(5, f.Words(index, 2, 3), f.Option(1, []byte("counted")), f.Option(5, f.Order().AppendUint64(nil, drops)), f.Option(0, nil))
}

func names(f testcap.Format, name string) []byte {
	return f.Block(4, f.Option(1, slices.Concat([]byte{10, 0, 0, 1}, []byte(name), []byte{0})), f.Option(0, nil))
}

// warnings is a notice.Listener.
type warnings struct {
	mu    sync.Mutex
	heard []string
}

func (*warnings) Note(string) {}

func (w *warnings) Warning(message string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.heard = append(w.heard, message)
}
