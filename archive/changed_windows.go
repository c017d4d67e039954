package archive

import (
	"os"
	"unsafe"

	"golang.org/x/sys/windows"
)

// ChangeTime returns when a file's content or status last changed, in
// nanoseconds since 1970, or 0 if the file system keeps no such time.
func ChangeTime(file *os.File) int64 {
	var basic struct {
		created, accessed, written, changed int64
		attributes                          uint64
	}
	_ = windows.GetFileInformationByHandleEx(windows.Handle(file.Fd()), windows.FileBasicInfo,
		(*byte)(unsafe.Pointer(&basic)), uint32(unsafe.Sizeof(basic)))
	if basic.changed == 0 {
		return 0
	}
	return (&windows.Filetime{LowDateTime: uint32(basic.changed), HighDateTime: uint32(basic.changed >> 32)}).Nanoseconds()
}
