package edit_test

import (
	"bytes"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/capsplit/capsplit/internal/testcap"
	"github.com/capsplit/capsplit/pcapio"
	"github.com/capsplit/capsplit/pcapio/dissect"
	"github.com/capsplit/capsplit/split"
	"github.com/capsplit/capsplit/split/edit"
	"github.com/capsplit/capsplit/split/session"
	"github.com/capsplit/capsplit/split/splittest"
)

const (
	ethernet   = 1
	everyField = dissect.MaskMAC | dissect.MaskIP | dissect.MaskPort
)

func TestEditMasksAndThenCuts(t *testing.T) {
	testcap.CheckProperty(t, func(t *rapid.T) {
		job := randomJob(t)
		change := &edit.Edit{
			SnapLength: rapid.IntRange(0, 120).Draw(t, "snap length"),
			Mask:       rapid.SampledFrom([]dissect.Fields{0, dissect.MaskIP, everyField}).Draw(t, "mask"),
		}
		want := job.Buckets(t)
		for _, frames := range want {
			for i, frame := range frames {
				dissect.Mask(ethernet, frame, change.Mask)
				if change.SnapLength > 0 {
					frames[i] = frame[:min(len(frame), change.SnapLength)]
				}
			}
		}
		checkBuckets(t, job, change, want)
	})
}

func TestEditKeepsWireLengthAndLayersInsideTheFrame(t *testing.T) {
	packets := testcap.Random(1, 50, 5)
	job := splittest.Job{Capture: testcap.Pcapng(packets), Steps: []split.Step{&edit.Edit{SnapLength: 41}}}
	job.Run(t, splittest.Watch(func(batch *session.Batch) {
		for _, entry := range batch.Entries {
			packet, layers := batch.Packets[entry.Index], batch.Layers[entry.Index]
			if want := len(packets[batch.Number(int(entry.Index))].Frame); int(packet.WireLength()) != want {
				t.Errorf("wire length is %d, want %d", packet.WireLength(), want)
			}
			if !slices.IsSorted([]uint32{layers.IP, layers.Transport, layers.Payload, layers.End, 41}) {
				t.Errorf("layers %+v do not fit 41 bytes", layers)
			}
		}
	}))
}

func TestMaskingAddressesDropsNames(t *testing.T) {
	var format testcap.Format
	names := format.Block(uint32(pcapio.NamesBlock), format.Option(1, []byte("\x0a\x00\x00\x01host\x00")), make([]byte, 4))
	capture := append(format.Pcapng(testcap.Random(1, 3, 1)), names...)
	for mask, want := range map[dissect.Fields]bool{dissect.MaskIP: false, dissect.MaskMAC: false, dissect.MaskPort: true} {
		kept := false
		splittest.Job{Capture: capture, Steps: []split.Step{&edit.Edit{Mask: mask}}}.Run(t, splittest.Watch(func(batch *session.Batch) {
			kept = kept || slices.ContainsFunc(batch.Blocks, func(block pcapio.Block) bool { return bytes.Equal(block.Bytes, names) })
		}))
		if kept != want {
			t.Errorf("mask %v: names kept is %v, want %v", mask, kept, want)
		}
	}
}

func TestEditStillReleasesTheSource(t *testing.T) {
	var change edit.Edit
	released := 0
	for range 3 {
		batch := session.Batch{Batch: pcapio.Batch{OnRelease: func() { released++ }}}
		change.Apply(&batch)
		batch.Release()
	}
	if released != 3 {
		t.Errorf("the source got back %d of 3 batches", released)
	}
}

func BenchmarkSnapLength(b *testing.B) {
	change := &edit.Edit{SnapLength: 96}
	splittest.Benchmark(b, "session", func() func(*session.Batch) { return change.Apply })
}

func BenchmarkMask(b *testing.B) {
	change := &edit.Edit{Mask: everyField}
	splittest.Benchmark(b, "session", func() func(*session.Batch) { return change.Apply })
}
