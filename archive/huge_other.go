//go:build !linux

package archive

func hugeBuffer(capacity int) []byte { return make([]byte, 0, capacity) }
