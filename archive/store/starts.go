package store

import (
	"time"

	"github.com/capsplit/capsplit/internal/container"
	"github.com/capsplit/capsplit/pcapio/dissect"
	"github.com/capsplit/capsplit/split/session"
)

// maxRemembered keeps Starts within about 100 MiB.
const maxRemembered = 1 << 20

// Starts is the split.Step that keeps only the start of each session of a
// capture without end. Unlike the session tracker it forgets, so its memory
// follows the sessions that are under way. The entries must be keyed by session.
type Starts struct {
	// A packet is kept while its session is below both limits. Bytes are those
	// captured, counting at most SnapLength for a packet. A limit of 0 is none.
	Packets, Bytes, SnapLength uint64
	// Idle is the silence after which a session starts anew.
	Idle time.Duration
	// Crowded, if set, is called when a session is forgotten early, for want of room.
	Crowded func()

	sessions container.Table[dissect.Flow, start]
	// oldest and newest are the ends of a list in order of last packet.
	oldest, newest container.ID
	// recent has the times of the last packets, in a ring.
	recent [quorum]int64
	seen   uint64
}

type start struct {
	packets, bytes uint64
	// latest is in nanoseconds. It runs backwards only with a clock that is set back by more than Idle.
	latest       int64
	hash         uint32
	older, newer container.ID
}

// Apply implements split.Step.
func (s *Starts) Apply(w *session.Batch) {
	kept := w.Entries[:0]
	for i := range w.Entries {
		entry := &w.Entries[i]
		packet := &w.Packets[entry.Index]
		session := s.touch(entry, nanosOf(packet.Time()))
		if s.Packets > 0 && session.packets >= s.Packets || s.Bytes > 0 && session.bytes >= s.Bytes {
			continue
		}
		captured := uint64(len(packet.Frame()))
		if s.SnapLength > 0 {
			captured = min(captured, s.SnapLength)
		}
		session.packets, session.bytes, kept = session.packets+1, session.bytes+captured, append(kept, *entry)
	}
	w.Entries = kept
}

func (s *Starts) apart(a, b int64) bool { return max(a-b, b-a) > int64(s.Idle) }

// touch returns a packet's session, and makes that the newest.
func (s *Starts) touch(entry *session.Entry, now int64) *start {
	s.recent[s.seen%quorum], s.seen = now, s.seen+1
	id, added := s.sessions.Insert(&entry.Key.Flow, entry.Hash)
	session := s.sessions.Value(id)
	if added || s.apart(now, session.latest) {
		session.packets, session.bytes, session.latest, session.hash = 0, 0, now, entry.Hash
	}
	session.latest = max(session.latest, now)
	switch {
	case s.sessions.Len() == 1:
		s.oldest, s.newest = id, id
	case id != s.newest || added:
		if !added {
			s.unlink(id, session)
		}
		session.older, s.sessions.Value(s.newest).newer, s.newest = s.newest, id, id
	}
	if added {
		s.forget()
	}
	return session
}

// unlink takes a session that is not the newest out of the list.
func (s *Starts) unlink(id container.ID, session *start) {
	s.sessions.Value(session.newer).older = session.older
	if id == s.oldest {
		s.oldest = session.newer
	} else {
		s.sessions.Value(session.older).newer = session.newer
	}
}

// forget drops the sessions that all of the last packets find idle, so that one
// stray time does not restart them all.
func (s *Starts) forget() {
	for s.oldest != s.newest {
		id, session := s.oldest, s.sessions.Value(s.oldest)
		idle := s.seen >= quorum
		for _, now := range s.recent {
			idle = idle && s.apart(now, session.latest)
		}
		if !idle && s.sessions.Len() <= maxRemembered {
			return
		}
		if !idle && s.Crowded != nil {
			s.Crowded()
		}
		s.unlink(id, session)
		s.sessions.Delete(id, session.hash)
	}
}
