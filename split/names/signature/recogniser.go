package signature

import (
	"math/bits"

	"github.com/capsplit/capsplit/internal/container"
	"github.com/capsplit/capsplit/split/session"
)

// A set has a bit for each signature, by its number.
type set uint64

// A Recogniser tells the protocols of any number of sessions. It is for one goroutine.
type Recogniser struct {
	signatures []*Signature
	// overTCP and overUDP have the signatures to try, by a message's first byte.
	overTCP, overUDP [256]set

	trials session.Column[trial]
	ids    container.IDPool

	// These are scratch space.
	message Message
	joined  [maxKept + maxJoined]byte
}

// A Trial is a session's handle on the evidence so far. It is 0 until there is something to keep.
type Trial uint32

const (
	// maxKept is enough for the part of any message that a signature needs to see.
	maxKept   = 31
	maxJoined = 256
	// sequelsNeeded makes three datagrams in all.
	sequelsNeeded = 2
)

// A trial has its arrays by side.
type trial struct {
	requests, replies [2]set
	// kept is the start of a stream, or that of the last datagram that gave evidence.
	kept    [2]prefix
	sequels uint8
	// unjudged says that the start of a stream has grown since it was judged. Its session has these ports.
	unjudged [2]bool
	ports    [2]uint16
}

type prefix struct {
	data [maxKept]byte
	size uint8
}

func (p *prefix) bytes() []byte   { return p.data[:p.size] }
func (p *prefix) set(data []byte) { p.size = uint8(copy(p.data[:], data)) }

// An Origin says where a message was sent.
type Origin struct {
	// Side is 0 for one end of the session, and 1 for the other.
	Side  int
	Ports [2]uint16
}

// An Outcome is what a message has shown.
type Outcome struct {
	// Protocol is the number of the session's signature, or 0 if that is not settled.
	Protocol int
	// Promising says that later messages may settle what this one began.
	Promising bool
}

// NewRecogniser takes up to 64 signatures, which are known by their places. The first
// must be nil, and others may be.
func NewRecogniser(signatures []*Signature) *Recogniser {
	r := &Recogniser{signatures: signatures}
	for number, s := range signatures {
		if s == nil {
			continue
		}
		first := s.First
		if first == "" {
			first = between(0, 0xff)
		}
		for _, c := range []byte(first) {
			if s.TCP != nil {
				r.overTCP[c] |= 1 << number
			}
			if s.UDP != nil {
				r.overUDP[c] |= 1 << number
			}
		}
	}
	return r
}

// ReadDatagram judges a payload that is not empty, and had size bytes on the wire.
func (r *Recogniser) ReadDatagram(t *Trial, from Origin, payload []byte, size int) Outcome {
	r.message = Message{Data: payload, Size: size}
	if *t != 0 {
		kept := &r.need(t).kept
		r.message.Previous, r.message.Opposite = kept[from.Side].bytes(), kept[1-from.Side].bytes()
	}
	var outcome Outcome
	for left := r.overUDP[payload[0]]; left != 0 && outcome.Protocol == 0; left &= left - 1 {
		number := bits.TrailingZeros64(uint64(left))
		r.weigh(t, from, number, r.signatures[number].UDP(&r.message), &outcome)
	}
	if outcome.Promising && outcome.Protocol == 0 {
		r.need(t).kept[from.Side].set(payload)
	}
	return outcome
}

// weigh adds one signature's evidence to a trial and to an outcome.
func (r *Recogniser) weigh(t *Trial, from Origin, number int, evidence Evidence, outcome *Outcome) {
	if evidence == None {
		return
	}
	port := r.signatures[number].Port
	isOnOwnPort := port != 0 && (from.Ports[0] == port || from.Ports[1] == port)
	if evidence == Proof || isOnOwnPort && Request <= evidence && evidence <= Echo || r.need(t).add(from.Side, number, evidence) {
		outcome.Protocol = number
	} else {
		outcome.Promising = true
	}
}

// add reports whether the evidence for a signature is now enough.
func (t *trial) add(side, number int, evidence Evidence) bool {
	switch evidence {
	case Request:
		t.requests[side] |= 1 << number
	case Reply:
		t.replies[side] |= 1 << number
	case Echo:
		t.requests[side] |= 1 << number
		t.replies[side] |= 1 << number
	case Sequel:
		t.sequels++
		return t.sequels >= sequelsNeeded
	}
	return (t.requests[0]&t.replies[1]|t.requests[1]&t.replies[0])&(1<<number) != 0
}

// need returns the trial that *t names. If there is none, it sets *t to an empty one.
func (r *Recogniser) need(t *Trial) *trial {
	if *t == 0 {
		*t = Trial(r.ids.Take() + 1)
	}
	return r.trials.At(session.Row(*t - 1))
}

func (r *Recogniser) free(t *Trial) {
	*r.need(t) = trial{}
	r.ids.Free(container.ID(*t - 1))
	*t = 0
}
