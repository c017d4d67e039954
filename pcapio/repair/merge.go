package repair

import (
	"cmp"
	"context"
	"errors"
	"io"
	"slices"

	"github.com/capsplit/capsplit/pcapio"
)

// An Opener opens one input of a merge. If the source has a method Stream() bool that
// returns false, the merge may close it and call the Opener again. A method Memory() int
// may say how many bytes the source holds while it is open.
type Opener func(context.Context, Allowance) (pcapio.Source, error)

// An Allowance tells an input how much memory it may use. It never changes what is read.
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
	m := &merger{budget: newInputBudget(memoryBytes, len(inputs))}
	m.leading.spill = newSpill("merging inputs with so much metadata", new(interfaceTable))
	m.survey(pcapio.WithPause(ctx, 0), inputs)
	if len(m.queue) == 0 {
		return nil, cmp.Or(errors.Join(append(m.failures, m.Close())...), errors.New("there is nothing to merge"))
	}
	m.queue.heapify()
	return m, nil
}

// A merger copies packets into batches of its own, so that it holds no input's memory
// and can close each input as it ends.
type merger struct {
	queue   cursorHeap[*mergeInput]
	budget  inputBudget
	unifier pcapio.Unifier
	builder pcapio.Builder
	leading blockQueue

	packets  uint64
	skipped  uint64
	progress int64
	failures []error
	// cancelled says that failures has the context's error, which every input would repeat.
	cancelled bool
}

// A mergeInput is one input of a merge. Its source is nil while it is closed.
type mergeInput struct {
	cursor
	open   Opener
	stream bool
	memory int
	// started says that the input is open for good, or has ended.
	started bool
	// surveyed is how many of its blocks the survey has already passed on.
	surveyed int
	// ended is the error, or io.EOF, that the survey met before any packet.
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
		m.closeAll()
	}
	if m.builder.Empty() && m.skipped == 0 {
		batch.Release()
		return cmp.Or(errors.Join(m.failures...), io.EOF)
	}
	batch.First, batch.Skipped, batch.Progress = m.packets, m.skipped, m.progress
	m.packets += uint64(len(batch.Packets))
	m.skipped = 0
	return nil
}

// fill fills the builder's batch. It leaves it empty only when all inputs have ended, or
// with an error.
func (m *merger) fill(ctx context.Context) error {
	b := &m.builder
	if !m.unifier.Declare(b) {
		return nil
	}
	if done, err := m.leading.moveTo(ctx, b, &m.unifier); !done || err != nil {
		return err
	}
	for len(m.queue) > 0 && !b.Full() {
		in := m.queue[0].owner
		switch {
		case !in.started:
			m.closeFrontIfEnded(m.start(ctx, in))
		case in.atBlock():
			if err := m.takeBlock(in); err != nil {
				return err
			}
		case in.atPacket():
			m.unifier.AddPacket(b, &in.unifierInput, in.batch.Packets[in.packet])
			b.SetInput(in.position)
			in.packet++
		case in.stream && !b.Empty(): // its next batch may take long
			return nil
		default:
			err := m.refill(ctx, in)
			if errors.Is(err, pcapio.ErrPaused) {
				return err
			}
			m.closeFrontIfEnded(err)
		}
		// A cursor stays in front until the time of its next packet is known.
		if len(m.queue) > 1 && in.atPacket() {
			m.queue.updateFront()
		}
	}
	if len(m.queue) == 0 {
		m.unifier.AddStatistics(b)
	}
	return nil
}

func (m *merger) takeBlock(in *mergeInput) error {
	block := in.batch.Blocks[in.block]
	in.block++
	carry, err := m.unifier.Observe(&in.unifierInput, block)
	switch {
	case err != nil:
		return err
	case in.surveyed > 0:
		in.surveyed--
	case carry:
		m.unifier.AddBlock(&m.builder, block)
	}
	m.unifier.Declare(&m.builder)
	return nil
}

func (m *merger) refill(ctx context.Context, in *mergeInput) error {
	if in.ended != nil {
		return in.ended
	}
	if err := in.nextBatch(ctx); err != nil {
		return err
	}
	m.skipped += in.batch.Skipped
	m.progress += in.batch.Progress - in.progress
	in.progress = in.batch.Progress
	return nil
}

// closeFrontIfEnded removes and closes the front input, unless end is nil.
func (m *merger) closeFrontIfEnded(end error) {
	if end != nil {
		in := m.queue[0].owner
		m.queue.pop()
		m.closeInput(in, end)
	}
}

// closeInput closes an input that is not in the queue, and records why it ended.
func (m *merger) closeInput(in *mergeInput, cause error) {
	m.unifier.End(&in.unifierInput)
	m.fail(cause)
	m.fail(m.budget.close(in))
}

func (m *merger) fail(err error) {
	cancelled := errors.Is(err, context.Canceled) || errors.Is(err, context.DeadlineExceeded)
	if unlessEOF(err) != nil && (!cancelled || !m.cancelled) {
		m.failures = append(m.failures, err)
		m.cancelled = m.cancelled || cancelled
	}
}

func (m *merger) closeAll() {
	for _, entry := range m.queue {
		m.closeInput(entry.owner, nil)
	}
	m.queue = nil
}

func (m *merger) Close() error {
	reported := len(m.failures)
	m.closeAll()
	return errors.Join(append(slices.Clone(m.failures[reported:]), m.leading.spill.spool.Close(), m.budget.spill.spool.Close())...)
}
