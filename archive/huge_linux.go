package archive

import (
	"unsafe"

	"golang.org/x/sys/unix"
)

// hugeBuffer returns an empty buffer, in huge pages if the system has them.
// They save a fault for each page, and a miss of the TLB for each packet.
func hugeBuffer(capacity int) []byte {
	const hugePage = 2 << 20
	if capacity < hugePage {
		return make([]byte, 0, capacity)
	}
	buffer := make([]byte, capacity+hugePage)
	buffer = buffer[-uintptr(unsafe.Pointer(&buffer[0]))%hugePage:][:capacity]
	_ = unix.Madvise(buffer, unix.MADV_HUGEPAGE)
	return buffer[:0]
}
