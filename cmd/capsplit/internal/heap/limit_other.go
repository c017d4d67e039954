//go:build !linux

package heap

// addressesLeft finds no limit, since only Linux enforces ulimit -v.
func addressesLeft() (left uint64, limited bool) { return 0, false }

func abortOnCrash() {}
