package decompress

import (
	"runtime"
	"slices"
	"sync/atomic"
)

const (
	// parallelBytes bounds the memory that all inputs together spend on decoding
	// in parallel. An input that gets none is decoded sequentially.
	parallelBytes = 64 << 20
	// taskBytes is the content that a task aims for. A member of half that gets a task
	// to itself.
	taskBytes = 1 << 20
	// maxMemberBytes is the content of the largest member that is decoded ahead.
	// The blocks of xz have 24 MiB by default.
	maxMemberBytes = 32 << 20
	// maxSurplusBytes bounds the room that a task has for more content than expected.
	maxSurplusBytes = 6 << 20
)

var parallelInUse atomic.Int64

func reserve(size int) bool {
	if parallelInUse.Add(int64(size)) > parallelBytes {
		release(size)
		return false
	}
	return true
}

func release(size int) { parallelInUse.Add(-int64(size)) }

// A lookahead decodes the coming members of a regular file in parallel. Nothing says
// where they begin, so it searches for what looks like one. That work is used only if
// the reader turns out to arrive exactly there.
type lookahead struct {
	source Source
	format *memberFormat
	tasks  []*task // in the file's order
	next   int64   // the offset at which the search goes on

	// The last forecast and the sizes of recent members predict those to come.
	forecast        forecast
	lastContent     int
	stored, content int64
}

// observe takes note of a member that was decoded.
func (l *lookahead) observe(member memberExtent) {
	if l.content > 8*taskBytes {
		l.stored, l.content = l.stored/2, l.content/2
	}
	l.stored += (member.end - member.start).offset()
	l.content += member.content
	l.lastContent = int(min(member.content, maxMemberBytes+1))
}

func (l *lookahead) expectedContent() int { return max(l.forecast.content, l.lastContent) }

// take returns the member that begins at a position, if a task has decoded it.
// The content is valid until the next call.
func (l *lookahead) take(start position, stream streamHeader) (member memberExtent, content []byte, ok bool) {
	for len(l.tasks) > 0 && (l.tasks[0].to <= start.offset() || l.tasks[0].stream != stream) {
		l.tasks[0].discard()
		l.tasks = slices.Delete(l.tasks, 0, 1)
	}
	if len(l.tasks) == 0 || l.tasks[0].from > start.offset() {
		return member, nil, false
	}
	l.launch(start, stream)
	t := l.tasks[0]
	if member, content, ok = t.take(start); ok {
		l.observe(member)
	} else if len(t.content) > taskBytes {
		// The file has become denser, so the ranges hold more than their tasks have room for.
		l.stored, l.content, l.next = start.offset()-t.from, int64(len(t.content)), 0
		l.stop()
	}
	return member, content, ok
}

// launchAfter starts on the members behind one that the reader decodes itself. So two
// threads work even if there is memory for only one task.
func (l *lookahead) launchAfter(start position, stream streamHeader, expected forecast) {
	l.forecast = expected
	l.launch(start, stream)
}

// launch starts tasks behind the reader's position, until there is one for each thread
// and one for the reader to take from.
func (l *lookahead) launch(reader position, stream streamHeader) {
	threads, span := runtime.GOMAXPROCS(0), l.span()
	if threads == 1 || span == 0 {
		return
	}
	aim := max(taskBytes, l.expectedContent())
	limit := aim + min(aim*3/2, maxSurplusBytes)
	l.next = max(l.next, reader.offset()+1)
	// The search takes the reader's time, so it ends where no task could reach.
	horizon := min(l.source.Size, reader.offset()+parallelBytes)
	for len(l.tasks) <= threads && l.next < horizon {
		t := &task{format: l.format, stream: stream, limit: limit, memory: l.forecast.memory}
		if !t.equip() {
			return
		}
		if !l.search(horizon) {
			t.discard()
			return
		}
		t.from, t.to = l.next, l.next+span
		l.next = t.to
		l.tasks = append(l.tasks, t)
		t.done.Go(func() { t.run(l.source) })
	}
}

// span returns the size of the range in which a task's members begin. It is 0 while
// the file has not shown enough content in members that are small enough.
func (l *lookahead) span() int64 {
	switch {
	case l.expectedContent() > maxMemberBytes:
		return 0
	case l.expectedContent() >= taskBytes/2:
		return 1
	case l.content < taskBytes:
		return 0
	}
	return max(taskBytes*l.stored/l.content, 1)
}

// search advances l.next to where a member seems to begin, or else to the horizon.
func (l *lookahead) search(horizon int64) bool {
	in := newInput(Source{From: l.source.From})
	defer in.recycle()
	in.seek(l.next)
	l.next = horizon
	found := l.format.search(in, horizon)
	if found {
		l.next = in.offset()
	}
	return found
}

func (l *lookahead) stop() {
	for _, t := range l.tasks {
		t.unwanted.Store(true)
	}
	for _, t := range l.tasks {
		t.discard()
	}
	l.tasks = nil
}
