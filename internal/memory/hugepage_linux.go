package memory

import "golang.org/x/sys/unix"

// PreferHugePages asks the system to back a part of an anonymous mapping with huge pages.
// The part must begin on a page.
func PreferHugePages(memory []byte) { _ = unix.Madvise(memory, unix.MADV_HUGEPAGE) }
