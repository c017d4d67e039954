package host

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/capsplit/capsplit/bench/internal/report"
)

// CanLimit reports whether a Command's Limits work on this system.
const CanLimit = true

// Describe returns the facts about this machine that bear on the figures.
func Describe() report.Machine {
	release, _ := os.ReadFile("/proc/sys/kernel/osrelease")
	var files unix.Rlimit
	_ = unix.Getrlimit(unix.RLIMIT_NOFILE, &files) // what cannot be read stays blank
	return report.Machine{
		System:      "Linux " + strings.TrimSpace(string(release)) + " " + runtime.GOARCH,
		CPU:         procField("/proc/cpuinfo", "model name"),
		Cores:       runtime.GOMAXPROCS(0),
		MemoryBytes: procBytes("/proc/meminfo", "MemTotal"),
		OpenFiles:   files.Max,
	}
}

// FileSystem returns the type of the file system that holds a directory.
func FileSystem(directory string) string {
	path, _ := filepath.EvalSymlinks(directory)
	mounts, _ := os.ReadFile("/proc/self/mounts")
	kind, deepest := "unknown", ""
	for line := range strings.Lines(string(mounts)) {
		fields := strings.Fields(line)
		if len(fields) < 3 {
			continue
		}
		if point := strings.TrimSuffix(fields[1], "/") + "/"; strings.HasPrefix(path+"/", point) && len(point) >= len(deepest) {
			kind, deepest = fields[2], point
		}
	}
	return kind
}

// FreeBytes returns how much can be written under a directory, and whether that is known.
func FreeBytes(directory string) (int64, bool) {
	var stat unix.Statfs_t
	if unix.Statfs(directory, &stat) != nil {
		return 0, false
	}
	free := int64(stat.Bavail * uint64(stat.Bsize))
	if stat.Type == unix.TMPFS_MAGIC {
		free = min(free, procBytes("/proc/meminfo", "MemAvailable"))
	}
	return free, true
}

// Evict drops one file from the page cache.
func Evict(path string) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	return errors.Join(file.Sync(), unix.Fadvise(int(file.Fd()), 0, 0, unix.FADV_DONTNEED))
}

// Inspect returns a running process's resident bytes and its number of open descriptors.
func Inspect(pid int) (resident int64, descriptors int, err error) {
	open, err := os.ReadDir(fmt.Sprintf("/proc/%d/fd", pid))
	return residentBytes(pid), len(open), err
}

func residentBytes(pid int) int64 { return procBytes(fmt.Sprintf("/proc/%d/status", pid), "VmRSS") }

func descendantBytes(pid int) (total int64) {
	lists, _ := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/children", pid))
	for _, list := range lists {
		children, _ := os.ReadFile(list) // a thread may end at any time
		for word := range strings.FieldsSeq(string(children)) {
			var child int
			if _, err := fmt.Sscan(word, &child); err == nil {
				total += residentBytes(child) + descendantBytes(child)
			}
		}
	}
	return total
}

// procField returns the value of a "name: value" line, or nothing.
func procField(path, name string) string {
	text, _ := os.ReadFile(path)
	for line := range strings.Lines(string(text)) {
		if label, value, _ := strings.Cut(line, ":"); strings.TrimSpace(label) == name {
			return strings.TrimSpace(value)
		}
	}
	return ""
}

func procBytes(path, name string) int64 {
	var kibibytes int64
	_, _ = fmt.Sscan(procField(path, name), &kibibytes) // 0 for a process that has ended
	return kibibytes << 10
}

// cancelAsGroup makes cancelling a command kill its descendants too.
func cancelAsGroup(command *exec.Cmd) {
	command.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	command.Cancel = func() error { return unix.Kill(-command.Process.Pid, unix.SIGKILL) }
}

func syncFileSystem(path string) error {
	directory, err := os.Open(path)
	if err != nil {
		return err
	}
	defer directory.Close()
	return unix.Syncfs(int(directory.Fd()))
}

func ownCPU() time.Duration {
	var usage unix.Rusage
	_ = unix.Getrusage(unix.RUSAGE_SELF, &usage) // it cannot fail for this process
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}

// createFilled avoids os.File, whose extra system calls would raise the floor.
func createFilled(directory *os.File, file File, filler []byte) error {
	fd, err := unix.Openat(int(directory.Fd()), file.Name, unix.O_CREAT|unix.O_WRONLY|unix.O_EXCL, 0o644)
	if err != nil {
		return err
	}
	err = fill(file.Size, filler, func(data []byte) (int, error) { return unix.Write(fd, data) })
	return errors.Join(err, unix.Close(fd))
}
