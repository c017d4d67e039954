package pcapio

import (
	"cmp"
	"container/heap"
	"context"
	"errors"
	"io"
	"math"
	"slices"
)

// maxMergeOpen is how many inputs a merge reads in place at once. Any more that
// overlap them in time are spooled.
const maxMergeOpen = 8

// Merge returns one capture with the packets of all inputs in order of time.
// Equal times go in the order of the inputs, and each input keeps its own order.
// The result is a classic pcap if all inputs have the same file header, and
// otherwise one pcapng section with their interfaces and metadata.
//
// A source with a method Stream() bool that returns false is opened twice: now,
// to find when it begins, and again when the merge gets there. Any other stays open.
//
// An input that fails does not stop the others. Next returns their errors,
// joined, in place of io.EOF. Merge itself fails if no input yields a header.
func Merge(ctx context.Context, inputs []func(context.Context) (Source, error)) (Source, error) {
	m := &merger{}
	for position, open := range inputs {
		c := &cursor{position: position, open: open}
		if err := Guard(func() error { return c.survey(ctx, &m.encoder) }); err != nil {
			m.retire(c, err)
			continue
		}
		m.queue = append(m.queue, c)
	}
	if len(m.queue) == 0 {
		return nil, cmp.Or(errors.Join(m.failures...), errors.New("there is nothing to merge"))
	}
	heap.Init(&m.queue)
	return m, nil
}

// A merger copies packets into a capture of its own and parses that, so that
// what it yields is a valid capture by construction, and pins no input's memory.
type merger struct {
	queue   cursorQueue
	encoder mergeEncoder
	parser  Parser
	spool   spool
	inPlace int // open inputs that are not spooled

	packets  uint64
	skipped  uint64
	progress int64
	failures []error
}

func (m *merger) Next(ctx context.Context, batch *Batch) error {
	batch.reset()
	ctx = WithPause(ctx, 0)
	buffer := newReadBuffer(defaultBatchBytes)
	out := buffer.bytes[:0]
	if m.parser.section == nil {
		out = m.encoder.appendHeader(out)
	}
	fault := Guard(func() error {
		out = m.appendBatch(ctx, out)
		return nil
	})
	size, err := ParseStored(&m.parser, out, batch)
	if damage, damaged := errors.AsType[*DamageError](err); damaged {
		damage.Name = "the merged capture"
	}
	if err := cmp.Or(fault, err); err != nil {
		m.failures = append(m.failures, err)
		m.retireAll()
	}
	if size == 0 && m.skipped == 0 {
		buffer.release()
		return cmp.Or(errors.Join(m.failures...), io.EOF)
	}
	batch.First, batch.Skipped, batch.Progress, batch.OnRelease = m.packets, m.skipped, m.progress, buffer.release
	m.packets, m.skipped = m.packets+uint64(len(batch.Packets)), 0
	return nil
}

// appendBatch appends nothing only when all inputs have ended.
func (m *merger) appendBatch(ctx context.Context, out []byte) []byte {
	for packets := 0; len(m.queue) > 0 && packets < maxBatchPackets && len(out) < defaultBatchBytes; {
		c := m.queue[0]
		switch {
		case c.atBlock():
			out = m.encoder.appendBlock(out, c.batch.Blocks[c.block], &c.interfaces)
			c.block++
		case c.atPacket():
			out = m.encoder.appendPacket(out, c.batch.Packets[c.packet], c.interfaces)
			c.packet++
			packets++
		case c.stream && len(out) > 0: // more may be long in coming
			return out
		default:
			if err := m.refill(ctx, c); err != nil {
				heap.Pop(&m.queue)
				m.retire(c, err)
				continue
			}
		}
		// A cursor whose next time is not known yet stays in front until it is.
		if c.atPacket() && len(m.queue) > 1 {
			c.time = c.batch.Packets[c.packet].Time()
			heap.Fix(&m.queue, 0)
		}
	}
	return out
}

