//go:build !amd64 || purego

package zstdenc

func hasBMI2() bool { return false }

func (m *matcher) matchHeaders(at, end, sameKind, sameSize int) (distance int) {
	return m.matchHeadersPortably(at, end, sameKind, sameSize)
}

func (t *codeTables) gather(literals, src []byte, list []sequence) (from, to int) {
	return t.gatherPortably(literals, src, list)
}

func (t *codeTables) writeBits(s *bitsState, out []byte, list []sequence) {
	t.writeBitsPortably(s, out, list)
}

func writeGroups(w bitWriter, out []byte, at int, literals []byte, codes *[256]uint64) (bitWriter, int) {
	return writeGroupsPortably(w, out, at, literals, codes)
}
