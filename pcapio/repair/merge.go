package repair

import (
	"cmp"
	"context"
	"errors"
	"io"
	"slices"

	"github.com/capsplit/capsplit/pcapio"
)

// An Opener opens one input of a merge. It may be called again after the source
// is closed, unless that lacks a method Stream() bool that returns false. A
// method Memory() int may say how many bytes the source holds while it is open.
type Opener func(context.Context, Allowance) (pcapio.Source, error)

// An Allowance tells an input what it may spend. It never changes what is read.
type Allowance struct {
	// Lean asks for little memory at some cost in speed.
	Lean bool
	// BatchBytes is the size of a batch; 0 leaves it to the input.
	BatchBytes int
}

// Merge returns one capture with the packets of all inputs in order of time.
// Equal times go in the order of the inputs, and each input keeps its own order.
// The result is a classic pcap if all inputs have the same file header, and
// otherwise one pcapng section. The blocks that come before an input's first packet
// come before all packets, statistics are added up and come last, and any other
// block stays right after the packet before it.
//
// Inputs that overlap in time are read in place as far as memoryBytes allow, and
// the others from a temporary copy.
//
// An input that fails does not stop the others. Next returns their errors,
// joined, in place of io.EOF. Merge itself fails if no input yields a header.
func Merge(ctx context.Context, inputs []Opener, memoryBytes int) (pcapio.Source, error) {
	m := &merger{room: newRoom(memoryBytes, len(inputs))}
	m.leading.shelf = newShelf("merging inputs with so much metadata", new(interfaceTable))
	m.survey(pcapio.WithPause(ctx, 0), inputs)
	if len(m.queue) == 0 {
		return nil, cmp.Or(errors.Join(append(m.failures, m.Close())...), errors.New("there is nothing to merge"))
	}
	m.queue.arrange()
	return m, nil
}

// A merger copies packets into batches of its own, so that it pins no input's
// memory and can close each input as it ends.
type merger struct {
	queue   queue[*member]
	room    room
	unifier pcapio.Unifier
	builder pcapio.Builder
	leading blockQueue

	packets  uint64
	skipped  uint64
	progress int64
	failures []error
	// cancelled says that the failures have the end of the context, which every input reports.
	cancelled bool
}

// A member is one input of a merge. Its source is nil while it is closed.
type member struct {
	cursor
	open   Opener
	stream bool
	memory int
	// started says that the merge has got to it, so that it cannot be opened again.
	started bool
	// surveyed is how many of its blocks the survey has dealt with, and ended why
	// the survey found no packet.
	surveyed int
	ended    error
	progress int64
}

func (m *merger) Next(ctx context.Context, batch *pcapio.Batch) error {
	m.builder.Begin(batch)
	err := pcapio.Guard(func() error { return m.fill(ctx) })
	if errors.Is(err, pcapio.ErrPaused) {
		batch.Release()
		return err
	}
	if err != nil {
		m.fail(err)
		m.retireAll()
	}
	if m.builder.Empty() && m.skipped == 0 {
		batch.Release()
		return cmp.Or(errors.Join(m.failures...), io.EOF)
	}
	batch.First, batch.Skipped, batch.Progress = m.packets, m.skipped, m.progress
	m.packets, m.skipped = m.packets+uint64(len(batch.Packets)), 0
	return nil
}

// fill adds nothing only when all inputs have ended, or with an error.
func (m *merger) fill(ctx context.Context) error {
	b := &m.builder
	if !m.unifier.Declare(b) {
		return nil
	}
	if done, err := m.leading.moveTo(ctx, b, &m.unifier); !done || err != nil {
		return err
	}
	for len(m.queue) > 0 && !b.Full() {
		c := m.queue[0].owner
		switch {
		case !c.started:
			m.retireUnless(m.start(ctx, c))
		case c.atBlock():
			if err := m.takeBlock(c); err != nil {
				return err
			}
		case c.atPacket():
			m.unifier.AddPacket(b, &c.strand, c.batch.Packets[c.packet])
			b.SetInput(c.position)
			c.packet++
		case c.stream && !b.Empty(): // more may be long in coming
			return nil
		default:
			err := m.refill(ctx, c)
			if errors.Is(err, pcapio.ErrPaused) {
				return err
			}
			m.retireUnless(err)
		}
		// A cursor stays in front until the time of its next packet is known.
		if len(m.queue) > 1 && c.atPacket() {
			m.queue.retime()
		}
	}
	if len(m.queue) == 0 {
		m.unifier.AddStatistics(b)
	}
	return nil
}

func (m *merger) takeBlock(c *member) error {
	block := c.batch.Blocks[c.block]
	c.block++
	carry, err := m.unifier.Observe(&c.strand, block)
	switch {
	case err != nil:
		return err
	case c.surveyed > 0:
		c.surveyed--
	case carry:
		m.unifier.AddBlock(&m.builder, block)
	}
	m.unifier.Declare(&m.builder)
	return nil
}

func (m *merger) refill(ctx context.Context, c *member) error {
	if c.ended != nil {
		return c.ended
	}
	if err := c.nextBatch(ctx); err != nil {
		return err
	}
	m.skipped += c.batch.Skipped
	m.progress, c.progress = m.progress+c.batch.Progress-c.progress, c.batch.Progress
	return nil
}

// retireUnless takes the front input out of the queue if it has ended.
func (m *merger) retireUnless(end error) {
	if end != nil {
		c := m.queue[0].owner
		m.queue.pop()
		m.retire(c, end)
	}
}

// retire closes an input that is out of the queue, and notes why it ended.
func (m *merger) retire(c *member, cause error) {
	m.unifier.End(&c.strand)
	m.fail(cause)
	m.fail(m.room.close(c))
}

func (m *merger) fail(err error) {
	cancelled := errors.Is(err, context.Canceled) || errors.Is(err, context.DeadlineExceeded)
	if unlessEOF(err) != nil && (!cancelled || !m.cancelled) {
		m.failures, m.cancelled = append(m.failures, err), m.cancelled || cancelled
	}
}

func (m *merger) retireAll() {
	for _, c := range m.queue {
		m.retire(c.owner, nil)
	}
	m.queue = nil
}

func (m *merger) Close() error {
	reported := len(m.failures)
	m.retireAll()
	return errors.Join(append(slices.Clone(m.failures[reported:]), m.leading.shelf.spool.Close(), m.room.shelf.spool.Close())...)
}
