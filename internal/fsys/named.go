package fsys

import "os"

// StillNamed reports whether an open file is the one that its name now leads to.
// The last holder of a lock may have removed or renamed the file between our
// opening and locking it.
func StillNamed(file *os.File) (bool, error) {
	opened, err := file.Stat()
	named, nameErr := os.Lstat(file.Name())
	return err == nil && nameErr == nil && SameFile(opened, named), err
}
