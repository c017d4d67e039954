package files

import (
	"github.com/capsplit/capsplit/split/files/internal/backend"
	"github.com/capsplit/capsplit/split/files/internal/pool"
)

// A Spare passes buffers from one Writer of one lane to the next, which matters
// when inputs are so small that making them would cost more than the split. It
// serves one Writer at a time, all with the same Resources. The zero Spare is ready.
type Spare struct {
	pool      *pool.Pool
	only      lane
	relay     relay
	resources Resources
}

// A relay is the store of a pool that outlives the real ones.
type relay struct {
	backend.Store
	closed bool
}

func (r *relay) Close() error {
	r.closed = true
	return r.Store.Close()
}

// settle returns what the one lane may use. The defaults cost a system call, so they are kept.
func (s *Spare) settle(r Resources) Resources {
	if s.resources.Threads == 0 {
		s.resources = r.withDefaults()
		s.resources.Threads = 1
	}
	return s.resources
}

// lane returns room for a lane. The Spare may be nil.
func (s *Spare) lane() *lane {
	if s == nil {
		return new(lane)
	}
	return &s.only
}

// lend gives a lane its pool.
func (s *Spare) lend(l *lane, memory int) (err error) {
	s.relay = (relay{Store: l.store})
	if s.pool == nil {
		s.pool, err = pool.New(&s.relay, memory)
	}
	l.store, l.pool = &s.relay, s.pool
	return err
}

// takeBack keeps the pool only if its lane has finished, and so has emptied it.
func (s *Spare) takeBack() error {
	if s.relay.closed {
		return nil
	}
	return s.Close()
}

// Close frees the buffers.
func (s *Spare) Close() (err error) {
	if s.pool != nil {
		err, s.pool = s.pool.Close(), nil
	}
	return err
}
