package metadata

import (
	"hash/maphash"
	"iter"

	"github.com/capsplit/capsplit/internal/container"
	"github.com/capsplit/capsplit/split/session"
)

// seed is random, so that no capture can be made to have colliding hashes.
var seed = maphash.MakeSeed()

// A topic is the hash of something that a file wants metadata about, such as an address or an identifier.
type topic uint64

func topicOf[T comparable](subject T) topic { return topic(maphash.Comparable(seed, subject)) }

// subscriptions records which files have asked for which topics, in two generations.
// A subscriber has been given all that is known on its topic, and gets what comes later.
type subscriptions struct{ newer, older subscriptionTable }

// A subscriptionTable is one generation. A subscription takes about 40 bytes.
type subscriptionTable struct {
	files container.Table[session.Key, struct{}]
	pairs container.Table[subscription, struct{}]

	// latest and previous link the subscriptions of each topic, by their ID plus 1. They
	// are brought up to date only when metadata comes after packets, which is rare.
	latest   container.Table[topic, container.ID]
	previous []container.ID
}

type subscription struct {
	topic topic
	// file is an ID in the table of files. It is wide so that the struct has no padding.
	file uint64
}

func (s *subscription) hash() uint32 { return uint32(s.topic) + uint32(s.file)*0x9e3779b1 }

// rotate forgets the subscriptions that were not made or renewed since its last call.
func (s *subscriptions) rotate() { s.newer, s.older = subscriptionTable{}, s.newer }

// subscribe makes or renews a subscription, and reports whether it is new.
func (s *subscriptions) subscribe(file *session.Key, t topic) bool {
	id, _ := s.newer.files.Insert(file, file.Hash())
	pair := subscription{t, uint64(id)}
	_, added := s.newer.pairs.Insert(&pair, pair.hash())
	return added && !s.older.has(file, t)
}

// subscribers yields each file that has subscribed to a topic, once.
func (s *subscriptions) subscribers(t topic) iter.Seq[*session.Key] {
	return func(yield func(*session.Key) bool) {
		for _, table := range [...]*subscriptionTable{&s.newer, &s.older} {
			for link := table.latestOf(t); link != 0; link = table.previous[link-1] {
				file := table.files.Key(container.ID(table.pairs.Key(link - 1).file))
				wasYielded := table == &s.older && s.newer.has(file, t)
				if !wasYielded && !yield(file) {
					return
				}
			}
		}
	}
}

func (s *subscriptions) hasSubscriber(t topic) bool {
	return s.newer.latestOf(t) != 0 || s.older.latestOf(t) != 0
}

func (table *subscriptionTable) has(file *session.Key, t topic) bool {
	id, found := table.files.Find(file, file.Hash())
	if found {
		pair := subscription{t, uint64(id)}
		_, found = table.pairs.Find(&pair, pair.hash())
	}
	return found
}

// latestOf returns the link to a topic's latest subscription, or 0.
func (table *subscriptionTable) latestOf(t topic) container.ID {
	for len(table.previous) < table.pairs.Len() {
		unlinked := table.pairs.Key(container.ID(len(table.previous))).topic
		id, _ := table.latest.Insert(&unlinked, uint32(unlinked))
		table.previous = append(table.previous, *table.latest.Value(id))
		*table.latest.Value(id) = container.ID(len(table.previous))
	}
	if id, found := table.latest.Find(&t, uint32(t)); found {
		return *table.latest.Value(id)
	}
	return 0
}
