package job

import (
	"context"
	"runtime"
	"sync"

	"golang.org/x/sync/semaphore"

	"github.com/capsplit/capsplit/internal/fsys"
	"github.com/capsplit/capsplit/split/files"
)

const (
	// smallInput is the size below which starting and finishing a pipeline leave
	// cores idle, so that it pays to run several at once.
	smallInput = 16 << 20
	// sharedMemory bounds what the inputs that are open together may take to read.
	sharedMemory       = 4 * smallInput
	descriptorsForEach = 16
)

// A schedule runs small inputs side by side and large ones alone. It starts them
// in order, and reports their outcomes in order.
type schedule struct {
	*runner
	tasks         []*task
	slots         int
	alone, shared files.Resources
	// room hands out sharedMemory. A large input takes all of it.
	room   *semaphore.Weighted
	spares []files.BufferCache

	starting sync.Mutex
	started  int

	reporting sync.Mutex
	reported  int
	// early has the outcomes that wait for those before them.
	early map[int]Outcome
}

func (r *runner) runAll(ctx context.Context, tasks []*task) {
	r.observer.Begin(r.totalBytes(tasks))
	s := &schedule{runner: r, tasks: tasks, slots: r.slots(len(tasks)), room: semaphore.NewWeighted(sharedMemory), early: map[int]Outcome{}}
	s.alone = files.Resources{Threads: r.Tuning.Threads, OpenFiles: r.Tuning.OpenFiles, Memory: files.DefaultMemory}
	s.shared = files.Resources{Threads: 1, OpenFiles: descriptorsForEach / 4, Memory: files.DefaultMemory / 2 / s.slots}
	if r.Tuning.OpenFiles > 0 {
		s.shared.OpenFiles = min(s.shared.OpenFiles, r.Tuning.OpenFiles/s.slots)
	}
	if r.manifest != nil || r.bundle != nil {
		for _, t := range tasks {
			t.turn = make(chan struct{})
		}
		close(tasks[0].turn)
	}
	var others sync.WaitGroup
	s.spares = make([]files.BufferCache, s.slots)
	for i := 1; i < s.slots; i++ {
		others.Go(func() { s.work(ctx, &s.spares[i]) })
	}
	s.work(ctx, &s.spares[0])
	others.Wait()
	s.freeSpares()
}

// freeSpares is called while no small input runs.
func (s *schedule) freeSpares() {
	for i := range s.spares {
		_ = s.spares[i].Close() // it only gives memory back
	}
}

func (s *schedule) work(ctx context.Context, spare *files.BufferCache) {
	for {
		number, weight, ok := s.start(ctx)
		if !ok {
			return
		}
		t, resources := s.tasks[number], s.shared
		if weight == sharedMemory {
			resources = s.alone
			s.freeSpares()
		} else {
			t.spare = spare
		}
		outcome := s.run(ctx, t, resources)
		t.noteOutcome(ctx, &outcome)
		if t.set != nil {
			t.set.Done()
		}
		s.room.Release(weight)
		s.report(number, outcome)
	}
}

// start waits until there is room for the next task.
func (s *schedule) start(ctx context.Context) (number int, weight int64, ok bool) {
	s.starting.Lock()
	defer s.starting.Unlock()
	if s.started == len(s.tasks) || s.bundle != nil && s.bundle.broken.Load() {
		return 0, 0, false
	}
	weight = sharedMemory
	if size := s.tasks[s.started].size(); size >= 0 && size < smallInput && (s.slots > 1 || len(s.tasks) > 1 && s.hasOneThread()) {
		const forAnyInput, expansion = 1 << 19, 16 // it may be compressed
		weight = min(forAnyInput+expansion*size, smallInput)
	}
	if s.room.Acquire(ctx, weight) != nil {
		return 0, 0, false
	}
	s.started++
	return s.started - 1, weight, true
}

func (s *schedule) hasOneThread() bool { return s.Tuning.Threads == 1 || runtime.GOMAXPROCS(0) == 1 }

func (s *schedule) report(number int, outcome Outcome) {
	s.reporting.Lock()
	defer s.reporting.Unlock()
	if number > s.reported {
		s.early[number] = outcome
		return
	}
	for more := true; more; outcome, more = s.early[s.reported] {
		t := s.tasks[s.reported]
		delete(s.early, s.reported)
		s.observer.Done(outcome)
		s.reported++
		if s.reported < len(s.tasks) && t.turn != nil {
			close(s.tasks[s.reported].turn)
		}
	}
}

// slots returns how many small inputs may run at once.
func (r *runner) slots(tasks int) int {
	if r.Tuning.Serial {
		return 1
	}
	slots := min(tasks, runtime.GOMAXPROCS(0), fsys.DescriptorLimit()/descriptorsForEach)
	for _, limit := range []int{r.Tuning.Threads, r.Tuning.OpenFiles} {
		if limit > 0 {
			slots = min(slots, limit)
		}
	}
	return max(slots, 1)
}
