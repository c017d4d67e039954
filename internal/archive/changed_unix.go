//go:build unix

package archive

import (
	"os"

	"golang.org/x/sys/unix"
)

// changedSince reports whether a file's content or status may have changed
// after another's.
func changedSince(file, other *os.File) bool {
	var a, b unix.Stat_t
	return unix.Fstat(int(file.Fd()), &a) != nil || unix.Fstat(int(other.Fd()), &b) != nil || a.Ctim.Nano() > b.Ctim.Nano()
}
