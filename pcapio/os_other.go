//go:build !linux

package pcapio

import "os"

func enlargePipe(*os.File)          {}
func widenReadAhead(*os.File)       {}
func isCached(*os.File, int64) bool { return true }

// prefault reads mapped pages in by touching each. Whoever uses a page that has
// vanished meets the same fault, and reports it.
func prefault(mapped []byte) {
	_ = Guard(func() error {
		touch(mapped, os.Getpagesize())
		return nil
	})
}
