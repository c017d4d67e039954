package job

import (
	"cmp"
	"context"
	"errors"
	"runtime"
	"slices"
	"sync/atomic"

	"golang.org/x/sync/errgroup"

	"github.com/capsplit/capsplit/archive"
	"github.com/capsplit/capsplit/index"
	"github.com/capsplit/capsplit/internal/job/open"
	"github.com/capsplit/capsplit/internal/notice"
	"github.com/capsplit/capsplit/internal/report"
	"github.com/capsplit/capsplit/pcapio"
	"github.com/capsplit/capsplit/split/filter"
	"github.com/capsplit/capsplit/split/session"
)

// A join works out the sessions of merged inputs from their indexes alone. That
// needs the order in which the merge would meet the sessions, which the indexes
// tell if the inputs follow each other in time, or else are each in time order.
type join struct {
	capture   Capture
	selection *filter.Selection
	// stretches has the inputs in order of time. Those that overlap share one.
	stretches [][]joinedInput

	// warned is set if an input has something to tell, which is left to reading its packets.
	warned atomic.Bool

	selected session.Numberer
	sessions session.Column[joinedSession]
}

func (j *join) Warning(string) { j.warned.Store(true) }
func (*join) Note(string)      {}

type joinedInput struct {
	position int
	facts    index.Facts
	// selected says that it has a selected session.
	selected bool
}

// A start is the place in a stretch of a session's first packet in one input.
type start struct {
	time     pcapio.Time
	position uint32
	id       uint32
}

func (a start) compare(b start) int {
	return cmp.Or(a.time.Compare(b.time), cmp.Compare(a.position, b.position), cmp.Compare(a.id, b.id))
}

type joinedSession struct {
	index.Session
	// stretch and start say where the first packet is.
	stretch int32
	start   start
}

var errUnjoinable = errors.New("the indexes cannot answer")

// joinedRows returns the rows of merged inputs in order of ID, or nil if the packets must be read.
func (c Capture) joinedRows(ctx context.Context, selection *filter.Selection, needs report.Needs) report.Rows {
	if len(c.task.inputs) < 2 || len(selection.IDs) > 0 || needs&report.NeedsNames != 0 {
		return nil
	}
	j := &join{capture: c, selection: selection}
	ctx = notice.With(ctx, j)
	if j.arrange(ctx) != nil || j.warned.Load() || j.collect(ctx) != nil {
		return nil
	}
	order, err := j.number(ctx)
	if err != nil {
		return nil
	}
	origins := c.task.origins(needs)
	return func(yield func(report.Row, error) bool) {
		for _, number := range order {
			s := j.sessions.At(number)
			row := report.Row{Session: s.Session}
			if origins != nil {
				row.Origin = &origins[s.start.position]
			}
			if !yield(row, nil) {
				return
			}
		}
	}
}

func (j *join) withIndex(ctx context.Context, position int, use func(*archive.Index) error) error {
	ix, _ := open.Index(ctx, j.capture.task.inputs[position].Input, j.capture.runner.openOptions())
	if ix == nil {
		return errUnjoinable
	}
	defer ix.Close()
	if err := ctx.Err(); err != nil {
		return err
	}
	return use(ix.Index)
}

func (j *join) threads() int {
	return min(cmp.Or(j.capture.runner.Tuning.Threads, runtime.GOMAXPROCS(0)), runtime.GOMAXPROCS(0))
}

