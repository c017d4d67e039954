package hugepage

import "golang.org/x/sys/unix"

// Prefer takes a part of an anonymous mapping that begins on a page.
func Prefer(memory []byte) { _ = unix.Madvise(memory, unix.MADV_HUGEPAGE) }
