package cic

// A segment has the fields by which the fork knows a retransmission: any TCP segment
// that equals an earlier one of its connection in all of them, whatever its flags.
type segment struct {
	seq, ack, size uint32
	window         uint16
}

// A run is some segments that follow each other in the stream, and differ in nothing else.
type run struct {
	// segment is the first of them.
	segment
	count uint32
}

func (r *run) isLike(s segment) bool {
	return s.ack == r.ack && s.size == r.size && s.window == r.window
}

func (r *run) has(s segment) bool {
	if !r.isLike(s) {
		return false
	}
	offset := s.seq - r.seq
	return offset == 0 || s.size > 0 && offset%s.size == 0 && offset/s.size < r.count
}

// maxRuns bounds the memory of a direction. The fork remembers every segment, but a repeated
// one has the same acknowledgement and window, and so is seldom many runs behind.
const maxRuns = 64

// A history is the latest segments that one end of a connection has sent.
type history struct {
	// newest is kept apart, since most segments need no other. Its count is 0 until the first.
	newest run
	// earlier is a ring once it is full, and next is where in it the next run goes.
	earlier []run
	next    uint32
	// These are the highest of any segment so far.
	highestSeq, highestEnd, highestAck uint32
	// sinceHighestAck counts the earlier runs from the first that has highestAck.
	sinceHighestAck uint32
}

// add takes the next segment, and reports whether it repeats an earlier one.
func (h *history) add(s segment) (isRepeat bool) {
	// Most segments are known to be new without a search. The numbers are compared
	// without regard to their wrapping, which at worst costs a search.
	end := s.seq + s.size
	if h.newest.count > 0 && s.seq <= h.highestSeq && end <= h.highestEnd && s.ack <= h.highestAck && h.has(s) {
		return true
	}
	switch newest := &h.newest; {
	case newest.count == 0:
		*newest = run{s, 1}
	case newest.isLike(s) && s.seq == newest.seq+newest.count*s.size:
		newest.count++
	default:
		h.keep(*newest)
		*newest = run{s, 1}
	}
	if s.ack > h.highestAck {
		h.highestAck, h.sinceHighestAck = s.ack, 0
	}
	h.highestSeq, h.highestEnd = max(h.highestSeq, s.seq), max(h.highestEnd, end)
	return false
}

// keep adds a run to the earlier ones, in place of the oldest if there is no room.
func (h *history) keep(r run) {
	if len(h.earlier) == maxRuns {
		h.earlier[h.next] = r
	} else {
		if h.earlier == nil {
			const usualRuns = 8
			h.earlier = make([]run, 0, usualRuns)
		}
		h.earlier = append(h.earlier, r)
	}
	h.next = (h.next + 1) % maxRuns
	h.sinceHighestAck++
}

// has searches the runs from the newest back.
func (h *history) has(s segment) bool {
	if h.newest.has(s) {
		return true
	}
	count := uint32(len(h.earlier))
	if s.ack == h.highestAck {
		count = min(count, h.sinceHighestAck)
	}
	for age := range count {
		if h.earlier[(h.next+maxRuns-1-age)%maxRuns].has(s) {
			return true
		}
	}
	return false
}
