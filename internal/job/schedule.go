package job

import (
	"cmp"
	"context"
	"errors"
	"runtime"

	"golang.org/x/sync/semaphore"

	"github.com/capsplit/capsplit/internal/files"
	"github.com/capsplit/capsplit/internal/fsys"
)

const (
	// smallInput is the size below which starting and finishing a pipeline leave
	// cores idle, so that it pays to run several at once.
	smallInput = 16 << 20
	// maxAtOnce bounds the memory of the inputs that are open together.
	maxAtOnce          = 4
	descriptorsForEach = 16
)

// runClaimed holds what the tasks share while they run.
func (r *runner) runClaimed(ctx context.Context, tasks []*task) (err error) {
	if r.manifest, err = r.openManifest(); err != nil {
		return err
	}
	for _, series := range r.series {
		err = cmp.Or(err, series.Claim())
	}
	if err == nil {
		r.runAll(ctx, tasks)
	}
	finished := err == nil && ctx.Err() == nil
	for _, series := range r.series {
		err = errors.Join(err, series.Release(finished))
	}
	return errors.Join(err, r.manifest.close())
}

// runAll runs small inputs side by side and large ones alone, starting them in order.
func (r *runner) runAll(ctx context.Context, tasks []*task) {
	r.observer.Begin(r.totalBytes(tasks))
	alone := files.Resources{Threads: r.Tuning.Threads, OpenFiles: r.Tuning.OpenFiles, Memory: files.DefaultMemory}
	slots := r.slots(len(tasks))
	shared := files.Resources{Threads: 1, OpenFiles: descriptorsForEach / 4, Memory: files.DefaultMemory / 2 / slots}
	if r.Tuning.OpenFiles > 0 {
		shared.OpenFiles = min(shared.OpenFiles, r.Tuning.OpenFiles/slots)
	}

	room := semaphore.NewWeighted(int64(slots))
	turn := make(chan struct{})
	close(turn)
	for i, t := range tasks {
		resources, weight := alone, int64(slots)
		if size := t.size(); slots > 1 && size >= 0 && size < smallInput {
			resources, weight = shared, 1
		}
		if room.Acquire(ctx, weight) != nil {
			break
		}
		done := make(chan struct{})
		t.turn, turn = turn, done
		work := func() {
			outcome := r.run(ctx, t, resources)
			room.Release(weight)
			<-t.turn
			r.observer.Done(outcome)
			close(done)
		}
		if i < len(tasks)-1 {
			go work()
		} else {
			work() // which spares a run with one input from waking another thread
		}
	}
	<-turn
}

// slots returns how many small inputs may run at once.
func (r *runner) slots(tasks int) int {
	if r.Tuning.Serial || r.Output.Kind == ToPipe {
		return 1
	}
	slots := min(tasks, maxAtOnce, runtime.GOMAXPROCS(0), fsys.DescriptorLimit()/descriptorsForEach)
	for _, limit := range []int{r.Tuning.Threads, r.Tuning.OpenFiles} {
		if limit > 0 {
			slots = min(slots, limit)
		}
	}
	return max(slots, 1)
}

// size returns the stored size of the task's inputs, or -1 if one is a stream.
func (t *task) size() (total int64) {
	for _, in := range t.inputs {
		if in.live() {
			return -1
		}
		if in.info != nil {
			total += in.info.Size()
		}
	}
	return total
}

func (r *runner) totalBytes(tasks []*task) (total int64) {
	for _, t := range tasks {
		if t.size() < 0 {
			return -1
		}
		total += t.size()
	}
	return int64(r.readings()) * total
}
