package repair

import (
	"context"
	"math"

	"github.com/capsplit/capsplit/internal/notice"
	"github.com/capsplit/capsplit/pcapio"
)

// survey reads every input up to its first packet, in order, to learn its
// interfaces and when it begins. It waits for no stream's first packet until all
// streams are open, since one program may be writing them all.
func (m *merger) survey(ctx context.Context, inputs []Opener) {
	var waiting []*member
	for position, open := range inputs {
		c := &member{open: open, cursor: cursor{position: position, time: pcapio.Time{Seconds: math.MinInt64}}}
		heard := new(heldNotices)
		switch err := m.room.open(notice.With(ctx, heard), c, m.room.glance()); {
		case err != nil:
			m.fail(err)
		case c.stream:
			heard.repeat(ctx)
			waiting = append(waiting, c)
		case len(waiting) > 0:
			waiting = append(waiting, c)
			m.fail(m.room.close(c))
		default:
			m.surveyOne(ctx, c, heard)
		}
	}
	for _, c := range waiting {
		heard := new(heldNotices)
		if c.source == nil {
			if err := m.room.open(notice.With(ctx, heard), c, m.room.glance()); err != nil {
				m.fail(err)
				continue
			}
		}
		m.surveyOne(ctx, c, heard)
	}
}

// surveyOne queues an open input. It is left open if there is room, and otherwise
// meets its faults and gives its notices when it is opened again.
func (m *merger) surveyOne(ctx context.Context, c *member, heard *heldNotices) {
	var skipped uint64
	err := pcapio.Guard(func() error {
		for !c.atPacket() {
			if c.atBlock() {
				if err := m.surveyBlock(c); err != nil {
					return err
				}
			} else if c.ended = c.nextBatch(notice.With(ctx, heard)); c.ended != nil {
				return nil
			} else {
				skipped, c.progress = skipped+c.batch.Skipped, c.batch.Progress
			}
		}
		c.time = c.batch.Packets[c.packet].Time()
		return nil
	})
	if err != nil || c.surveyed == 0 {
		heard.repeat(ctx)
		m.fail(err)
		m.retire(c, c.ended)
		return
	}
	m.queue = append(m.queue, queued[*member]{&c.cursor, c})
	if c.stream || c.ended != nil || m.room.mayKeep(c) {
		heard.repeat(ctx)
		c.started, c.surveyed = true, 0
		m.skipped, m.progress = m.skipped+skipped, m.progress+c.progress
		if c.ended != nil {
			m.fail(m.room.close(c))
		}
		return
	}
	c.strand, c.progress = pcapio.Strand{}, 0
	m.fail(m.room.close(c))
}

func (m *merger) surveyBlock(c *member) error {
	block := c.batch.Blocks[c.block]
	c.block++
	c.surveyed++
	carry, err := m.unifier.Observe(&c.strand, block)
	if carry {
		return m.leading.shelf.addBlock(block)
	}
	return err
}

// start opens an input again when its time has come.
func (m *merger) start(ctx context.Context, c *member) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	c.started = true
	return m.room.admit(ctx, c)
}

// heldNotices keeps what an input says until it is known not to be opened again.
// An input speaks on the goroutine that calls it.
type heldNotices struct{ warnings, notes []string }

func (h *heldNotices) Warning(message string) { h.warnings = append(h.warnings, message) }
func (h *heldNotices) Note(message string)    { h.notes = append(h.notes, message) }

func (h *heldNotices) repeat(ctx context.Context) {
	for _, message := range h.notes {
		notice.Note(ctx, message)
	}
	for _, message := range h.warnings {
		notice.Warn(ctx, message)
	}
}
