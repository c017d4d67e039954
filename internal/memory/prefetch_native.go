//go:build amd64 || arm64

package memory

import "unsafe"

// Prefetch starts to bring data into the cache.
//
//go:noescape
func Prefetch(data []byte)

// PrefetchEach is Bytes for many pieces in one call.
//
//go:noescape
func PrefetchEach(pieces [][]byte)

// PrefetchLines asks for the cache line at each place.
//
//go:noescape
func PrefetchLines(places []unsafe.Pointer)
