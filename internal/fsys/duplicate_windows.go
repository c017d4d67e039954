package fsys

import "golang.org/x/sys/windows"

func duplicate(handle uintptr) (uintptr, error) {
	var copied windows.Handle
	self := windows.CurrentProcess()
	err := windows.DuplicateHandle(self, windows.Handle(handle), self, &copied, 0, false, windows.DUPLICATE_SAME_ACCESS)
	return uintptr(copied), err
}
