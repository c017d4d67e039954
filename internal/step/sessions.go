package step

import (
	"time"

	"github.com/capsplit/capsplit/internal/bucket"
	"github.com/capsplit/capsplit/internal/dissect"
	"github.com/capsplit/capsplit/internal/pcapio"
	"github.com/capsplit/capsplit/internal/table"
)

// Sessions starts a new bucket for the same key, by raising Key.Generation.
// The two directions of a conversation turn over together, even when each has
// a bucket of its own.
type Sessions struct {
	// Idle is the longest silence within a bucket; 0 allows any.
	Idle time.Duration
	// Reuse starts a bucket at each new TCP handshake on the same ports. It
	// applies to keys that hold a TCP flow.
	Reuse bool

	sessions table.Table[bucket.Key, session]
	times    []pcapio.Time
}

type session struct {
	// latest never runs backwards, so that a late packet opens no silence.
	latest     pcapio.Time
	generation uint32
	connection connection
}

// Apply gives each entry its generation.
func (s *Sessions) Apply(window *bucket.Window) {
	if s.Idle > 0 {
		// In a loop of their own, the cache misses on the records overlap.
		s.times = s.times[:0]
		for i := range window.Entries {
			s.times = append(s.times, window.Packets[window.Entries[i].Index].Time())
		}
	}
	for i := range window.Entries {
		entry := &window.Entries[i]
		followsTCP := s.Reuse && entry.Key.Flow.Protocol == dissect.TCP
		if !followsTCP && s.Idle == 0 {
			continue
		}
		state, added := s.find(entry)
		if s.Idle > 0 {
			state.tick(s.times[i], s.Idle, added)
		}
		if followsTCP && state.connection.follow(&window.Packets[entry.Index], &window.Layers[entry.Index]) {
			state.generation++
		}
		if state.generation > 0 {
			entry.Key.Generation = state.generation
			entry.Hash = entry.Key.Hash()
		}
	}
}

func (s *Sessions) find(entry *bucket.Entry) (state *session, added bool) {
	var id table.ID
	if entry.Key.Flow.Reversed() {
		key := entry.Key
		key.Flow = key.Flow.Session()
		id, added = s.sessions.Insert(&key, key.Hash())
	} else {
		id, added = s.sessions.Insert(&entry.Key, entry.Hash)
	}
	return s.sessions.Value(id), added
}

func (s *session) tick(now pcapio.Time, idle time.Duration, first bool) {
	switch silence := now.Sub(s.latest); {
	case first:
		s.latest = now
	case silence > idle:
		*s = session{latest: now, generation: s.generation + 1}
	case silence > 0:
		s.latest = now
	}
}