func (m *merger) refill(ctx context.Context, c *cursor) error {
	if c.source == nil {
		if err := m.resume(ctx, c); err != nil {
			return err
		}
	}
	if err := c.next(ctx); err != nil {
		return err
	}
	if len(c.batch.Blocks) > 0 && !m.encoder.accepts(c.batch.Blocks[0].Section) {
		return errors.New("an input was replaced during the merge; try again when nothing changes it")
	}
	m.skipped += c.batch.Skipped
	m.progress, c.progress = m.progress+c.batch.Progress-c.progress, c.batch.Progress
	return nil
}

func (m *merger) resume(ctx context.Context, c *cursor) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	source, err := c.open(ctx)
	if err != nil {
		return err
	}
	if m.inPlace < maxMergeOpen {
		c.source, c.inPlace = source, true
		m.inPlace++
		return nil
	}
	c.source, err = m.spool.store(ctx, source)
	return err
}

// retire closes an input that is out of the queue, and notes why it ended.
func (m *merger) retire(c *cursor, cause error) {
	if c.inPlace {
		m.inPlace--
	}
	for _, err := range []error{cause, c.close()} {
		// Every input reports the same cancellation.
		if err != nil && !errors.Is(err, io.EOF) && !slices.ContainsFunc(m.failures, func(known error) bool { return errors.Is(known, err) }) {
			m.failures = append(m.failures, err)
		}
	}
}

func (m *merger) retireAll() {
	for _, c := range m.queue {
		m.retire(c, nil)
	}
	m.queue = nil
}

func (m *merger) Close() error {
	reported := len(m.failures)
	m.retireAll()
	return errors.Join(errors.Join(m.failures[reported:]...), m.spool.close())
}

// A cursor is the place that a merge has reached in one input.
type cursor struct {
	position int
	open     func(context.Context) (Source, error)
	source   Source // nil while the input is closed
	stream   bool
	inPlace  bool

	batch         Batch
	packet, block int  // what comes next in batch
	time          Time // of the next packet
	progress      int64
	// interfaces has an element for each interface of the input's current section.
	interfaces []mergedInterface
}

func (c *cursor) atPacket() bool { return c.packet < len(c.batch.Packets) }

func (c *cursor) atBlock() bool {
	return c.block < len(c.batch.Blocks) && c.batch.Blocks[c.block].Before <= c.packet
}

func (c *cursor) next(ctx context.Context) error {
	c.batch.Release()
	c.packet, c.block = 0, 0
	return c.source.Next(ctx, &c.batch)
}

// survey shows the input's header to the encoder, and finds a time before which
// the input is not needed.
func (c *cursor) survey(ctx context.Context, encoder *mergeEncoder) error {
	source, err := c.open(ctx)
	if err != nil {
		return err
	}
	c.source, c.time = source, Time{Seconds: math.MinInt64}
	for len(c.batch.Blocks) == 0 {
		if err := c.next(ctx); err != nil {
			return err
		}
	}
	encoder.admit(c.batch.Blocks[0].Section)
	file, ok := source.(interface{ Stream() bool })
	if c.stream = !ok || file.Stream(); c.stream {
		return nil
	}
	for !c.atPacket() && err == nil { // an error is met again when the input is reopened
		err = c.next(ctx)
	}
	if c.atPacket() {
		c.time = c.batch.Packets[0].Time()
	}
	return c.close()
}

func (c *cursor) close() error {
	c.batch.Release()
	source := c.source
	c.source, c.batch = nil, Batch{}
	if source == nil {
		return nil
	}
	return source.Close()
}

// A cursorQueue is a heap with the earliest cursor in front.
type cursorQueue []*cursor

func (q cursorQueue) Len() int      { return len(q) }
func (q cursorQueue) Swap(i, j int) { q[i], q[j] = q[j], q[i] }

func (q cursorQueue) Less(i, j int) bool {
	return cmp.Or(q[i].time.Compare(q[j].time), q[i].position-q[j].position) < 0
}

func (q *cursorQueue) Push(c any) { *q = append(*q, c.(*cursor)) }

func (q *cursorQueue) Pop() any {
	last := (*q)[len(*q)-1]
	*q = (*q)[:len(*q)-1]
	return last
}
