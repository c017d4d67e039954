package intake

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/cespare/xxhash/v2"

	"github.com/capsplit/capsplit/archive"
	"github.com/capsplit/capsplit/index/column"
	"github.com/capsplit/capsplit/internal/notice"
	"github.com/capsplit/capsplit/pcapio"
)

// A probe is what identifies a file before it is read: its status, and the hash of its first packet.
type probe struct {
	status status
	head   uint64
}

// probe reads a file up to its first packet, and reports whether it may have packets
// that the store lacks. A file whose status is known is not read at all.
func (t *Intake) probe(ctx context.Context, in *Input) bool {
	const batchBytes = 4 << 10
	first := &probe{status: statusOf(in)}
	if id, found := t.known.byStatus[first.status]; found {
		f := t.known.byID[id]
		if !t.options.Salvage || f.Fault == 0 {
			t.countStored(in, &f, f.Packets, f.Packets)
			t.end(ctx, in, errorOf(in.Name(), f.Fault))
			return false
		}
	}
	o := t.options.Options
	o.Read = pcapio.ReadOptions{NoMmap: true, BatchBytes: batchBytes}
	o.Threads = 1
	err := scan(ctx, in.Input, o, func(batch *pcapio.Batch) bool {
		if len(batch.Packets) > 0 {
			first.head = headOf(&batch.Packets[0])
			in.probed = first
		}
		return in.probed == nil
	})
	_, foreign := errors.AsType[*pcapio.NotCaptureError](err)
	switch {
	case in.probed != nil:
		return true
	case err != nil && in.awaitsHeader(err):
		why := in.Name() + " has no whole header yet"
		t.options.Skipped(why)
		if !in.Listed {
			notice.Note(ctx, why)
		}
	case foreign && in.Listed:
		t.options.Skipped(err.Error())
	default:
		t.end(ctx, in, err)
	}
	return false
}

// mayBeOpen reports whether a file has changed so lately that its writer may still be at work.
func (in *Input) mayBeOpen() bool {
	const lately = 10 * time.Minute
	return in.Info() != nil && time.Since(in.Info().ModTime()) < lately
}

// awaitsHeader reports whether a file that cannot be read is one that has only just been created.
func (in *Input) awaitsHeader(err error) bool {
	const classicHeaderBytes = 24
	if in.Info() == nil || !in.HasPath() {
		return false
	}
	damage, damaged := errors.AsType[*pcapio.DamageError](err)
	short := in.Info().Size() < classicHeaderBytes || damaged && strings.Contains(damage.Cause, "ends inside its file header")
	return in.Info().Size() == 0 || short && in.mayBeOpen()
}

// A status shows that a file is unchanged, so that it need not be read again. Path is a hash
// of its path, and state one of its size and times. State is 0 if a change might not alter those.
type status struct{ path, state uint64 }

func statusOf(in *Input) status {
	if !in.HasPath() || in.Store() != nil {
		return status{}
	}
	path, _ := filepath.Abs(in.Name())
	s := status{path: xxhash.Sum64String(path)}
	file, err := os.Open(in.Name())
	if err != nil {
		return s // the error is reported when the file is read
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return s
	}
	modified, changed := info.ModTime().UnixNano(), archive.ChangeTime(file)
	// Another write within one tick of the file system's clock would leave the times as they are.
	tick := 20 * time.Millisecond
	if max(modified, changed)%int64(time.Second) == 0 {
		tick = 2 * time.Second
	}
	if time.Since(time.Unix(0, max(modified, changed))).Abs() > tick {
		s.state = xxhash.Sum64(column.AppendWords(nil, uint64(info.Size()), uint64(modified), uint64(changed)))
	}
	return s
}
