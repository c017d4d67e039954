package files

import (
	"github.com/capsplit/capsplit/internal/bucket"
	"github.com/capsplit/capsplit/internal/reassembly"
)

// streams writes each TCP direction as it was sent.
type streams struct {
	payloads
	assembler *reassembly.Assembler
}

func newStreams(l *lane) *streams {
	s := &streams{payloads: payloads{lane: l}}
	s.assembler = reassembly.New(l.format.Tunnel, s.add)
	return s
}

func (s *streams) encode(w *bucket.Window, entries []*bucket.Entry) error {
	// Data makes a file by itself. This gives one to a direction that has none.
	for _, entry := range entries {
		if l := &w.Layers[entry.Index]; l.Payload == l.End {
			if err := s.add(&entry.Key, entry.Hash, nil); err != nil {
				return err
			}
		}
	}
	return s.assembler.Write(w, entries)
}

func (s *streams) flush() error { return s.assembler.Flush() }

func (s *streams) finish() error {
	if err := s.assembler.Finish(); err != nil {
		return err
	}
	gaps := s.assembler.Gaps()
	s.result.Gaps, s.result.GapBytes = gaps.Count, gaps.Bytes
	return s.payloads.finish()
}
