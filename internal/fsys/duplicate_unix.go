//go:build unix

package fsys

import "golang.org/x/sys/unix"

func duplicate(descriptor uintptr) (uintptr, error) {
	const firstFree = 3
	copied, err := unix.FcntlInt(descriptor, unix.F_DUPFD_CLOEXEC, firstFree)
	return uintptr(copied), err
}
