package files

import (
	"github.com/capsplit/capsplit/split/files/internal/backend"
	"github.com/capsplit/capsplit/split/files/internal/pool"
)

// A BufferCache passes a writer's memory on from one set to the next. That matters when
// inputs are so small that allocating it would cost more than the split. It serves one set
// at a time, each with one writer and the same Resources. The zero value is ready.
type BufferCache struct {
	pool      *pool.Pool
	writer    writer
	store     currentStore
	resources Resources
}

// A currentStore is the store of a cached pool. It forwards to that of the current set.
type currentStore struct {
	backend.Store
	closed bool
}

func (s *currentStore) Close() error {
	s.closed = true
	return s.Store.Close()
}

// resolve returns what the one writer may use. The defaults cost a system call, so they
// are cached too.
func (c *BufferCache) resolve(r Resources) Resources {
	if c.resources.Threads == 0 {
		c.resources = r.withDefaults()
		c.resources.Threads = 1
	}
	return c.resources
}

// newWriter returns the memory for a writer. The cache may be nil.
func (c *BufferCache) newWriter() *writer {
	if c == nil {
		return new(writer)
	}
	return &c.writer
}

// attach gives a writer the cached pool.
func (c *BufferCache) attach(w *writer, memory int) (err error) {
	c.store = currentStore{Store: w.store}
	if c.pool == nil {
		c.pool, err = pool.New(&c.store, memory)
	}
	w.store = &c.store
	w.pool = c.pool
	return err
}

// detach keeps the pool only if its writer has finished, and so has emptied it.
func (c *BufferCache) detach() error {
	if c.store.closed {
		return nil
	}
	return c.Close()
}

// Close frees the buffers.
func (c *BufferCache) Close() error {
	if c.pool == nil {
		return nil
	}
	err := c.pool.Close()
	c.pool = nil
	return err
}
