package fsys

import (
	"io"
	"io/fs"
)

// A Readable is a file that a DirCache has opened.
type Readable interface {
	io.ReaderAt
	io.Closer
	// Stat describes it. Compare the result with SameFile, since os.SameFile may not know it.
	Stat() (fs.FileInfo, error)
}
