package files

import (
	"fmt"
	"os"
	"path/filepath"

	"github.com/capsplit/capsplit/internal/bucket"
	"github.com/capsplit/capsplit/internal/fsys"
)

// A Series is several sets that one run writes under one directory. It has a
// marker of its own, since none of theirs stands between one set and the next.
type Series struct {
	// First is the first of the sets.
	First *Set
	// Input tells this series from others in the directory.
	Input string
	Shard bucket.Shard

	marker *marker
}

func (s *Series) markerName() string {
	return markerStem(fmt.Sprintf("%s/%s%s/%d/%d", s.Input, s.First.Group.Name(), s.First.Format.extension(), s.Shard.Index, s.Shard.Count))
}

func (s *Series) markerPath() string { return filepath.Join(s.First.Dir, s.markerName()) }

// Unfinished reports whether a run that did not finish has left the marker.
func (s *Series) Unfinished() bool {
	if _, err := os.Lstat(s.markerPath()); err != nil {
		return false
	}
	live, _, _ := inspectMarker(s.markerPath())
	return !live
}

// Claim creates the directory and raises the marker.
func (s *Series) Claim() (err error) {
	dir := s.First.Dir
	if err := makeGivenDirectory(dir); err != nil {
		return err
	}
	if s.marker, err = raiseMarker(s.markerPath(), s.Input); err == nil && s.marker == nil {
		return busyError(dir, s.Input)
	}
	return fsys.Explain("write in", dir, err)
}

// Release ends the claim, if there is one. The marker is removed only if every
// set has had its turn.
func (s *Series) Release(finished bool) error {
	if s.marker == nil {
		return nil
	}
	return s.marker.lower(finished)
}
