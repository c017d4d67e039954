package capsplit

import (
	"context"
	"fmt"
	"math"
	"time"

	"github.com/cespare/xxhash/v2"

	"github.com/capsplit/capsplit/archive/store"
	"github.com/capsplit/capsplit/internal/job"
	"github.com/capsplit/capsplit/internal/units"
)

// RecordOptions say how [Input.Record] divides a store into archives, and how much of it is kept.
type RecordOptions struct {
	// An archive holds at most RotateTime of the capture's clock, and at most RotateBytes
	// of packets before compression. With neither set, RotateTime is five minutes.
	RotateTime  time.Duration
	RotateBytes uint64
	// The oldest archives are deleted while the store is larger than KeepBytes, or they were
	// recorded more than KeepTime ago by the machine's clock. With neither set, none is.
	KeepTime  time.Duration
	KeepBytes uint64
}

const defaultRotation = 5 * time.Minute

// Record adds the input to a store: a directory of archives, which every method
// reads as one capture, also during the recording. It returns at the input's end,
// or when ctx is cancelled, with all that was read in sealed archives. With an
// Input that names nothing, it only finishes what an earlier call left, and prunes.
//
// A store remembers the files that it has taken, by their content, and adds only the
// packets that it lacks. The others count as filtered. Streams are not remembered.
func (in Input) Record(ctx context.Context, dir string, ro RecordOptions, o Options) (*Summary, error) {
	switch {
	case dir == "" || dir == job.Standard:
		return nil, usagef("record needs the store's directory first, as in: capsplit record /var/lib/packets")
	case ro.RotateTime < 0 || ro.KeepTime < 0:
		return nil, usagef("--rotate and --keep must not be negative")
	case o.Idle > 0 && o.FirstBytes == 0 && o.FirstPackets == 0:
		return nil, usagef("--idle has no effect on a recording without --first-bytes or --first-packets; give it when you query the store")
	case o.Active > 0 && o.FirstBytes == 0 && o.FirstPackets == 0:
		return nil, usagef("--active has no effect on a recording without --first-bytes or --first-packets; give it when you query the store")
	case ro.RotateTime == 0 && ro.RotateBytes == 0:
		ro.RotateTime = defaultRotation
	}
	named := len(in.sources) > 0
	if !named {
		in = Join(in, Files(job.Standard)) // a job needs an input to pass its checks; it is removed below
	}
	j, err := in.job(opRecord, dir, &o)
	switch {
	case err != nil:
		return nil, err
	case !named:
		j.Input.Paths = nil
	}
	limit := func(bytes uint64, length time.Duration) store.Limit {
		return store.Limit{Bytes: int64(min(bytes, math.MaxInt64)), Time: length}
	}
	r := newRun(j, &o)
	recorded, err := j.Record(ctx, r, job.Recording{Rotate: limit(ro.RotateBytes, ro.RotateTime), Keep: limit(ro.KeepBytes, ro.KeepTime), Selection: o.selectionHash()})
	if err != nil {
		return r.refuse(ctx, err)
	}
	r.endProgress()
	if recorded.Stored > 0 {
		r.logResult("%s has taken %s of these before, so they count as filtered", dir, units.Counted(recorded.Stored, "packet"))
	}
	if recorded.Deleted.Archives > 0 {
		r.logResult("deleted the %s of %s, to keep to its budget", describeOldest(recorded.Deleted), dir)
	}
	if recorded.Stored == 0 || r.summary.Written > 0 { // otherwise the message above says why nothing was written
		r.noteFindings(ctx)
	}
	return r.report(ctx)
}

// selectionHash returns a hash of the options by which a recording leaves packets out, or 0
// if there are none. Ledgers store it, so it must not change.
func (o *Options) selectionHash() uint64 {
	describe := func(o *Options) string {
		return fmt.Sprint(o.Addresses, o.Ports, o.Protocols, o.Filters, o.Since.Unix(), o.Until.Unix(), o.FirstBytes, o.FirstPackets)
	}
	if describe(o) == describe(&Options{}) {
		return 0
	}
	return xxhash.Sum64String(describe(o))
}

func describeOldest(deleted store.Deleted) string {
	return "oldest " + units.Counted(deleted.Archives, "archive") + " (" + units.FormatBytes(uint64(deleted.Bytes)) + ")"
}
