//go:build !linux

package fsys

import (
	"runtime"
	"unicode/utf16"
)

// NameFits reports whether a directory, which need not exist yet, could hold a
// file with this name.
func NameFits(_, name string) bool {
	const limit = 255
	if runtime.GOOS == "windows" || runtime.GOOS == "darwin" {
		return len(utf16.Encode([]rune(name))) <= limit
	}
	return len(name) <= limit
}
