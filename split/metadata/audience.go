package metadata

import (
	"hash/maphash"
	"iter"

	"github.com/capsplit/capsplit/internal/container"
	"github.com/capsplit/capsplit/split/session"
)

// A topic stands for what a file may want metadata about: an address, a token or
// a protocol. It is a hash whose seed no capture can know.
type topic uint64

var topicSeed = maphash.MakeSeed()

func topicOf[T comparable](subject T) topic { return topic(maphash.Comparable(topicSeed, subject)) }

// An audience knows which files have asked for which topics, in this epoch and
// the one before. A file that has asked has all that is known, and gets what follows.
type audience struct{ now, before requests }

// requests are those of one epoch, in about 40 bytes each.
type requests struct {
	files container.Table[session.Key, struct{}]
	pairs container.Table[request, struct{}]

	// latest and earlier chain the requests for each topic, by ID + 1. They are
	// brought up to date only when metadata comes after packets.
	latest  container.Table[topic, container.ID]
	earlier []container.ID
}

type request struct {
	topic topic
	file  uint64
}

func (r *request) hash() uint32 { return uint32(r.topic) + uint32(r.file)*0x9e3779b1 }

func (a *audience) age() { a.now, a.before = requests{}, a.now }

// ask reports whether the file asks for the topic for the first time.
func (a *audience) ask(file *session.Key, t topic) bool {
	id, _ := a.now.files.Insert(file, file.Hash())
	r := request{t, uint64(id)}
	_, added := a.now.pairs.Insert(&r, r.hash())
	return added && !a.before.has(file, t)
}

func (r *requests) has(file *session.Key, t topic) bool {
	id, found := r.files.Find(file, file.Hash())
	if found {
		wanted := request{t, uint64(id)}
		_, found = r.pairs.Find(&wanted, wanted.hash())
	}
	return found
}

// of yields each file that has asked for a topic.
func (a *audience) of(t topic) iter.Seq[*session.Key] {
	return func(yield func(*session.Key) bool) {
		for _, r := range [...]*requests{&a.now, &a.before} {
			for next := r.latestFor(t); next != 0; next = r.earlier[next-1] {
				file := r.files.Key(container.ID(r.pairs.Key(next - 1).file))
				if (r == &a.now || !a.now.has(file, t)) && !yield(file) {
					return
				}
			}
		}
	}
}

func (r *requests) latestFor(t topic) container.ID {
	for len(r.earlier) < r.pairs.Len() {
		asked := r.pairs.Key(container.ID(len(r.earlier))).topic
		id, _ := r.latest.Insert(&asked, uint32(asked))
		r.earlier = append(r.earlier, *r.latest.Value(id))
		*r.latest.Value(id) = container.ID(len(r.earlier))
	}
	if id, found := r.latest.Find(&t, uint32(t)); found {
		return *r.latest.Value(id)
	}
	return 0
}
