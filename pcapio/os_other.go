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
		touchPages(mapped)
		return nil
	})
}

// touchPages returns a sum only to keep its loads from being optimised away.
//
//go:noinline
func touchPages(data []byte) (sum byte) {
	for at := 0; at < len(data); at += os.Getpagesize() {
		sum += data[at]
	}
	return sum
}

func adviseSequential([]byte) {}
