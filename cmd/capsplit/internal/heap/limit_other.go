//go:build !linux

package heap

// heedAddressLimit finds no limit, since only Linux enforces ulimit -v.
func heedAddressLimit() (room uint64) { return 0 }
