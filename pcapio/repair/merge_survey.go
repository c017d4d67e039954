package repair

import (
	"context"

	"github.com/capsplit/capsplit/internal/notice"
	"github.com/capsplit/capsplit/pcapio"
)

// survey reads every input up to its first packet, in order, to learn its
// interfaces and when it begins. It waits for no stream's first packet until all
// streams are open, since one program may be writing them all.
func (m *merger) survey(ctx context.Context, inputs []Opener) {
	var waiting []*mergeInput
	for position, open := range inputs {
		in := &mergeInput{open: open, cursor: cursor{position: position, time: beginningOfTime}}
		notices := new(bufferedNotices)
		switch err := m.budget.open(notice.With(ctx, notices), in, m.budget.leanAllowance()); {
		case err != nil:
			m.fail(err)
		case in.stream:
			notices.replay(ctx)
			waiting = append(waiting, in)
		case len(waiting) > 0:
			waiting = append(waiting, in)
			m.fail(m.budget.close(in))
		default:
			m.surveyOne(ctx, in, notices)
		}
	}
	for _, in := range waiting {
		notices := new(bufferedNotices)
		if in.source == nil {
			if err := m.budget.open(notice.With(ctx, notices), in, m.budget.leanAllowance()); err != nil {
				m.fail(err)
				continue
			}
		}
		m.surveyOne(ctx, in, notices)
	}
}

// surveyOne reads an open input up to its first packet, and queues it. If the budget
// allows, the input stays open. Otherwise it is closed, and reports its errors and
// notices when it is opened again.
func (m *merger) surveyOne(ctx context.Context, in *mergeInput, notices *bufferedNotices) {
	var skipped uint64
	err := pcapio.Guard(func() error {
		for !in.atPacket() {
			if in.atBlock() {
				if err := m.surveyBlock(in); err != nil {
					return err
				}
				continue
			}
			in.ended = in.nextBatch(notice.With(ctx, notices))
			if in.ended != nil {
				return nil
			}
			skipped += in.batch.Skipped
			in.progress = in.batch.Progress
		}
		in.time = in.batch.Packets[in.packet].Time()
		return nil
	})
	if err != nil || in.surveyed == 0 {
		notices.replay(ctx)
		m.fail(err)
		m.closeInput(in, in.ended)
		return
	}
	m.queue = append(m.queue, heapEntry[*mergeInput]{&in.cursor, in})
	if in.stream || in.ended != nil || m.budget.mayStayOpen(in) {
		notices.replay(ctx)
		in.started = true
		in.surveyed = 0
		m.skipped += skipped
		m.progress += in.progress
		if in.ended != nil {
			m.fail(m.budget.close(in))
		}
		return
	}
	in.unifierInput = pcapio.UnifierInput{}
	in.progress = 0
	m.fail(m.budget.close(in))
}

func (m *merger) surveyBlock(in *mergeInput) error {
	block := in.batch.Blocks[in.block]
	in.block++
	in.surveyed++
	carry, err := m.unifier.Observe(&in.unifierInput, block)
	if carry {
		return m.leading.spill.addBlock(block)
	}
	return err
}

// start opens an input again when the merge reaches its first packet.
func (m *merger) start(ctx context.Context, in *mergeInput) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	in.started = true
	return m.budget.reopen(ctx, in)
}

// bufferedNotices holds an input's warnings and notes until it is known that the input
// will not be opened again and repeat them. It needs no lock, since an input gives
// notices on the goroutine that calls it.
type bufferedNotices struct{ warnings, notes []string }

func (h *bufferedNotices) Warning(message string) { h.warnings = append(h.warnings, message) }
func (h *bufferedNotices) Note(message string)    { h.notes = append(h.notes, message) }

func (h *bufferedNotices) replay(ctx context.Context) {
	for _, message := range h.notes {
		notice.Note(ctx, message)
	}
	for _, message := range h.warnings {
		notice.Warn(ctx, message)
	}
}
