//go:build unix

package fsys

import (
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"syscall"
)

func ownerOf(info fs.FileInfo) (owner, group int, known bool) {
	switch stat := info.Sys().(type) {
	case *fileInfo:
		return stat.owner, stat.group, true
	case *syscall.Stat_t:
		return int(stat.Uid), int(stat.Gid), true
	}
	return 0, 0, false
}

// groupOfNewFiles follows the system's rule: the directory's group on the BSDs
// and where its setgid bit is set, and else that of the process.
func groupOfNewFiles(dir string) int {
	info, err := os.Stat(dir)
	switch parent := filepath.Dir(dir); {
	case err != nil && parent != dir:
		return groupOfNewFiles(parent)
	case err != nil:
		return noGroup
	case runtime.GOOS == "linux" && info.Mode()&fs.ModeSetgid == 0:
		return os.Getegid()
	}
	_, group, _ := ownerOf(info)
	return group
}
