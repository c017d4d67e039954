//go:build unix

package pcapio

import "golang.org/x/sys/unix"

// isReadable reports whether a read would return at once.
func isReadable(descriptor uintptr) bool {
	watched := []unix.PollFd{{Fd: int32(descriptor), Events: unix.POLLIN}}
	ready, err := unix.Poll(watched, 0)
	// macOS cannot poll devices, and says so with POLLNVAL.
	return err == nil && ready > 0 && watched[0].Revents&unix.POLLNVAL == 0
}
