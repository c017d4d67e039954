//go:build !amd64 && !arm64

package prefetch

// Bytes does nothing on this architecture.
func Bytes([]byte) {}

// Each does nothing on this architecture.
func Each([][]byte) {}
