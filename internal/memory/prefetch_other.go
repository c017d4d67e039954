//go:build !amd64 && !arm64

package memory

import "unsafe"

// Prefetch does nothing on this architecture.
func Prefetch([]byte) {}

// PrefetchEach does nothing on this architecture.
func PrefetchEach([][]byte) {}

// PrefetchLines does nothing on this architecture.
func PrefetchLines([]unsafe.Pointer) {}
