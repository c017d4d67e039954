//go:build !linux

package fsys

import "os"

func startWriteBack(*os.File, int64, int64) {}

func dropCached(*os.File) {}
