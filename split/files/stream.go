package files

import (
	"github.com/capsplit/capsplit/split/session"
)

// streams writes TCP data as it was sent. A bucket may be one direction or both.
type streams struct {
	payloads
	assembler *session.Assembler
}

func newStreams(l *lane) *streams {
	s := &streams{payloads: payloads{lane: l}}
	s.assembler = session.NewAssembler(session.AssemblerOptions{Tunnel: l.format.Tunnel, InTurn: true}, func(stream session.Stream, data []byte, _ bool) error {
		data = s.limit(stream.Ref, data)
		if len(data) == 0 {
			return nil
		}
		key := s.tracker.Key(stream.Ref)
		return s.write(&key, key.Hash(), data)
	})
	return s
}

func (s *streams) encode(w *session.Batch) error {
	entries := s.entriesOf(w)
	marks := s.marksOf(w, entries)
	for i, entry := range entries {
		// Data makes a file by itself. This gives one to a bucket that has none.
		if marks[i].Began {
			if err := s.write(&entry.Key, entry.Hash, nil); err != nil {
				return err
			}
		}
	}
	return s.assembler.Write(w, marks)
}

func (s *streams) endWaits() (uint64, error) { return s.assembler.SettleStarts() }

func (s *streams) finish() error {
	if err := s.assembler.Finish(); err != nil {
		return err
	}
	gaps := s.assembler.Gaps()
	s.result.Gaps, s.result.GapBytes = gaps.Count, gaps.Bytes
	return s.payloads.finish()
}
