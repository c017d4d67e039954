//go:build amd64 || arm64

package prefetch

import "unsafe"

// Bytes starts to bring data into the cache.
//
//go:noescape
func Bytes(data []byte)

// Each is Bytes for many pieces in one call.
//
//go:noescape
func Each(pieces [][]byte)

// Lines asks for the cache line at each place.
//
//go:noescape
func Lines(places []unsafe.Pointer)
