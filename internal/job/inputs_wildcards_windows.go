package job

import (
	"os"
	"path/filepath"
	"strings"
)

// expandWildcards does what Windows' shells leave to each program. No name there
// can hold * or ?. A pattern without a match stays, to be reported as a missing file.
func expandWildcards(paths []string) (expanded []string) {
	for _, path := range paths {
		var matches []string
		if hasWildcard(path) {
			matches = matching(path)
		}
		if len(matches) == 0 {
			matches = []string{path}
		}
		expanded = append(expanded, matches...)
	}
	return expanded
}

// hasWildcard skips the volume, which may be \\?\C:.
func hasWildcard(path string) bool {
	return strings.ContainsAny(path[len(filepath.VolumeName(path)):], "*?")
}

// matching differs from filepath.Glob as Windows does: letter case does not
// count, brackets are ordinary characters, and *.* needs no dot.
func matching(pattern string) (matches []string) {
	if !hasWildcard(pattern) {
		if _, err := os.Lstat(pattern); err != nil {
			return nil
		}
		return []string{pattern}
	}
	parent, last := filepath.Split(filepath.Clean(pattern))
	last = strings.ReplaceAll(strings.ToLower(last), "[", "[[]")
	if last == "*.*" {
		last = "*"
	}
	for _, dir := range matching(filepath.Clean(parent)) {
		entries, _ := os.ReadDir(dir) // as in a shell, what cannot be listed matches nothing
		for _, entry := range entries {
			if matched, _ := filepath.Match(last, strings.ToLower(entry.Name())); matched {
				matches = append(matches, filepath.Join(dir, entry.Name()))
			}
		}
	}
	return matches
}
