package intake

import (
	"bytes"
	"context"

	"github.com/capsplit/capsplit/archive"
	"github.com/capsplit/capsplit/archive/store"
	"github.com/capsplit/capsplit/internal/notice"
	"github.com/capsplit/capsplit/pcapio"
	"github.com/capsplit/capsplit/split/filter"
)

// storeHolds reports whether the archives have all of an input's packets, in its order.
func (t *Intake) storeHolds(ctx context.Context, in *Input) bool {
	ctx = notice.With(ctx, nil)
	snapshot, _ := store.Open(ctx, t.dir)
	if snapshot == nil {
		return false
	}
	stored := &search{Source: snapshot.Read(archive.Query{Selection: t.timesOf(ctx, in)}, false)}
	defer stored.Close()
	defer stored.batch.Release()
	found := true
	end := scan(ctx, in.Input, t.options.Options, func(batch *pcapio.Batch) bool {
		for i := 0; i < len(batch.Packets) && found; i++ {
			found = stored.find(ctx, &batch.Packets[i])
		}
		return found
	})
	return found && (end == nil || faultOf(end) != 0)
}

// timesOf returns the selection of the times that an input has.
func (t *Intake) timesOf(ctx context.Context, in *Input) (times filter.Selection) {
	_ = scan(ctx, in.Input, t.options.Options, func(batch *pcapio.Batch) bool { // the caller's own scan meets any fault again
		for i := range batch.Packets {
			seconds := batch.Packets[i].Time().Seconds
			if times.Since == nil {
				times.Since, times.Until = &pcapio.Time{Seconds: seconds}, &pcapio.Time{Seconds: seconds}
			}
			times.Since.Seconds, times.Until.Seconds = min(times.Since.Seconds, seconds), max(times.Until.Seconds, seconds+1)
		}
		return true
	})
	return times
}

// A search finds packets in a source in one pass, so they must be asked for in the source's order.
type search struct {
	pcapio.Source
	batch pcapio.Batch
	next  int
}

func (s *search) find(ctx context.Context, wanted *pcapio.Packet) bool {
	for {
		for s.next < len(s.batch.Packets) {
			packet := &s.batch.Packets[s.next]
			s.next++
			if packet.Time() == wanted.Time() && bytes.Equal(packet.Frame(), wanted.Frame()) {
				return true
			}
		}
		s.batch.Release()
		s.next = 0
		if s.Next(ctx, &s.batch) != nil {
			return false
		}
	}
}
