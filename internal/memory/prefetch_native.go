//go:build amd64 || arm64

package memory

import "unsafe"

// Prefetch starts to bring data into the cache.
//
//go:noescape
func Prefetch(data []byte)

// PrefetchEach is Prefetch for many pieces in one call.
//
//go:noescape
func PrefetchEach(pieces [][]byte)

// PrefetchLines prefetches the cache line at each address.
//
//go:noescape
func PrefetchLines(places []unsafe.Pointer)
