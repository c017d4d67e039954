package host

import (
	"os"
	"path/filepath"
	"runtime"
	"time"

	"golang.org/x/sync/errgroup"
)

// File is a file's path below some directory, and its size.
type File struct {
	Name string
	Size int64
}

// ListFiles returns the files below a directory, in no order.
func ListFiles(directory string) ([]File, error) { return appendFiles(nil, directory, "") }

func appendFiles(files []File, root, below string) ([]File, error) {
	directory, err := os.Open(filepath.Join(root, below))
	if err != nil {
		return nil, err
	}
	defer directory.Close()
	entries, err := directory.Readdir(0)
	if err != nil {
		return nil, err
	}
	for _, entry := range entries {
		name := filepath.Join(below, entry.Name())
		if !entry.IsDir() {
			files = append(files, File{name, entry.Size()})
		} else if files, err = appendFiles(files, root, name); err != nil {
			return nil, err
		}
	}
	return files, nil
}

// Empty leaves an empty directory at the path, once the file system has finished with what was there.
func Empty(path string) error {
	if err := os.RemoveAll(path); err != nil {
		return err
	}
	if err := os.Mkdir(path, 0o755); err != nil {
		return err
	}
	return syncFileSystem(path)
}

// Floor times the least work that a splitter must do: it creates each file once and
// fills it from a cached buffer, on every core, without reading or parsing anything.
func Floor(path string, files []File) (Usage, error) {
	directory, err := os.Open(path)
	if err != nil {
		return Usage{}, err
	}
	defer directory.Close()
	filler := make([]byte, 1<<20)
	workers := runtime.GOMAXPROCS(0)
	runtime.GC() // so that the harness's own garbage is not collected during the timing
	var group errgroup.Group
	start, cpu := time.Now(), ownCPU()
	for worker := range workers {
		group.Go(func() error {
			for i := worker; i < len(files); i += workers {
				if err := createFilled(directory, files[i], filler); err != nil {
					return &os.PathError{Op: "fill", Path: files[i].Name, Err: err}
				}
			}
			return nil
		})
	}
	err = group.Wait()
	return Usage{Wall: time.Since(start), CPU: ownCPU() - cpu}, err
}

func fill(size int64, filler []byte, write func([]byte) (int, error)) error {
	for size > 0 {
		n, err := write(filler[:min(size, int64(len(filler)))])
		if err != nil {
			return err
		}
		size -= int64(n)
	}
	return nil
}
