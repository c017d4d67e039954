//go:build !amd64 && !arm64

package prefetch

import "unsafe"

// Bytes does nothing on this architecture.
func Bytes([]byte) {}

// Each does nothing on this architecture.
func Each([][]byte) {}

// Lines does nothing on this architecture.
func Lines([]unsafe.Pointer) {}
