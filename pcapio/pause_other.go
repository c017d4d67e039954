//go:build !unix

package pcapio

// isReadable cannot tell, which leaves a silence to be judged by the read alone.
func isReadable(uintptr) bool { return false }
