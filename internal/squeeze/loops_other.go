//go:build !amd64 || purego

package squeeze

func sameBytes(a, b *[stripe]byte) uint64 { return sameBytesPortably(a, b) }

func sameBytesTwice(a, b, c *[stripe]byte) (ab, ac uint64) { return sameBytes(a, b), sameBytes(a, c) }

func (t *codeTables) gather(literals, src []byte, list []sequence) (from, to int) {
	return t.gatherPortably(literals, src, list)
}

func (t *codeTables) writeBits(s *bitsState, out []byte, list []sequence) {
	t.writeBitsPortably(s, out, list)
}

func writeGroups(w bitWriter, out []byte, at int, literals []byte, codes *[256]uint64) (bitWriter, int) {
	return writeGroupsPortably(w, out, at, literals, codes)
}
