//go:build !purego

package memory

// copyAll fills dst, which is as long as all pieces together.
//
//go:noescape
func copyAll(dst []byte, pieces [][]byte)
