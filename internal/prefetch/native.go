//go:build amd64 || arm64

package prefetch

// Bytes starts to bring data into the cache.
//
//go:noescape
func Bytes(data []byte)
