package fsys

import (
	"io/fs"
	"os"
	"slices"
)

// Inputs are the files that a run reads. No output may replace one of them, or be
// readable by more people. A nil *Inputs has none.
type Inputs struct {
	files   []fs.FileInfo
	readers Readers
}

// Add notes an input. Only a regular file counts.
func (in *Inputs) Add(path string, info fs.FileInfo) {
	if info != nil && info.Mode().IsRegular() {
		in.files = append(in.files, info)
		in.readers = in.readers.And(ReadersOf(path, info))
	}
}

// AddPath is Add for a file that has not been looked at. Whoever reads a missing one reports it.
func (in *Inputs) AddPath(path string) {
	if info, err := os.Stat(path); err == nil {
		in.Add(path, info)
	}
}

// Files describes the inputs.
func (in *Inputs) Files() []fs.FileInfo {
	if in == nil {
		return nil
	}
	return in.files
}

// Has reports whether a file is an input, under any name.
func (in *Inputs) Has(file fs.FileInfo) bool {
	return slices.ContainsFunc(in.Files(), func(input fs.FileInfo) bool { return SameFile(file, input) })
}

// Readers returns the people who may read all the inputs.
func (in *Inputs) Readers() Readers {
	if in == nil {
		return Readers{}
	}
	return in.readers
}

// MakeDirectory creates a directory for outputs, with any parents that are missing.
func (in *Inputs) MakeDirectory(path string) error {
	return Explain("create the directory", path, os.MkdirAll(path, in.Readers().DirMode(path)))
}
