package workload

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
)

// Input names a capture: a real one by its Path, a Seed to repeat, or else a Profile to generate.
type Input struct {
	Path    string
	Profile Profile
	Bytes   int64
	Format  Format
	OnDisk  bool // it must lie on a real disk: it is huge, or is read with a cold cache

	Seed           *Seed
	Openings       bool  // only the first small packets of the seed's sessions
	BytesPerMinute int64 // if not 0, the pace, in place of the seed's own
}

// Name is what reports call the input.
func (in Input) Name() string {
	if in.Path != "" {
		return filepath.Base(in.Path)
	}
	kind := in.Profile.Name
	if in.Seed != nil {
		kind = in.Seed.name()
	}
	if in.Openings {
		kind += "-openings"
	}
	if in.Bytes < 10<<20 {
		return fmt.Sprintf("%s-%dKiB.%s", kind, in.Bytes>>10, in.Format)
	}
	return fmt.Sprintf("%s-%dMiB.%s", kind, in.Bytes>>20, in.Format)
}

// Store makes inputs when they are first asked for. Real captures are copied in,
// so that all inputs lie on the file system under test and no tool can touch an original.
type Store struct {
	scratch, disk string
	made          map[Input]string
}

// NewStore returns a store that works in two existing directories, the second on a real disk.
func NewStore(scratch, disk string) *Store {
	return &Store{scratch: scratch, disk: disk, made: map[Input]string{}}
}

// Directory is where the store puts the input.
func (s *Store) Directory(in Input) string {
	if in.OnDisk {
		return s.disk
	}
	return s.scratch
}

// Has reports whether the input's file exists.
func (s *Store) Has(in Input) bool { return s.made[in] != "" }

// Path returns the input's file, in a directory of its own.
func (s *Store) Path(in Input) (string, error) {
	if s.Has(in) {
		return s.made[in], nil
	}
	directory, err := os.MkdirTemp(s.Directory(in), "in")
	if err != nil {
		return "", err
	}
	path := filepath.Join(directory, in.Name())
	if err := in.writeFile(path); err != nil {
		return "", errors.Join(fmt.Errorf("making %s: %w", in.Name(), err), os.RemoveAll(directory))
	}
	s.made[in] = path
	return path, nil
}

// Retain removes every input that is no longer needed, since on tmpfs each takes memory.
func (s *Store) Retain(needed func(Input) bool) error {
	for in, path := range s.made {
		if needed(in) {
			continue
		}
		if err := os.RemoveAll(filepath.Dir(path)); err != nil {
			return err
		}
		delete(s.made, in)
	}
	return nil
}

// writeFile syncs, so that no write-back of an input runs during a timing.
func (in Input) writeFile(path string) error {
	file, err := os.Create(path)
	if err != nil {
		return err
	}
	return errors.Join(in.writeTo(file), file.Sync(), file.Close())
}

func (in Input) writeTo(w io.Writer) error {
	switch {
	case in.Seed != nil:
		return in.repeat(w)
	case in.Path == "":
		return Generate(w, in.Profile, in.Bytes, in.Format)
	}
	original, err := os.Open(in.Path)
	if err != nil {
		return err
	}
	defer original.Close()
	_, err = io.Copy(w, original)
	return err
}
