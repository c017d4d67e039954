package names

import (
	"slices"

	"github.com/capsplit/capsplit/split/session"
)

// A record is the compact form of one session's Names. Its numbers count from 1, and 0 is none.
type record struct {
	first nameID
	// last is the link of the latest name, if there is more than one.
	last uint32
	// ja4 is the number in store.fingerprints.
	ja4 uint32
	// droppedMessage says that a message was dropped at a hole.
	droppedMessage bool
	// named says that there has been a name, even if it was not kept.
	named bool
}

// A link holds a session's second or later name, and the number of the link before it.
type link struct {
	id     nameID
	before uint32
}

// A store keeps the names and fingerprints of a shard's sessions.
type store struct {
	options *AnalyserOptions
	// shard is the reference of any session in the shard, which gives the shard's number.
	shard session.Ref
	// recent caches the latest names, since sessions often repeat one.
	recent       [256]rowAndName
	table        *nameTable
	fingerprints pool[JA4]
	links        []link
	// linked says whether a session has a link for a name.
	linked map[rowAndID]struct{}
}

type rowAndName struct {
	row  session.Row
	name string
}

type rowAndID struct {
	row session.Row
	id  nameID
}

func (s *store) learn(row session.Row, r *record, finding *Finding) {
	if len(finding.Name) > 0 {
		s.addName(row, r, finding.Name)
	}
	if finding.Hello != nil && r.ja4 == 0 {
		if ja4 := finding.Hello.ja4(); ja4 != (JA4{}) {
			r.ja4 = s.fingerprints.add(ja4)
		}
	}
}

func (s *store) addName(row session.Row, r *record, raw []byte) {
	recent := &s.recent[int(row)%len(s.recent)]
	if recent.row == row && recent.name == string(raw) || s.table.isOverBudget() {
		return
	}
	name := string(raw)
	*recent = rowAndName{row, name}
	if s.options.Visit != nil {
		s.options.Visit(session.Ref{Shard: s.shard.Shard, Row: row}, name)
	}
	name = s.options.Choose(name, !r.named)
	r.named = true
	if name == "" {
		return
	}
	id := s.table.add(name)
	if r.first == id {
		return
	}
	if r.first == 0 {
		r.first = id
		return
	}
	if _, known := s.linked[rowAndID{row, id}]; !known {
		s.linked[rowAndID{row, id}] = struct{}{}
		s.links = append(s.links, link{id, r.last})
		r.last = uint32(len(s.links))
		s.table.charge(linkCost)
	}
}

func (s *store) names(r *record) Names {
	var n Names
	if r.ja4 != 0 {
		n.JA4 = s.fingerprints.values[r.ja4-1]
	}
	if r.first != 0 {
		n.List = s.table.listOf(r.first)
		for at := r.last; at != 0; at = s.links[at-1].before {
			n.List = append(n.List, s.table.listOf(s.links[at-1].id)...)
		}
		slices.Reverse(n.List[1:])
	}
	return n
}
