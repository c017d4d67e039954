//go:build !windows

package job

// expandWildcards has nothing to do where the shell expands them.
func expandWildcards(paths []string) []string { return paths }
