package decompress

import (
	"bytes"
	"errors"
	"io"
	"sync"
	"sync/atomic"
)

const (
	// maxFalseStarts bounds a task's work on bytes that only look like a member.
	maxFalseStarts = 8
	// maxTaskMembers bounds a task's list of members that have next to no content.
	maxTaskMembers = 16 << 10
	// decoderSlack holds that list, and lets members differ somewhat from the forecast.
	decoderSlack = 1 << 20
	// maxHeaderBytes is the most that a format's find needs to see of a member.
	maxHeaderBytes = 1024
)

// A task decodes the members that begin in a range of a file. It keeps those that are
// sound, up to the first that is too large.
type task struct {
	format   *memberFormat
	from, to int64
	stream   streamHeader // what the members are assumed to lie under
	limit    int          // the most bytes of content
	memory   int          // what a decoder is predicted to need

	decoder  memberDecoder
	unwanted atomic.Bool
	done     sync.WaitGroup
	members  []memberExtent // those not taken yet
	content  []byte         // of all members, end to end
	taken    int64          // the offset in content of members[0]
}

var (
	spareContent sync.Pool // of *[]byte
	errGivenUp   = errors.New("the member is too large to decode ahead, or no longer wanted")
)

func (t *task) cost() int { return t.limit + t.memory + decoderSlack }

// take waits for the task, and drops its members up to the one that begins at a position.
func (t *task) take(start position) (member memberExtent, content []byte, ok bool) {
	t.done.Wait()
	for len(t.members) > 0 && t.members[0].start <= start {
		member, t.members = t.members[0], t.members[1:]
		content, ok = t.content[t.taken:][:member.content], member.start == start
		t.taken += member.content
	}
	return member, content, ok
}

func (t *task) discard() {
	t.unwanted.Store(true)
	t.done.Wait()
	if content := t.content[:0]; content != nil {
		spareContent.Put(&content)
	}
	t.format.spare.Put(t.decoder)
	release(t.cost())
}

// equip reserves the task's memory, or fails. It runs on the same goroutine as discard,
// because a pool keeps an item for each thread, out of reach of the others.
func (t *task) equip() bool {
	if !reserve(t.cost()) {
		return false
	}
	t.decoder = t.format.decoder()
	if spare, ok := spareContent.Get().(*[]byte); ok && cap(*spare) >= t.limit && cap(*spare) <= 2*t.limit {
		t.content = *spare
	}
	return true
}

func (t *task) run(source Source) {
	if t.content == nil {
		// Rounding up lets the buffer serve later tasks, whose limits differ a little.
		t.content = make([]byte, 0, (t.limit+taskBytes-1)/taskBytes*taskBytes)
	}
	in := newInput(Source{From: source.From})
	defer in.recycle()
	in.seek(t.from)
	for falseStarts := 0; falseStarts < maxFalseStarts && len(t.members) < maxTaskMembers && t.format.search(in, t.to); {
		start := in.offset()
		if err := t.decodeMember(in); errors.Is(err, errGivenUp) {
			return
		} else if err != nil {
			falseStarts++
			in.seek(start + 1)
		}
	}
}

func (t *task) decodeMember(in *input) error {
	start, room := in.position(), t.content[len(t.content):t.limit]
	expected, err := t.decoder.begin(in, t.stream)
	if err != nil {
		return err
	}
	if expected.memory > t.memory+decoderSlack || expected.content > len(room) {
		return errGivenUp
	}
	size := 0
	for err == nil {
		if size == len(room) || t.unwanted.Load() {
			return errGivenUp
		}
		var n int
		n, err = t.decoder.Read(room[size:])
		size += n
	}
	if !errors.Is(err, io.EOF) {
		return err
	}
	t.content = t.content[:len(t.content)+size]
	t.members = append(t.members, memberExtent{start, in.position(), int64(size)})
	return nil
}

// search moves to where a member seems to begin, if that is before an offset.
func (f *memberFormat) search(in *input, before int64) bool {
	for in.offset() < before {
		window, err := in.peekAtLeast(2 * maxHeaderBytes)
		if bit := f.find(window, in.offset()); bit >= 0 {
			in.moveTo(positionOf(in.offset()) + position(bit))
			return in.offset() < before
		}
		if err != nil {
			break
		}
		_, _ = in.Discard(len(window) - maxHeaderBytes)
	}
	return false
}

// findMagic is the find of a format whose members begin with the same bytes.
func findMagic(magic string) func([]byte, int64) int {
	wanted := []byte(magic)
	return func(window []byte, _ int64) int { return max(8*bytes.Index(window, wanted), -1) }
}
