package archive

import (
	"context"
	"errors"
	"io"
	"strings"
	"time"

	"github.com/capsplit/capsplit/internal/fsys"
	"github.com/capsplit/capsplit/internal/notice"
	"github.com/capsplit/capsplit/pcapio"
)

// IsLive reports whether an input is an archive's part that a run is still writing.
func IsLive(in *pcapio.Input) bool {
	if in.File() == nil || !strings.HasSuffix(in.Name(), PartSuffix) {
		return false
	}
	if locked, _ := fsys.IsLocked(in.File()); locked {
		return true
	}
	// The run may have ended since the input's size was taken.
	now, err := in.File().Stat()
	return err == nil && now.Size() > in.Size()
}

// A liveEnd takes the missing end of such an archive for what it is.
type liveEnd struct {
	name    string
	note    func(string)
	packets bool
	latest  pcapio.Time
}

// newLiveEnd returns nil unless the input IsLive.
func newLiveEnd(ctx context.Context, in *pcapio.Input) *liveEnd {
	if !IsLive(in) {
		return nil
	}
	return &liveEnd{name: in.Name(), note: func(message string) { notice.Note(ctx, message) }}
}

// follow takes the outcome of each load.
func (e *liveEnd) follow(l *load, err error) error {
	if err == nil {
		for _, slot := range l.slots {
			if when := l.packets[slot-1].Time(); !e.packets || when.Compare(e.latest) > 0 {
				e.packets, e.latest = true, when
			}
		}
		return nil
	}
	if !errors.Is(err, errCutShort) {
		return err
	}
	if e.packets {
		latest := time.Unix(e.latest.Seconds, int64(e.latest.Nanos)).UTC()
		e.note(e.name + " is still being written, complete up to " + latest.Format(time.RFC3339Nano))
	} else {
		e.note(e.name + " is still being written, and has no packets yet")
	}
	return io.EOF
}
