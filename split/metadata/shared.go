package metadata

import (
	"slices"
	"sync"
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

// Shared is the state that the encoders of one capture have in common. It is safe for
// concurrent use. The zero value gives each file the secrets that it needs.
type Shared struct {
	Secrets Keep

	keyLog, nameLog sharedLog

	// These become the Report.
	unmatched atomic.Uint64
	unknown   atomic.Bool
	mu        sync.Mutex
	withheld  []string
}

// A Report says which secrets were left out although a file may have needed them.
type Report struct {
	// Unmatched counts the sessions whose handshakes do not show which keys they need.
	Unmatched uint64
	// Withheld lists the protocols with secrets that do not identify a single session.
	Withheld []string
	// Unknown is set if there were secrets of an unknown type.
	Unknown bool
}

// Report is called once the encoders have finished.
func (s *Shared) Report() Report {
	report := Report{Unknown: s.unknown.Load()}
	if s.keyLog.hasUnclaimed() { // otherwise no key was left out
		report.Unmatched = s.unmatched.Load()
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	report.Withheld = slices.Clone(s.withheld)
	return report
}

func (s *Shared) noteWithheld(kind secretType) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !slices.Contains(s.withheld, kind.protocol()) {
		s.withheld = append(s.withheld, kind.protocol())
	}
}
