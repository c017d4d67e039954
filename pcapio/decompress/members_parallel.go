package decompress

import (
	"bytes"
	"errors"
	"io"
	"runtime"
	"sync"
	"sync/atomic"
)

const (
	// parallelBytes bounds the memory that all inputs together spend on decoding
	// in parallel. An input that gets none is decoded sequentially.
	parallelBytes = 64 << 20
	// taskBytes is the content that a task aims for, unless members are larger.
	taskBytes = 1 << 20
	// maxMemberBytes is the content of the largest member that is decoded ahead.
	maxMemberBytes = 8 << 20
	// maxFalseStarts bounds a task's work on bytes that only look like a member.
	maxFalseStarts = 8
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
// where they begin, so each task searches for the magic number. Its work is used only if
// the member before turns out to end exactly there.
type lookahead struct {
	source  Source
	format  *memberFormat
	tasks   []*task // in the file's order
	current *task   // the task whose content the reader is returning
	next    int64   // where the last task's range ends

	// The sizes of recent members predict those to come.
	last            memberExtent
	stored, content int64
}

// observe takes note of a member that was decoded.
func (l *lookahead) observe(member memberExtent) {
	if l.content > 8*taskBytes {
		l.stored, l.content = l.stored/2, l.content/2
	}
	l.stored += member.end - member.start
	l.content += member.content
	l.last = member
}

// take returns the content of one or more members from an offset at which one
// begins, and where they end. The content is valid until the next call.
func (l *lookahead) take(offset int64) (content []byte, end int64, ok bool) {
	l.current.discard()
	l.current = nil
	for len(l.tasks) > 0 && l.tasks[0].to <= offset {
		l.tasks[0].discard()
		l.tasks = l.tasks[1:]
	}
	l.launch(offset)
	if len(l.tasks) == 0 || l.tasks[0].from > offset {
		return nil, 0, false
	}
	t := l.tasks[0]
	l.current = t
	l.tasks = l.tasks[1:]
	t.done.Wait()
	if t.end == 0 || t.start != offset {
		return nil, 0, false
	}
	l.observe(memberExtent{t.start, t.end, int64(len(t.content)), t.memory})
	l.last.content = t.largest
	return t.content, t.end, true
}

// launch starts tasks, once the file has shown enough content in members that are small
// enough.
func (l *lookahead) launch(offset int64) {
	if l.content < taskBytes || l.last.content > maxMemberBytes {
		return
	}
	threads := runtime.GOMAXPROCS(0)
	aim := max(taskBytes, l.last.content)
	span := max(int64(float64(aim)*float64(l.stored)/float64(l.content)), 1)
	for l.next = max(l.next, offset); threads > 1 && len(l.tasks) <= threads && l.next < l.source.Size; l.next += span {
		t := &task{from: l.next, to: l.next + span, limit: int(aim * 5 / 2), memory: l.last.memory}
		if !reserve(t.cost()) {
			return
		}
		l.tasks = append(l.tasks, t)
		t.done.Go(func() { t.run(l.source, l.format) })
	}
}

func (l *lookahead) stop() {
	for _, t := range append(l.tasks, l.current) {
		t.discard()
	}
	l.tasks, l.current = nil, nil
}

// A task decodes the members that begin in a range of a file. It keeps those
// that come before the first that is faulty or too large.
type task struct {
	from, to int64
	limit    int // the most bytes of content
	memory   int // what a decoder is predicted to need

	done       sync.WaitGroup
	start, end int64 // of the members in content; end is 0 if there are none
	largest    int64
	content    []byte
}

var (
	spareContent sync.Pool // of *[]byte
	errTooLarge  = errors.New("the member is too large to decode ahead")
)

// decoderSlack lets members differ somewhat from the prediction.
const decoderSlack = 1 << 20

func (t *task) cost() int { return t.limit + t.memory + decoderSlack }

func (t *task) discard() {
	if t == nil {
		return
	}
	t.done.Wait()
	content := t.content[:0]
	spareContent.Put(&content)
	release(t.cost())
}

func (t *task) run(source Source, format *memberFormat) {
	if spare, ok := spareContent.Get().(*[]byte); ok && cap(*spare) >= t.limit && cap(*spare) <= 2*t.limit {
		t.content = *spare
	} else {
		t.content = make([]byte, 0, t.limit)
	}
	in := newInput(Source{From: source.From})
	decoder := format.decoder()
	defer in.recycle()
	defer format.spare.Put(decoder)
	t.start = t.from - 1
	for range maxFalseStarts {
		in.seek(t.start + 1)
		if !find(in, format.magic, t.to) {
			return
		}
		t.start = in.offset()
		if err := t.decodeMembers(in, decoder); t.end != 0 || errors.Is(err, errTooLarge) {
			return
		}
	}
}

// find moves to the next magic number, if one begins before an offset.
func find(in *input, magic string, before int64) bool {
	for in.offset() < before {
		buffered, err := in.Peek(bufferBytes)
		if at := bytes.Index(buffered, []byte(magic)); at >= 0 {
			_, _ = in.Discard(at)
			return in.offset() < before
		}
		if err != nil {
			break
		}
		_, _ = in.Discard(len(buffered) - len(magic) + 1)
	}
	return false
}

func (t *task) decodeMembers(in *input, decoder memberDecoder) error {
	for in.offset() < t.to {
		memory, err := decoder.begin(in.Reader)
		if memory > t.memory+decoderSlack {
			return errTooLarge
		}
		if err != nil {
			return err
		}
		room := t.content[len(t.content):t.limit]
		size := 0
		for err == nil {
			if size == len(room) {
				return errTooLarge
			}
			var n int
			n, err = decoder.Read(room[size:])
			size += n
		}
		if !errors.Is(err, io.EOF) {
			return err
		}
		t.content = t.content[:len(t.content)+size]
		t.end = in.offset()
		t.largest = max(t.largest, int64(size))
		if err := decoder.skipGap(in.Reader); err != nil {
			return err
		}
	}
	return nil
}