// arrange looks at every index, on all cores, and makes the stretches.
func (j *join) arrange(ctx context.Context) error {
	inputs := make([]joinedInput, len(j.capture.task.inputs))
	workers, working := errgroup.WithContext(ctx)
	var taken atomic.Int64
	for range j.threads() {
		workers.Go(func() (err error) {
			for i := int(taken.Add(1)) - 1; i < len(inputs) && err == nil; i = int(taken.Add(1)) - 1 {
				inputs[i].position = i
				err = j.withIndex(working, i, func(ix *archive.Index) error { return cmp.Or(j.look(ix, &inputs[i]), ix.Conclude(ctx)) })
			}
			return err
		})
	}
	if err := workers.Wait(); err != nil {
		return err
	}
	inputs = slices.DeleteFunc(inputs, func(in joinedInput) bool { return in.facts.Packets == 0 })
	slices.SortStableFunc(inputs, func(a, b joinedInput) int { return a.facts.Earliest.Compare(b.facts.Earliest) })
	var end start
	for i, in := range inputs {
		if i == 0 || end.compare(start{time: in.facts.Earliest, position: uint32(in.position)}) < 0 {
			j.stretches = append(j.stretches, nil)
		}
		last := &j.stretches[len(j.stretches)-1]
		*last = append(*last, in)
		if own := (start{time: in.facts.Latest, position: uint32(in.position)}); i == 0 || own.compare(end) > 0 {
			end = own
		}
	}
	return j.checkOverlaps(ctx)
}

func (j *join) look(ix *archive.Index, in *joinedInput) error {
	sessions, whole := ix.Sessions(j.selection)
	// A lone fragment may belong to a datagram of another input.
	in.facts = ix.Facts()
	if !whole || in.facts.LoneFragments {
		return errUnjoinable
	}
	for _, err := range sessions {
		in.selected = true
		return err
	}
	return nil
}

// checkOverlaps refuses inputs that overlap unless a packet's time alone says where it goes.
func (j *join) checkOverlaps(ctx context.Context) error {
	for _, stretch := range j.stretches {
		for i := 0; i < len(stretch) && len(stretch) > 1; i++ {
			if err := j.withIndex(ctx, stretch[i].position, func(ix *archive.Index) error {
				if stretch[i].facts.RunsBackwards || ix.HasFragments() {
					return errUnjoinable
				}
				return nil
			}); err != nil {
				return err
			}
		}
	}
	return nil
}

// startOf leaves out the time where an input is alone, since its own order then holds even if time runs backwards.
func startOf(stretch []joinedInput, position int, id uint64, first pcapio.Time) start {
	if len(stretch) == 1 {
		first = pcapio.Time{}
	}
	return start{first, uint32(position), uint32(id)}
}

// collect adds up the selected sessions.
func (j *join) collect(ctx context.Context) error {
	for number, stretch := range j.stretches {
		for _, in := range stretch {
			if !in.selected {
				continue
			}
			if err := j.withIndex(ctx, in.position, func(ix *archive.Index) error {
				sessions, _ := ix.Sessions(j.selection)
				for s, err := range sessions {
					if err != nil {
						return err
					}
					j.add(joinedSession{s, int32(number), startOf(stretch, in.position, s.ID, s.First)})
				}
				return nil
			}); err != nil {
				return err
			}
		}
	}
	return nil
}

func (j *join) add(more joinedSession) {
	number, added := j.selected.Number(&more.Flow)
	s := j.sessions.At(number)
	if added {
		*s = more
		return
	}
	if more.stretch == s.stretch && more.start.compare(s.start) < 0 {
		*s, more = more, *s
	}
	if more.Flow != s.Flow { // a later input took the other end for the client
		more.ToServer, more.ToClient = more.ToClient, more.ToServer
	}
	if more.First.Compare(s.First) < 0 {
		s.First = more.First
	}
	if more.Last.Compare(s.Last) > 0 {
		s.Last = more.Last
	}
	s.ToServer = index.Traffic{Packets: s.ToServer.Packets + more.ToServer.Packets, Bytes: s.ToServer.Bytes + more.ToServer.Bytes}
	s.ToClient = index.Traffic{Packets: s.ToClient.Packets + more.ToClient.Packets, Bytes: s.ToClient.Bytes + more.ToClient.Bytes}
	s.TCPFlags |= more.TCPFlags
}
