package signature

import "math/bits"

// ReadStream judges the next bytes of a direction, which are not empty. While the direction
// has sent only a few, they are also judged together, since segments may divide a message.
func (r *Recogniser) ReadStream(t *Trial, from Origin, data []byte) (outcome Outcome) {
	if len(data) == 1 {
		return r.readByte(t, from, data[0])
	}
	var earlier []byte
	if *t != 0 {
		earlier = r.need(t).kept[from.Side].bytes()
	}
	start := data
	if len(earlier) == maxKept {
		start = earlier
	} else if len(earlier) > 0 {
		start = append(append(r.joined[:0], earlier...), data[:min(len(data), maxJoined)]...)
		r.judgeSegment(t, from, start, nil, &outcome)
	}
	r.judgeSegment(t, from, data, earlier, &outcome)
	outcome.Promising = outcome.Promising || len(start) < maxKept
	if outcome.Protocol == 0 && (outcome.Promising || *t != 0) {
		r.need(t).kept[from.Side].set(start)
	}
	return outcome
}

// readByte adds to the start of a direction. Typing makes so many of these segments that
// the start is judged only at the end of a line, when it is full, or by Conclude.
func (r *Recogniser) readByte(t *Trial, from Origin, c byte) (outcome Outcome) {
	trial := r.need(t)
	if start := &trial.kept[from.Side]; start.size < maxKept {
		start.data[start.size] = c
		start.size++
		trial.unjudged[from.Side], trial.ports = true, from.Ports
		if c == '\n' || start.size == maxKept {
			r.judgeStart(t, from.Side, &outcome)
		}
	}
	outcome.Promising = true
	return outcome
}

// Conclude judges what has been put off, and frees a session's evidence. It returns the
// number of the session's signature if that settles it, and otherwise 0.
func (r *Recogniser) Conclude(t *Trial) (protocol int) {
	if *t == 0 {
		return 0
	}
	var outcome Outcome
	r.judgeStart(t, 0, &outcome)
	r.judgeStart(t, 1, &outcome)
	r.free(t)
	return outcome.Protocol
}

func (r *Recogniser) judgeStart(t *Trial, side int, outcome *Outcome) {
	if trial := r.need(t); trial.unjudged[side] {
		trial.unjudged[side] = false
		r.judgeSegment(t, Origin{side, trial.ports}, trial.kept[side].bytes(), nil, outcome)
	}
}

func (r *Recogniser) judgeSegment(t *Trial, from Origin, data, previous []byte, outcome *Outcome) {
	r.message = Message{Data: data, Size: len(data), Previous: previous}
	for left := r.overTCP[data[0]]; left != 0 && outcome.Protocol == 0; left &= left - 1 {
		number := bits.TrailingZeros64(uint64(left))
		r.weigh(t, from, number, r.signatures[number].TCP(&r.message), outcome)
	}
}
