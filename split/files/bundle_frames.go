package files

import "io"

// frameLayout puts only its length before each member.
type frameLayout struct{}

func (frameLayout) appendHeader(dst []byte, e *entry) []byte {
	return le.AppendUint64(dst, uint64(e.stored))
}

func (frameLayout) padding(int64) int             { return 0 }
func (frameLayout) note(*entry, int64) error      { return nil }
func (frameLayout) finish(io.Writer, int64) error { return nil }
