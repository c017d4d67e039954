package match

import (
	"github.com/capsplit/capsplit/internal/container"
	"github.com/capsplit/capsplit/split/session"
)

// A message is the state of a stream that is inside an HTTP message.
type message struct {
	framing
	// body is nil unless some of a compressed body has come.
	body *heldBody
	// state is that of the search in a body that is only chunked, and hasContent says that it has begun.
	state      state
	hasContent bool
}

// A messageID is a row of bodySearcher.messages plus one, or 0 for a stream that is between messages.
type messageID uint32

// An outcome is a set of things that have happened to the bodies of a session.
type outcome uint8

const (
	bodyMatched outcome = 1 << iota
	bodyOverLimit
	bodyUndecodable
)

// A bodySearcher searches the chunked and compressed HTTP bodies of one shard, each as a text of its own.
type bodySearcher struct {
	automaton *automaton
	messages  session.Column[message]
	ids       container.IDPool
	store     *bodyStore
	// held has the bodies that take memory.
	held map[*heldBody]struct{}
	// inflater is nil until it is needed.
	inflater *inflater
	// err is the first failure of the temporary file.
	err error
}

func newBodySearcher(a *automaton, budget int) *bodySearcher {
	return &bodySearcher{automaton: a, store: newBodyStore(budget), held: map[*heldBody]struct{}{}}
}

func (b *bodySearcher) message(id messageID) *message { return b.messages.At(session.Row(id - 1)) }

// states yields the state of every search, for the automaton to renumber.
func (b *bodySearcher) states(yield func(*state) bool) {
	for id := range b.ids.Limit() {
		if !yield(&b.message(messageID(id + 1)).state) {
			return
		}
	}
}

// read takes the next bytes of a stream.
func (b *bodySearcher) read(id *messageID, data []byte) (result outcome) {
	if *id == 0 {
		*id = messageID(b.ids.Take() + 1)
	}
	m := b.message(*id)
	for len(data) > 0 && result&bodyMatched == 0 {
		content, rest, ends := m.next(data)
		if len(content) > 0 {
			result |= b.readContent(m, content)
		}
		if ends {
			result |= b.endBody(m)
			m.reset()
		}
		data = rest
	}
	if m.phase == betweenMessages {
		b.drop(id)
	}
	return result
}

func (b *bodySearcher) readContent(m *message, content []byte) outcome {
	switch m.coding {
	case otherCoding:
		return bodyUndecodable
	case identity:
		m.state, m.hasContent = b.automaton.read(m.state, content), true
		return matchedIf(m.state == matched)
	}
	if m.body == nil {
		m.body = new(heldBody)
	}
	room := MaxBodyBytes - m.body.size
	if room > 0 {
		b.hold(m.body, content[:min(int64(len(content)), room)])
	}
	if room < int64(len(content)) {
		return bodyOverLimit
	}
	return 0
}

func (b *bodySearcher) hold(body *heldBody, data []byte) {
	if body.recent == nil {
		b.held[body] = struct{}{}
	}
	if isFull := b.store.add(body, data); isFull {
		for body := range b.held {
			b.fail(b.store.moveToFile(body))
		}
		clear(b.held)
	}
}

// endBody finishes the search of a body, whether it is whole or not.
func (b *bodySearcher) endBody(m *message) (result outcome) {
	if m.body != nil {
		result = b.inflate(m)
		b.freeBody(m)
	}
	if m.hasContent && result&bodyOverLimit == 0 {
		result |= matchedIf(b.automaton.matchesAtEnd(m.state))
	}
	m.state, m.hasContent = 0, false
	return result
}

func (b *bodySearcher) inflate(m *message) outcome {
	body, err := b.store.open(m.body)
	if err != nil {
		b.fail(err)
		return 0
	}
	if b.inflater == nil {
		b.inflater = newInflater()
	}
	isOverLimit := b.inflater.inflate(body, m.body.size, m.coding, func(content []byte) bool {
		m.state = b.automaton.read(m.state, content)
		m.hasContent = m.hasContent || len(content) > 0
		return m.state != matched
	})
	b.fail(body.err)
	if isOverLimit {
		return bodyOverLimit
	}
	return 0
}

// cut ends a stream's message, at a hole or at the end of the connection or the capture.
func (b *bodySearcher) cut(id *messageID) (result outcome) {
	if *id != 0 {
		result = b.endBody(b.message(*id))
		b.drop(id)
	}
	return result
}

// drop forgets a stream's message without searching what is held of it.
func (b *bodySearcher) drop(id *messageID) {
	if *id == 0 {
		return
	}
	m := b.message(*id)
	b.freeBody(m)
	*m = message{}
	b.ids.Free(container.ID(*id - 1))
	*id = 0
}

func (b *bodySearcher) freeBody(m *message) {
	if m.body != nil {
		delete(b.held, m.body)
		b.store.free(m.body)
		m.body = nil
	}
}

func (b *bodySearcher) fail(err error) {
	if b.err == nil {
		b.err = err
	}
}

// close removes the temporary file, and returns the first failure.
func (b *bodySearcher) close() error {
	b.fail(b.store.file.Close())
	return b.err
}

func matchedIf(isMatch bool) outcome {
	if isMatch {
		return bodyMatched
	}
	return 0
}
