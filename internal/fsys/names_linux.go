package fsys

import (
	"errors"
	"path/filepath"

	"golang.org/x/sys/unix"
)

// NameFits reports whether a directory, which need not exist yet, could hold a
// file with this name.
func NameFits(dir, name string) bool {
	for {
		var info unix.Statfs_t
		err := unix.Statfs(dir, &info)
		if parent := filepath.Dir(dir); errors.Is(err, unix.ENOENT) && parent != dir {
			dir = parent
			continue
		}
		limit := int64(unix.NAME_MAX)
		if err == nil && info.Namelen > 0 {
			limit = min(limit, int64(info.Namelen)) //nolint:unconvert // the field's type depends on the architecture
		}
		return int64(len(name)) <= limit
	}
}
