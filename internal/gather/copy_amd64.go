//go:build !purego

package gather

// copyAll fills dst, which is as long as all pieces together.
//
//go:noescape
func copyAll(dst []byte, pieces [][]byte)
