package session

import "github.com/capsplit/capsplit/internal/container"

// A streamTable holds the state of the streams that are being followed. A session
// that is not followed costs only its two handles.
type streamTable struct {
	// handles has a column for each shard, with a handle for each side of a session.
	handles []*Column[[2]handle]
	states  Column[direction]
	ids     container.IDPool
	// released may still be in use by the call under way, so they are freed later.
	released []handle
}

// A handle is a row of streamTable.states plus one, or 0 for none.
type handle uint32

func (t *streamTable) state(h handle) *direction { return t.states.At(Row(h - 1)) }

func (t *streamTable) handlesOf(ref Ref) *[2]handle {
	for int(ref.Shard) >= len(t.handles) {
		t.handles = append(t.handles, new(Column[[2]handle]))
	}
	return t.handles[ref.Shard].At(ref.Row)
}

// of returns a stream's state, and adds one if there is none.
func (t *streamTable) of(stream Stream) *direction {
	h := &t.handlesOf(stream.Ref)[sideOf(stream.FromServer)]
	if *h == 0 {
		*h = handle(t.ids.Take() + 1)
		*t.state(*h) = direction{stream: stream}
	}
	return t.state(*h)
}

// opposite returns nil if the other direction is not being followed.
func (t *streamTable) opposite(d *direction) *direction {
	if h := t.handlesOf(d.stream.Ref)[sideOf(!d.stream.FromServer)]; h != 0 {
		return t.state(h)
	}
	return nil
}

func (t *streamTable) release(ref Ref) {
	handles := t.handlesOf(ref)
	for _, h := range handles {
		if h != 0 {
			t.state(h).release()
			t.released = append(t.released, h)
		}
	}
	*handles = [2]handle{}
}

// freeReleased drops the held segments of the released streams, and frees their states.
func (t *streamTable) freeReleased() {
	for _, h := range t.released {
		t.state(h).dropWaiting()
		t.ids.Free(container.ID(h - 1))
	}
	t.released = t.released[:0]
}
