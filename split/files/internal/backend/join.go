package backend

import (
	"errors"
	"os"
	"path/filepath"

	"github.com/capsplit/capsplit/internal/fsys"
	"github.com/capsplit/capsplit/internal/zstdenc"
)

// JoinFrames is Single.JoinFrames for the zstd files of a directory. It stops at the first failure.
func (l *FileList) JoinFrames(dir string) error {
	for _, entry := range l.Listed {
		if entry.Earlier == 0 {
			continue
		}
		path := filepath.Join(dir, entry.Name)
		open := func() (*os.File, error) { return fsys.OpenFile(path, os.O_RDWR|fsys.NoFollow, 0) }
		if err := joinFrames(path, open, entry.Earlier); err != nil {
			return err
		}
	}
	return nil
}

// joinFrames makes one frame of the first earlier bytes of a file and the rest.
func joinFrames(path string, open func() (*os.File, error), earlier int64) error {
	file, err := open()
	if err == nil {
		err = errors.Join(zstdenc.JoinStreams(file, earlier), file.Close())
	}
	return fsys.Explain("join the zstd frames of", path, err)
}
