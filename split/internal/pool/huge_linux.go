package pool

import "golang.org/x/sys/unix"

// preferHugePages spares a page fault and a TLB miss for nearly every chunk. The
// start stays in small pages, so that a small run does not pay to zero a huge one.
func preferHugePages(memory []byte) {
	const smallStart = 1 << 20
	if len(memory) > smallStart {
		_ = unix.Madvise(memory[smallStart:], unix.MADV_HUGEPAGE) // only a hint
	}
}
