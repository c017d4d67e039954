package fsys

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
)

// PartSuffix is added to a StagedFile's name until it is committed.
const PartSuffix = ".part"

// ErrBeingWritten means that another run is writing the same file.
var ErrBeingWritten = errors.New("another run is writing it; wait for that one, or choose another name")

// ErrVanished means that what was written is lost with its provisional name.
var ErrVanished = errors.New("it was deleted or replaced during the run, so what was written is lost; run again")

// An ExistsError says that a file is in the way, and may only be replaced on request.
type ExistsError struct {
	Path string
	// Unfinished says that it is what a failed or killed run left behind.
	Unfinished bool
}

func (e *ExistsError) Error() string {
	if e.Unfinished {
		return e.Path + " is left from a run that did not finish"
	}
	return e.Path + " already exists"
}

// A StagedFile is written under a provisional name, and gets its final name only when it
// is whole and durable. It is locked meanwhile, which tells it from one that a killed run left.
type StagedFile struct {
	file *os.File // nil once closed
	out  File
	// final is empty if the file is a device or a pipe, which has no other name.
	final      string
	mayReplace bool // Commit may take the name from another file
	replaces   bool // another file had the name at the start

	// These count the bytes that were written, sent on to the disk, and synced.
	written, writtenBack, synced int64
}

// CreateStaged starts a file. With replace it may take the place of another, but
// never of one of the inputs. The path may be a symbolic link; the provisional
// name is never followed.
func CreateStaged(path string, replace bool, inputs *Inputs) (*StagedFile, error) {
	return createStaged(path, PartSuffix, replace, inputs)
}

func createStaged(path, suffix string, replace bool, inputs *Inputs) (*StagedFile, error) {
	readers := inputs.Readers()
	existing, err := os.Stat(path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
	case err != nil:
		return nil, Explain("create", path, err)
	case inputs.Has(existing):
		return nil, fmt.Errorf("%s is an input, which is never replaced; choose another name", path)
	case !existing.Mode().IsRegular():
		return openDevice(path)
	case !replace:
		return nil, &ExistsError{Path: path}
	default:
		readers = readers.And(ReadersOf(path, existing))
	}
	path = followLinks(path)
	provisional := path + suffix
	// Recovering F.part as F must leave F.part alone.
	if info, err := os.Lstat(provisional); err == nil && inputs.Has(info) {
		provisional = path + ".new" + suffix
	}
	if err := removeUnfinished(provisional, replace, inputs); err != nil {
		return nil, err
	}
	file, err := createLocked(provisional, readers.FileMode(filepath.Dir(path)))
	if err != nil {
		return nil, err
	}
	if existing != nil && inputs.Readers().AreEveryone() {
		takeOwnership(file, path, existing)
	}
	return &StagedFile{file: file, out: Adopt(file), final: path, mayReplace: replace, replaces: existing != nil, synced: -1}, nil
}

// followLinks returns the name that a path stands for, even if no file has it yet.
func followLinks(path string) string {
	const maxLinks = 40
	for range maxLinks {
		target, err := os.Readlink(path)
		if err != nil {
			break
		}
		if !filepath.IsAbs(target) {
			dir, _ := filepath.Split(path) // not cleaned: ".." may follow a linked directory
			target = dir + target
		}
		path = target
	}
	return path
}

func openDevice(path string) (*StagedFile, error) {
	file, err := os.OpenFile(path, os.O_WRONLY, 0)
	if err != nil {
		return nil, Explain("write", path, err)
	}
	return &StagedFile{file: file, out: Adopt(file)}, nil
}

// createLocked creates and locks the provisional file. It never reuses an old one, which
// may have hard links.
func createLocked(path string, mode fs.FileMode) (*os.File, error) {
	file, err := OpenFile(path, os.O_RDWR|os.O_CREATE|os.O_EXCL, mode)
	if errors.Is(err, fs.ErrExist) {
		err = ErrBeingWritten
	}
	if err != nil {
		return nil, Explain("create", path, err)
	}
	if err := lockNamed(file); err != nil {
		file.Close()
		return nil, Explain("create", path, err)
	}
	return file, nil
}

// removeUnfinished removes what an earlier run left, if that is allowed.
func removeUnfinished(path string, replace bool, inputs *Inputs) error {
	info, err := os.Lstat(path)
	switch {
	case err != nil:
		return nil // if it matters, creating the file fails too
	case !info.Mode().IsRegular() || inputs.Has(info):
		return fmt.Errorf("cannot create %s: a link, a directory or an input has that name; move it, or choose another name", path)
	}
	// NFS grants an exclusive lock only on a descriptor that may write.
	old, err := os.OpenFile(path, os.O_RDWR|NoFollow, 0)
	if err != nil && !replace {
		return &ExistsError{Path: path, Unfinished: true}
	}
	if err != nil {
		return Explain("replace", path, err)
	}
	err = lockNamed(old)
	switch {
	case err != nil:
		err = Explain("create", path, err)
	case !replace:
		err = &ExistsError{Path: path, Unfinished: true}
	default:
		return Explain("replace", path, RemoveLocked(old))
	}
	old.Close()
	return err
}

