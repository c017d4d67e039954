package names

import (
	"slices"

	"github.com/capsplit/capsplit/split/session"
)

// A record is one session's Names, as places in a store. Each place counts from 1, and 0 is none.
type record struct {
	first uint32 // in texts
	last  uint32 // in links, if there are more names
	ja4   uint32
	app   App
	// brokeOff says that a message was dropped at a hole.
	brokeOff bool
	// named says that there has been a name, even if it was not kept.
	named bool
}

// A link is a session's second or later name.
type link struct{ text, before uint32 }

// A store keeps the names and fingerprints of a shard's sessions.
type store struct {
	options *AnalyserOptions
	// shard is any session of the shard.
	shard session.Ref
	// recent spares most of the work on a name that a session repeats.
	recent       [256]rowAndName
	texts        *sessionTexts
	fingerprints pool[JA4]
	links        []link
	// linked tells at once whether a session has a link for a name.
	linked map[rowAndText]struct{}
}

type rowAndName struct {
	row  session.Row
	name string
}

type rowAndText struct {
	row  session.Row
	text uint32
}

// A pool numbers distinct values from 1.
type pool[T comparable] struct {
	values []T
	places map[T]uint32
}

func (p *pool[T]) add(value T) uint32 {
	place := p.places[value]
	if place == 0 {
		if p.places == nil {
			p.places = map[T]uint32{}
		}
		p.values = append(p.values, value)
		place = uint32(len(p.values))
		p.places[value] = place
	}
	return place
}

func (s *store) learn(row session.Row, r *record, f *Finding) {
	if r.app == NoApp || !r.named && len(f.Name) > 0 {
		r.app = f.App
	}
	if len(f.Name) > 0 {
		s.addName(row, r, f.Name)
	}
	if f.Hello != nil && r.ja4 == 0 {
		if ja4 := f.Hello.JA4(); ja4 != (JA4{}) {
			r.ja4 = s.fingerprints.add(ja4)
		}
	}
}

func (s *store) addName(row session.Row, r *record, raw []byte) {
	recent := &s.recent[int(row)%len(s.recent)]
	if recent.row == row && recent.name == string(raw) || s.texts.isOverBudget() {
		return
	}
	name := string(raw)
	*recent = rowAndName{row, name}
	if s.options.Visit != nil {
		s.options.Visit(session.Ref{Shard: s.shard.Shard, Row: row}, name)
	}
	name, r.named = s.options.Choose(name, !r.named), true
	if name == "" {
		return
	}
	text := s.texts.add(name)
	if r.first == text {
		return
	}
	if r.first == 0 {
		r.first = text
		return
	}
	if _, known := s.linked[rowAndText{row, text}]; !known {
		s.linked[rowAndText{row, text}] = struct{}{}
		s.links = append(s.links, link{text, r.last})
		r.last = uint32(len(s.links))
		s.texts.charge(linkCost)
	}
}

func (s *store) names(r *record) Names {
	n := Names{App: r.app}
	if r.ja4 != 0 {
		n.JA4 = s.fingerprints.values[r.ja4-1]
	}
	if r.first != 0 {
		n.List = s.texts.at(r.first)
		for at := r.last; at != 0; at = s.links[at-1].before {
			n.List = append(n.List, s.texts.at(s.links[at-1].text)...)
		}
		slices.Reverse(n.List[1:])
	}
	return n
}
