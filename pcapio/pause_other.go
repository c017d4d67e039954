//go:build !unix

package pcapio

// isReadable cannot tell, which leaves only the blocked read as a sign of silence.
func isReadable(uintptr) bool { return false }
