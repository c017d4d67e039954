package archive

import (
	"os"
	"unsafe"

	"golang.org/x/sys/windows"
)

// changedSince reports whether a file's content or status may have changed
// after another's.
func changedSince(file, other *os.File) bool { return changeTime(file) > changeTime(other) }

// changeTime returns 0 if the file system keeps none.
func changeTime(file *os.File) int64 {
	var basic struct {
		created, accessed, written, changed int64
		attributes                          uint64
	}
	_ = windows.GetFileInformationByHandleEx(windows.Handle(file.Fd()), windows.FileBasicInfo,
		(*byte)(unsafe.Pointer(&basic)), uint32(unsafe.Sizeof(basic)))
	return basic.changed
}
