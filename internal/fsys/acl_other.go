//go:build !linux

package fsys

func hasACL(string) bool { return false }