// lockNamed locks a file and checks that it still has its name. Where the file system
// has no locks, CheckName keeps two runs apart.
func lockNamed(file *os.File) error {
	err := Lock(file)
	if named, _ := StillNamed(file); !named || errors.Is(err, ErrLocked) {
		return ErrBeingWritten
	}
	if errors.Is(err, ErrNoLocks) {
		return nil
	}
	return err
}

// Name returns the name under which the file is being written.
func (f *StagedFile) Name() string { return f.file.Name() }

// Write implements io.Writer.
func (f *StagedFile) Write(data []byte) (int, error) {
	f.written += int64(len(data))
	return f.out.Write(data)
}

// WriteVector implements VectorWriter. It also starts writing back to the disk, so that
// the final sync has little to wait for.
func (f *StagedFile) WriteVector(pieces [][]byte) error {
	const writeBackStep = 4 << 20
	for _, piece := range pieces {
		f.written += int64(len(piece))
	}
	err := WriteVector(f.out, pieces)
	if f.written-f.writtenBack >= writeBackStep {
		startWriteBack(f.file, f.writtenBack, f.written-f.writtenBack)
		f.writtenBack = f.written
	}
	return err
}

// IsDevice reports whether the file is a device or a pipe, which cannot be read
// back and keeps its name.
func (f *StagedFile) IsDevice() bool { return f.final == "" }

// Replaces reports whether Commit gives up an earlier file.
func (f *StagedFile) Replaces() bool { return f.replaces }

// CheckName returns an error that wraps ErrVanished if the provisional name no
// longer leads to this file.
func (f *StagedFile) CheckName() error {
	if f.IsDevice() {
		return nil
	}
	if f.file == nil {
		return fs.ErrClosed
	}
	named, err := StillNamed(f.file)
	if err == nil && !named {
		err = ErrVanished
	}
	return Explain("write", f.Name(), err)
}

// Sync makes what was written durable.
func (f *StagedFile) Sync() error {
	if !f.IsDevice() && f.synced != f.written {
		if err := Sync(f.file); err != nil && !cannotSync(err) {
			return Explain("write", f.Name(), err)
		}
		f.synced = f.written
	}
	return f.CheckName()
}

// ReadBack returns the content of a file that has been synced. Where the system
// allows, it then comes from the disk and not from memory.
func (f *StagedFile) ReadBack() *io.SectionReader {
	dropCached(f.file)
	return io.NewSectionReader(f.file, 0, f.written)
}

// Commit makes the file durable, gives it its name and closes it.
func (f *StagedFile) Commit() error {
	if f.IsDevice() {
		return f.Close()
	}
	if err := f.Sync(); err != nil {
		return err
	}
	if _, err := os.Lstat(f.final); err == nil && !f.mayReplace {
		return fmt.Errorf("%s has appeared during the run, so the new file stays as %s", f.final, f.Name())
	}
	if err := f.renameAndClose(); err != nil {
		return err
	}
	// Not every system can sync a directory, and the data is safe under either name.
	if dir, err := os.Open(filepath.Dir(f.final)); err == nil {
		_ = dir.Sync()
		dir.Close()
	}
	return nil
}

// renameAndClose holds the lock until the provisional name is gone, if the system allows that.
func (f *StagedFile) renameAndClose() error {
	name := f.Name()
	if !canUnlinkOpenFiles {
		if err := f.Close(); err != nil {
			return err
		}
	}
	if err := Rename(name, f.final); err != nil {
		return Explain("rename "+name+" to", f.final, err)
	}
	_ = f.Close() // the sync has reported any failure, and the earlier file is gone
	return nil
}

// Close leaves the file under the name that it has. It may be called twice.
func (f *StagedFile) Close() error {
	if f.file == nil {
		return nil
	}
	name := f.Name()
	f.file = nil
	return Explain("write", name, f.out.Close())
}

// Discard removes a file that was not committed, but no other that has taken its name.
func (f *StagedFile) Discard() error {
	if f.file == nil || f.IsDevice() || f.CheckName() != nil {
		return f.Close()
	}
	name := f.Name()
	err, _ := removeAndClose(name, f) // the content does not matter any more
	return Explain("remove", name, err)
}
