package metadata

import (
	"sync/atomic"
)

// Keep says how much of one kind of metadata an output gets.
type Keep uint8

// The choices.
const (
	Needed Keep = iota // what belongs to its own packets
	All
	None
)

// Sharing is what the encoders of one capture have in common. The zero Sharing
// gives each file the secrets that it needs.
type Sharing struct {
	Secrets Keep

	log     KeyLog
	untold  atomic.Uint64
	unknown atomic.Bool
}

// A Report says where Needed could not be carried out exactly.
type Report struct {
	// Untold counts the sessions that may need keys which were left out, because
	// their handshakes do not show which.
	Untold uint64
	// Withheld lists the protocols with secrets that were left out because they name no one session.
	Withheld []string
	// Unknown is set if secrets of an unknown type were left out.
	Unknown bool
}

// Report is called once the encoders have finished.
func (s *Sharing) Report() (r Report) {
	if s.log.Unclaimed() > 0 {
		r.Untold = s.untold.Load()
	}
	r.Withheld, r.Unknown = s.log.Withheld(), s.unknown.Load()
	return r
}
