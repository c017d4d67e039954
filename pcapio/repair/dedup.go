package repair

import (
	"context"
	"fmt"
	"time"

	"github.com/capsplit/capsplit/internal/notice"
	"github.com/capsplit/capsplit/internal/units"
	"github.com/capsplit/capsplit/pcapio"
)

// A Deduplicated is a capture without the packets that repeat a recent one. Its
// batches report those as Skipped.
type Deduplicated struct {
	pcapio.Source
	repeats       *Repeats
	kept, dropped uint64
}

// Dedup drops each packet that Repeats finds within the window.
func Dedup(source pcapio.Source, window time.Duration) *Deduplicated {
	return &Deduplicated{Source: source, repeats: NewRepeats(window)}
}

// Dropped returns how many packets have been dropped. It must not be called
// while Next runs.
func (d *Deduplicated) Dropped() uint64 { return d.dropped }

// Next implements pcapio.Source.
func (d *Deduplicated) Next(ctx context.Context, batch *pcapio.Batch) error {
	if err := d.Source.Next(ctx, batch); err != nil {
		if count := d.repeats.forgotten; count > 0 && err != pcapio.ErrPaused { //nolint:errorlint // it is never wrapped
			d.repeats.forgotten = 0
			notice.Warn(ctx, fmt.Sprintf("--dedup remembers at most %s, and forgot %s before their time was up, so duplicates may be left; give it a shorter time",
				units.Counted(uint64(maxRemembered), "packet"), units.Counted(count, "packet")))
		}
		return err
	}
	read := len(batch.Packets)
	if err := pcapio.Guard(func() error { d.sift(batch); return nil }); err != nil {
		batch.Release()
		return err
	}
	dropped := uint64(read - len(batch.Packets))
	batch.First, batch.Numbers, batch.Skipped = d.kept, batch.Numbers[:0], batch.Skipped+dropped
	d.kept, d.dropped = d.kept+uint64(len(batch.Packets)), d.dropped+dropped
	return nil
}

func (d *Deduplicated) sift(batch *pcapio.Batch) {
	batch.Keep(func(i int) bool { return !d.repeats.Add(batch.Packets[i]) })
}
