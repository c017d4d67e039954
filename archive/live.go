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

// isLive reports whether an input is an unfinished archive that a run is still writing.
func isLive(in *pcapio.Input) bool {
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

// A liveEnd turns the missing end of a live archive into io.EOF and a note, since it is
// not damage.
type liveEnd struct {
	name       string
	note       func(string)
	hasPackets bool
	latest     pcapio.Time
}

// newLiveEnd returns nil unless the input is live.
func newLiveEnd(ctx context.Context, in *pcapio.Input) *liveEnd {
	if !isLive(in) {
		return nil
	}
	return &liveEnd{name: in.Name(), note: func(message string) { notice.Note(ctx, message) }}
}

// follow takes the outcome of each load, and returns the error to report.
func (e *liveEnd) follow(buf *recordBuffer, err error) error {
	if err == nil {
		for _, slot := range buf.slots {
			if when := buf.packetIn(slot).Time(); !e.hasPackets || when.Compare(e.latest) > 0 {
				e.hasPackets, e.latest = true, when
			}
		}
		return nil
	}
	if !errors.Is(err, errCutShort) {
		return err
	}
	if e.hasPackets {
		latest := time.Unix(e.latest.Seconds, int64(e.latest.Nanos)).UTC()
		e.note(e.name + " is still being written, complete up to " + latest.Format(time.RFC3339Nano))
	} else {
		e.note(e.name + " is still being written, and has no packets yet")
	}
	return io.EOF
}
