package archive

import "golang.org/x/sys/unix"

// preferHugePages saves a fault for each page, and a miss of the TLB for each packet.
func preferHugePages(memory []byte) {
	_ = unix.Madvise(memory, unix.MADV_HUGEPAGE) // only a hint
}
