package session

// directions holds the state of the streams that are being followed. A session
// that is not costs only its two handles.
type directions struct {
	// handles has, for each shard, each stream's place in states plus one.
	handles []*Column[[2]Row]
	states  Column[direction]
	used    Row
	// released may still be in use by the call under way, and free is not.
	released, free []Row
}

func (t *directions) handlesOf(ref Ref) *[2]Row {
	for int(ref.Shard) >= len(t.handles) {
		t.handles = append(t.handles, new(Column[[2]Row]))
	}
	return t.handles[ref.Shard].At(ref.Row)
}

// of returns a stream's state, adding it if need be.
func (t *directions) of(stream Stream) *direction {
	handle := &t.handlesOf(stream.Ref)[sideOf(stream.FromServer)]
	if *handle == 0 {
		if last := len(t.free) - 1; last >= 0 {
			*handle, t.free = t.free[last], t.free[:last]
		} else {
			t.used++
			*handle = t.used
		}
		*t.states.At(*handle - 1) = direction{stream: stream}
	}
	return t.states.At(*handle - 1)
}

// opposite returns nil if the other direction is not being followed.
func (t *directions) opposite(d *direction) *direction {
	if handle := t.handlesOf(d.stream.Ref)[sideOf(!d.stream.FromServer)]; handle != 0 {
		return t.states.At(handle - 1)
	}
	return nil
}

func (t *directions) release(ref Ref) {
	handles := t.handlesOf(ref)
	for _, handle := range handles {
		if handle != 0 {
			t.states.At(handle - 1).released = true
			t.released = append(t.released, handle)
		}
	}
	*handles = [2]Row{}
}

// recycle frees what has been released.
func (t *directions) recycle() {
	for _, handle := range t.released {
		for d := t.states.At(handle - 1); d.waiting != nil; {
			d.takeFirst()
		}
	}
	t.free, t.released = append(t.free, t.released...), t.released[:0]
}
