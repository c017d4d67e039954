// Package backend puts a pool's bytes into files: one for each bucket in a directory or a
// spool, or one for all buckets. Whatever fails, a file is left ending on a whole packet,
// and one that never got a whole header is removed.
//
// A store is for one goroutine, and keeps none of the data that it is given.
package backend

import (
	"github.com/capsplit/capsplit/internal/fsys"
	"github.com/capsplit/capsplit/pcapio"
	"github.com/capsplit/capsplit/split/files/internal/pool"
)

// A Store is a pool's store that can also look back at what a file holds.
type Store interface {
	pool.Store
	// Head returns the first size bytes of a file as it is stored, after
	// decompression, or nil if there is no such file.
	Head(file *pool.File, size int) ([]byte, error)
	// Editable reports whether ReplaceHeader works.
	Editable() bool
	// ReplaceHeader overwrites the start of a file, if the file exists yet.
	ReplaceHeader(file *pool.File, header []byte) error
	// Begun reports whether this run has appended to the file.
	Begun(file *pool.File) (bool, error)
	// Files returns how many files this run has created or added to.
	Files() uint64
	// Close closes what is open. It may be called again.
	Close() error
}

// Options are common to the stores.
type Options struct {
	Compression Compression
	// Append is set if files may exist from an earlier run.
	Append bool
	// Captures is set if the files are pcap or pcapng.
	Captures bool
}

// framing returns the framing of a file, from its start or from a later record.
func (o Options) framing(file *pool.File, atStart bool) pcapio.Framing {
	if !o.Captures {
		return pcapio.Framing{}
	}
	return pcapio.NewFraming(file.Header, atStart)
}

// truncateBy removes bytes from the end of a file, such as those of a failed write, and
// then appends the codec's ending that the file had before.
func truncateBy(file fsys.File, written int, ending []byte) error {
	size, err := file.Size()
	if err == nil {
		err = file.Truncate(size - int64(written))
	}
	if err == nil && len(ending) > 0 {
		_, err = file.Write(ending)
	}
	return err
}

func writeError(path string, err error) error {
	if fsys.BadMemory(err) {
		return pcapio.ErrShrunk
	}
	return fsys.Explain("write", path, err)
}
