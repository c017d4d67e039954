//go:build unix

package archive

import (
	"os"

	"golang.org/x/sys/unix"
)

// ChangeTime returns when a file's content or status last changed, in
// nanoseconds since 1970, or 0 if that is unknown. No user can set it back.
func ChangeTime(file *os.File) int64 {
	var status unix.Stat_t
	if unix.Fstat(int(file.Fd()), &status) != nil {
		return 0
	}
	return status.Ctim.Nano()
}
