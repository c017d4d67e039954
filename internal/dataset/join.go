package dataset

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math"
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

// Find returns the datasets that directories stand for: all the shards in one that
// has any, and else its own. They hold the same kind of row.
func Find(dirs []string) (found []Stored, err error) {
	for _, dir := range dirs {
		datasets, err := findShards(dir)
		if err == nil && datasets == nil {
			datasets = make([]Stored, 1)
			datasets[0], err = open(dir)
		}
		if err != nil {
			return nil, err
		}
		found = append(found, datasets...)
	}
	for _, other := range found {
		if first := found[0]; other.Options != first.Options || !slices.Equal(other.Mask, first.Mask) || other.Merged != first.Merged {
			return nil, fmt.Errorf("%s and %s hold different kinds of row; make both with the same model, --mask and --merge", first.Dir, other.Dir)
		}
	}
	return found, nil
}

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
		shard, err := open(ShardDir(dir, index))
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
	}
	return shards, nil
}

func open(dir string) (s Stored, err error) {
	path := Paths(dir)[descriptionFile]
	encoded, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return s, fmt.Errorf("%s holds no finished dataset, since it has no %s; make it, or wait for its run to end", dir, filepath.Base(path))
	}
	if err != nil {
		return s, fsys.Explain("read", path, err)
	}
	s.Dir = dir
	if json.Unmarshal(encoded, &s.Description) != nil || !s.isSound() {
		return s, notAsWritten(path)
	}
	return s, nil
}

func (d *Description) isSound() bool {
	isShape := func(row RowShape) bool {
		size := int64(row.Type.Size())
		for _, dimension := range row.Shape {
			if dimension < 1 || int64(dimension) > math.MaxInt32/size {
				return false
			}
			size *= int64(dimension)
		}
		return len(row.Shape) <= MaxDimensions
	}
	row := d.row()
	return (row.Type == Uint8 || row.Type == Float32) && isShape(row) && isShape(d.lengthsRow()) && d.Rows >= 0 && !slices.Contains(d.Classes, "")
}

func notAsWritten(path string) error {
	return fmt.Errorf("%s is not as capsplit dataset wrote it; make that dataset again", path)
}

// NewJoin begins a dataset of the rows of others, which Find has returned. It must be closed.
func NewJoin(o Options, datasets []Stored) (*Builder, error) {
	return newBuilder(o, datasets[0].Content)
}

// A storedReader reads the files of a dataset side by side.
type storedReader struct {
	*Stored
	paths [descriptionFile + 1]string
	files [descriptionFile]*bufio.Reader
}

// Join adds the rows of a dataset, without their splits, and returns the packets of their sessions.
func (b *Builder) Join(ctx context.Context, s *Stored) (packets uint64, err error) {
	r := storedReader{Stored: s, paths: Paths(s.Dir)}
	for name := range r.files {
		file, err := os.Open(r.paths[name])
		if err != nil {
			return 0, fsys.Explain("read", r.paths[name], err)
		}
		defer file.Close()
		r.files[name] = bufio.NewReaderSize(file, blockSize)
	}
	for name, row := range [...]RowShape{xFile: b.content.row(), yFile: classRow(), lengthsFile: b.content.lengthsRow()} {
		sound := false
		if err := r.read(name, arrayHeaderSize, func(header []byte) { sound = row.IsHeader(header, s.Rows) }); err != nil || !sound {
			return 0, cmp.Or(err, notAsWritten(r.paths[name]))
		}
	}
	if err := b.joinHeading(&r); err != nil {
		return 0, err
	}
	for range s.Rows {
		count, err := b.joinRow(&r)
		if err = cmp.Or(err, b.x.Err(), b.lengths.Err(), ctx.Err()); err != nil {
			return 0, err
		}
		packets += count
	}
	if r.files[rowsFile].Buffered() > 0 {
		return 0, notAsWritten(r.paths[rowsFile])
	}
	for reason, sessions := range s.LeftOut {
		b.leftOut[reason] += sessions
	}
	return packets, nil
}

func (r *storedReader) explain(name int, err error) error {
	if errors.Is(err, io.ErrUnexpectedEOF) {
		return notAsWritten(r.paths[name])
	}
	return fsys.Explain("read", r.paths[name], err)
}

func (r *storedReader) read(name, size int, use func([]byte)) error {
	return r.explain(name, eachPiece(r.files[name], size, use))
}

// line returns the next line of rows.csv, less its split.
func (r *storedReader) line() ([]byte, error) {
	line, err := readLine(r.files[rowsFile])
	return line[:max(bytes.LastIndexByte(line, ','), 0)], r.explain(rowsFile, err)
}

func (b *Builder) joinHeading(r *storedReader) error {
	heading, err := r.line()
	switch {
	case err != nil:
		return err
	case !bytes.HasPrefix(heading, []byte("id,proto,client,client_port,server,")) || !bytes.Contains(heading, []byte(",input")):
		return notAsWritten(r.paths[rowsFile])
	case b.heading == "":
		b.heading = string(heading)
		_, err = b.tableWriter.WriteString(b.heading + "\n")
	case b.heading != string(heading):
		err = fmt.Errorf("%s has other columns than the datasets before it; make all with the same --columns", r.paths[rowsFile])
	}
	return err
}

func (b *Builder) joinRow(r *storedReader) (packets uint64, err error) {
	var class uint32
	var inX, inLengths int
	isEmpty := true
	err = cmp.Or(
		r.read(yFile, 4, func(piece []byte) { class = binary.LittleEndian.Uint32(piece) }),
		r.read(xFile, b.content.row().Size(), func(piece []byte) {
			b.x.Put(b.rows, inX, piece)
			inX += len(piece)
		}),
		r.read(lengthsFile, b.content.lengthsRow().Size(), func(piece []byte) {
			b.lengths.Put(b.rows, inLengths, piece)
			inLengths, isEmpty = inLengths+len(piece), isEmpty && len(bytes.Trim(piece, "\x00")) == 0
		}),
	)
	if err != nil {
		return 0, err
	}
	if uint64(class) >= uint64(len(r.Classes)) {
		return 0, notAsWritten(r.paths[yFile])
	}
	line, err := r.line()
	if err != nil {
		return 0, err
	}
	if packets, err = packetsIn(line); err != nil {
		return 0, notAsWritten(r.paths[rowsFile])
	}
	b.add(r.Classes[class], isEmpty)
	_, err = b.tableWriter.Write(append(append(b.tableWriter.AvailableBuffer(), line...), '\n'))
	return packets, err
}
