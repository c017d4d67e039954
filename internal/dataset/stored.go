package dataset

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/capsplit/capsplit/internal/fsys"
)

const shardPrefix = "shard"

// ShardDir returns the directory in which one shard's dataset goes.
func ShardDir(dir string, shard uint64) string {
	return filepath.Join(dir, shardPrefix+strconv.FormatUint(shard, 10))
}

// A Stored dataset is one that an earlier run has finished.
type Stored struct {
	Dir string
	Description
}

// Path returns that of the dataset's description.
func (s *Stored) Path() string { return Paths(s.Dir)[descriptionFile] }

// Find returns the datasets that directories stand for: a directory's shards if it
// has any, and otherwise its own dataset.
func Find(dirs []string) (found []Stored, err error) {
	for _, dir := range dirs {
		datasets, err := findShards(dir)
		if err == nil && datasets == nil {
			datasets = make([]Stored, 1)
			datasets[0], err = openStored(dir)
		}
		if err != nil {
			return nil, err
		}
		found = append(found, datasets...)
	}
	return found, nil
}

// findShards returns all the shards in a directory, or nil if it has none.
func findShards(dir string) (shards []Stored, err error) {
	entries, _ := os.ReadDir(dir) // opening it as a dataset will say why
	isShard := func(entry fs.DirEntry) bool {
		number, ok := strings.CutPrefix(entry.Name(), shardPrefix)
		_, err := strconv.ParseUint(number, 10, 32)
		return ok && err == nil && !entry.Type().IsRegular()
	}
	if !slices.ContainsFunc(entries, isShard) {
		return nil, nil
	}
	for index, count := uint64(0), uint64(1); index < count; index++ {
		shard, err := openStored(ShardDir(dir, index))
		if err != nil {
			return nil, err
		}
		if index == 0 {
			count = shard.Shards
		}
		if shard.Shard == nil || *shard.Shard != index || shard.Shards != count {
			return nil, fmt.Errorf("%s is not shard %d of %d; make all the shards again with one count", shard.Dir, index, count)
		}
		shards = append(shards, shard)
		if shard.Labelling != shards[0].Labelling || shard.truthDigest() != shards[0].truthDigest() || shard.SharesInputs != shards[0].SharesInputs {
			return nil, fmt.Errorf("%s has other inputs or labels than %s; make all the shards again with one command", shard.Dir, shards[0].Dir)
		}
	}
	return shards, nil
}

func openStored(dir string) (s Stored, err error) {
	path := Paths(dir)[descriptionFile]
	encoded, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return s, fmt.Errorf("%s holds no finished dataset, since it has no %s; make it, or wait for its run to end", dir, filepath.Base(path))
	}
	if err != nil {
		return s, fsys.Explain("read", path, err)
	}
	s.Dir = dir
	if json.Unmarshal(encoded, &s.Description) != nil || !s.isValid() {
		return s, notAsWritten(path)
	}
	return s, nil
}

// isValid reports whether a description that was read can be trusted to size the rows.
func (d *Description) isValid() bool {
	isShape := func(row rowShape) bool {
		size := int64(row.Type.size())
		for _, dimension := range row.Shape {
			if dimension < 1 || int64(dimension) > maxRowBytes/size {
				return false
			}
			size *= int64(dimension)
		}
		return len(row.Shape) <= maxDimensions
	}
	row := d.row()
	if row.Type != uint8Type && row.Type != float32Type {
		return false
	}
	return isShape(row) && isShape(d.lengthsRow()) && d.Rows >= 0 && !slices.Contains(d.Classes, "") &&
		slices.IsSorted(d.Classes) && (d.Shard != nil || !d.SharesInputs)
}

func notAsWritten(path string) error {
	return fmt.Errorf("%s is not as capsplit dataset wrote it; make that dataset again", path)
}
