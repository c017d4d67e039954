package testcap

import (
	"io/fs"
	"os"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/capsplit/capsplit/internal/fsys"
)

// Fault is a kind of failure.
type Fault string

// The kinds.
const (
	OpenFault       Fault = "open"
	WriteFault      Fault = "write"
	ShortWriteFault Fault = "short write"
	CloseFault      Fault = "close"
	SyncFault       Fault = "sync"
	RenameFault     Fault = "rename"
)

// Faults lists them all.
var Faults = []Fault{OpenFault, WriteFault, ShortWriteFault, CloseFault, SyncFault, RenameFault}

// An Injector fails the Nth operation of one kind.
type Injector struct {
	kind Fault
	left atomic.Int64
	// MostOpen is the most files that were open at once.
	MostOpen, open atomic.Int64
}

// InjectFaults makes the operations of package fsys pass through an injector until the test
// ends, so the test cannot run in parallel with others. It fails nothing until Arm.
func InjectFaults(t testing.TB) *Injector {
	in := &Injector{}
	openDir, adopt, openFile, sync, rename := fsys.OpenDir, fsys.Adopt, fsys.OpenFile, fsys.Sync, fsys.Rename
	t.Cleanup(func() {
		fsys.OpenDir, fsys.Adopt, fsys.OpenFile, fsys.Sync, fsys.Rename = openDir, adopt, openFile, sync, rename
	})
	fsys.OpenFile = func(path string, flags int, permissions fs.FileMode) (*os.File, error) {
		if in.shouldFail(OpenFault) {
			return nil, syscall.EIO
		}
		return openFile(path, flags, permissions)
	}
	fsys.Sync = func(file *os.File) error {
		if in.shouldFail(SyncFault) {
			return syscall.EIO
		}
		return sync(file)
	}
	fsys.Rename = func(from, to string) error {
		if in.shouldFail(RenameFault) {
			return syscall.EIO
		}
		return rename(from, to)
	}
	fsys.OpenDir = func(path string) (fsys.Dir, error) {
		inner, err := openDir(path)
		return dir{inner, in}, err
	}
	fsys.Adopt = func(inner *os.File) fsys.File { return in.track(adopt(inner)) }
	return in
}

// Arm makes the nth operation of this kind from now on fail, counting from 1.
func (in *Injector) Arm(kind Fault, n int) {
	in.kind = kind
	in.left.Store(int64(n))
}

// Disarm reports whether the failure happened, and prevents it if not.
func (in *Injector) Disarm() bool { return in.left.Swap(0) <= 0 }

// Leaked returns how many files are still open.
func (in *Injector) Leaked() int { return int(in.open.Load()) }

func (in *Injector) shouldFail(kind Fault) bool { return in.kind == kind && in.left.Add(-1) == 0 }

func (in *Injector) track(inner fsys.File) fsys.File {
	now := in.open.Add(1)
	for most := in.MostOpen.Load(); now > most && !in.MostOpen.CompareAndSwap(most, now); {
		most = in.MostOpen.Load()
	}
	return file{inner, in}
}

type dir struct {
	fsys.Dir
	in *Injector
}

func (d dir) Open(name string, mode fsys.Mode, permissions fs.FileMode) (fsys.File, error) {
	if d.in.shouldFail(OpenFault) {
		return nil, syscall.EIO
	}
	inner, err := d.Dir.Open(name, mode, permissions)
	if err != nil {
		return nil, err
	}
	return d.in.track(inner), nil
}

type file struct {
	fsys.File
	in *Injector
}

func (f file) Write(data []byte) (int, error) {
	switch {
	case f.in.shouldFail(WriteFault):
		return 0, syscall.EIO
	case f.in.shouldFail(ShortWriteFault):
		written, _ := f.File.Write(data[:len(data)*2/3])
		return written, syscall.ENOSPC
	}
	return f.File.Write(data)
}

func (f file) Close() error {
	f.in.open.Add(-1)
	if err := f.File.Close(); err != nil || !f.in.shouldFail(CloseFault) {
		return err
	}
	return syscall.EIO
}
