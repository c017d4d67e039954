//go:build !linux

package host

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"time"

	"github.com/capsplit/capsplit/bench/internal/report"
)

// CanLimit reports whether a Command's Limits work on this system.
const CanLimit = false

// Describe returns the facts about this machine that bear on the figures.
func Describe() report.Machine {
	return report.Machine{System: runtime.GOOS + " " + runtime.GOARCH, Cores: runtime.GOMAXPROCS(0)}
}

// FileSystem returns the type of the file system that holds a directory.
func FileSystem(string) string { return "unknown" }

// FreeBytes returns how much can be written under a directory, and whether that is known.
func FreeBytes(string) (int64, bool) { return 0, false }

// Evict drops one file from the page cache.
func Evict(string) error { return errors.ErrUnsupported }

// Inspect returns a running process's resident bytes and its number of open descriptors.
func Inspect(int) (resident int64, descriptors int, err error) { return 0, 0, errors.ErrUnsupported }

func descendantBytes(int) int64   { return 0 }
func cancelAsGroup(*exec.Cmd)     {}
func syncFileSystem(string) error { return nil }
func ownCPU() time.Duration       { return 0 }

func createFilled(directory *os.File, file File, filler []byte) error {
	created, err := os.OpenFile(filepath.Join(directory.Name(), file.Name), os.O_CREATE|os.O_WRONLY|os.O_EXCL, 0o644)
	if err != nil {
		return err
	}
	return errors.Join(fill(file.Size, filler, created.Write), created.Close())
}
