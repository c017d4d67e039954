package fsys

import (
	"io/fs"
	"os"
)

// Readers are the people who may read a file, besides its owner. The zero
// Readers are everyone, which leaves the choice to the umask.
//
// Windows has no modes, so there a new file gets the permissions of its directory.
type Readers struct {
	scope scope
	// group is the number of the group, if the scope is oneGroup.
	group int
}

type scope uint8

const (
	everyone scope = iota
	oneGroup
	ownerOnly
)

// ReadersOf returns the readers of a file. A pipe or a device says nothing about
// who may see what passes through it, so its readers are everyone.
func ReadersOf(path string, info fs.FileInfo) Readers {
	const groupReads, othersRead = 0o040, 0o004
	_, group, known := ownerOf(info)
	switch mode := info.Mode(); {
	case !known || !mode.IsRegular() || mode&(groupReads|othersRead) == groupReads|othersRead:
		return Readers{}
	// With an access control list, the group's bits do not say that the group may read.
	case mode&groupReads != 0 && !hasACL(path):
		return Readers{oneGroup, group}
	}
	return Readers{scope: ownerOnly}
}

// And returns those who are among both.
func (r Readers) And(other Readers) Readers {
	switch {
	case r.scope == everyone:
		return other
	case other.scope == everyone || r == other:
		return r
	}
	return Readers{scope: ownerOnly}
}

// AreEveryone reports whether there is no limit.
func (r Readers) AreEveryone() bool { return r.scope == everyone }

// FileMode returns the mode to create a file with in a directory, which need not exist yet.
func (r Readers) FileMode(dir string) fs.FileMode {
	if r.scope != oneGroup {
		return r.allowed(0)
	}
	return r.allowed(groupOfNewFiles(dir))
}

// allowed returns the widest mode of a file that belongs to a group.
func (r Readers) allowed(group int) fs.FileMode {
	switch {
	case r.scope == everyone:
		return 0o666
	case r.scope == oneGroup && r.group == group:
		return 0o660
	}
	return 0o600
}

// DirMode is FileMode for a directory, whose file names give away addresses too.
func (r Readers) DirMode(path string) fs.FileMode {
	mode := r.FileMode(path)
	return mode | mode&0o444>>2
}

// Restrict takes away the permissions of other people from a file that exists already.
func (r Readers) Restrict(file *os.File) error {
	if r.scope == everyone {
		return nil
	}
	info, err := file.Stat()
	if err != nil {
		return err
	}
	if has := ReadersOf(file.Name(), info); has.And(r) == has {
		return nil
	}
	_, group, _ := ownerOf(info)
	if hasACL(file.Name()) {
		group = noGroup
	}
	return file.Chmod(info.Mode().Perm() & r.allowed(group))
}

const noGroup = -1

// takeOwnership gives a new file the owner, group and mode of the file that it
// replaces, if the system lets this user. Otherwise it stays as it was created.
func takeOwnership(file *os.File, path string, replaced fs.FileInfo) {
	owner, group, known := ownerOf(replaced)
	if known && !hasACL(path) && (file.Chown(owner, group) == nil || file.Chown(-1, group) == nil) {
		_ = file.Chmod(replaced.Mode().Perm() | 0o600)
	}
}
