//go:build amd64 || arm64

package prefetch

// Bytes starts to bring data into the cache.
//
//go:noescape
func Bytes(data []byte)

// Each is Bytes for many pieces in one call.
//
//go:noescape
func Each(pieces [][]byte)
