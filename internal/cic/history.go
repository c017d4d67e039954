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
	// runs is a ring once it is full, and newest is an index in it.
	runs   []run
	newest uint32
	// These are the highest of any segment so far.
	highestSeq, highestEnd, highestAck uint32
	// sinceHighestAck counts the runs from the first that has highestAck.
	sinceHighestAck uint32
}

// add takes the next segment, and reports whether it repeats an earlier one.
func (h *history) add(s segment) (isRepeat bool) {
	end := s.seq + s.size
	if h.runs == nil {
		const usualRuns = 4
		h.runs = append(make([]run, 0, usualRuns), run{s, 1})
		h.highestSeq, h.highestEnd, h.highestAck = s.seq, end, s.ack
		h.sinceHighestAck = 1
		return false
	}
	// Most segments are known to be new without a search. The numbers are compared
	// without regard to their wrapping, which at worst costs a search.
	mayRepeat := s.seq <= h.highestSeq && end <= h.highestEnd && s.ack <= h.highestAck
	if mayRepeat && h.has(s) {
		return true
	}
	if s.ack > h.highestAck {
		h.sinceHighestAck = 0
	}
	h.highestSeq, h.highestEnd, h.highestAck = max(h.highestSeq, s.seq), max(h.highestEnd, end), max(h.highestAck, s.ack)
	if newest := &h.runs[h.newest]; newest.isLike(s) && s.seq == newest.seq+newest.count*s.size {
		newest.count++
		return false
	}
	h.newest = (h.newest + 1) % maxRuns
	h.sinceHighestAck++
	if len(h.runs) < maxRuns {
		h.runs = append(h.runs, run{})
	}
	h.runs[h.newest] = run{s, 1}
	return false
}

// has searches the runs from the newest back.
func (h *history) has(s segment) bool {
	count := uint32(len(h.runs))
	if s.ack == h.highestAck {
		count = min(count, h.sinceHighestAck)
	}
	for age := range count {
		if h.runs[(h.newest+maxRuns-age)%maxRuns].has(s) {
			return true
		}
	}
	return false
}
