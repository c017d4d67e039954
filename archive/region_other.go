//go:build !linux

package archive

func preferHugePages([]byte) {}
