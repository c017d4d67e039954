package capsplit

import (
	"context"
	"math"
	"time"

	"github.com/capsplit/capsplit/internal/job"
	"github.com/capsplit/capsplit/internal/store"
	"github.com/capsplit/capsplit/internal/units"
)

// RecordOptions say how [Input.Record] divides a store into archives, and how much of it is kept.
type RecordOptions struct {
	// An archive holds at most RotateTime of the capture's clock, and at most RotateBytes
	// of packets before compression. With neither set, RotateTime is five minutes.
	RotateTime  time.Duration
	RotateBytes uint64
	// The oldest archives are deleted while the store is larger than KeepBytes, or reaches
	// further back than KeepTime on the capture's clock. With neither set, none is.
	KeepTime  time.Duration
	KeepBytes uint64
}

const defaultRotation = 5 * time.Minute

// Record adds the input to a store: a directory of archives, which every method
// reads as one capture, also during the recording. It returns at the input's end,
// or when ctx is cancelled, with all that was read in sealed archives. With an
// Input that names nothing, it only finishes what an earlier call left, and prunes.
func (in Input) Record(ctx context.Context, dir string, ro RecordOptions, o Options) (*Summary, error) {
	switch {
	case dir == "" || dir == job.Standard:
		return nil, usagef("record needs the store's directory first, as in: capsplit record /var/lib/packets")
	case ro.RotateTime < 0 || ro.KeepTime < 0:
		return nil, usagef("--rotate and --keep must not be negative")
	case o.Idle > 0 && o.FirstBytes == 0 && o.FirstPackets == 0:
		return nil, usagef("--idle has no effect on a recording without --first-bytes or --first-packets; give it when you query the store")
	case ro.RotateTime == 0 && ro.RotateBytes == 0:
		ro.RotateTime = defaultRotation
	}
	named := len(in.sources) > 0
	if !named {
		in = Join(in, Files(job.Standard)) // a job is checked only with an input
	}
	const takes = "input tunnel trim edit secrets archive Addresses Ports Protocols Filters Since Until Idle Compress Summary"
	j, err := in.job(operation{"record", takes, job.ToArchive}, dir, &o)
	switch {
	case err != nil:
		return nil, err
	case j.Output.Secrets == job.NeededSecrets:
		return nil, usagef("--secrets needed cannot be used with record, which would have to remember every session; use all or none")
	case !named:
		j.Input.Paths = nil
	}
	limit := func(bytes uint64, length time.Duration) store.Limit {
		return store.Limit{Bytes: int64(min(bytes, math.MaxInt64)), Time: length}
	}
	r := newRun(j, &o)
	deleted, err := j.Record(ctx, r, limit(ro.RotateBytes, ro.RotateTime), limit(ro.KeepBytes, ro.KeepTime))
	if err != nil {
		return r.refuse(ctx, err)
	}
	if r.endProgress(); deleted.Archives > 0 {
		r.tell("deleted the %s of %s, to keep to its budget", describeOldest(deleted), dir)
	}
	r.remark(ctx)
	return r.report(ctx)
}

func describeOldest(deleted store.Deleted) string {
	return "oldest " + units.Counted(deleted.Archives, "archive") + " (" + units.FormatBytes(uint64(deleted.Bytes)) + ")"
}
