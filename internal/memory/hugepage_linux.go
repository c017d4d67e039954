package memory

import "golang.org/x/sys/unix"

// PreferHugePages takes a part of an anonymous mapping that begins on a page.
func PreferHugePages(memory []byte) { _ = unix.Madvise(memory, unix.MADV_HUGEPAGE) }
