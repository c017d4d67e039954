package store

import (
	"bufio"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"github.com/cespare/xxhash/v2"

	"github.com/capsplit/capsplit/internal/fsys"
	"github.com/capsplit/capsplit/internal/notice"
)

// A File is what a store remembers of a capture that it has taken. Package intake
// gives the fields their values. docs/developers/format.md defines them.
type File struct {
	// ID counts from 1.
	ID uint64
	// Head is a hash of the first packet. Packets is how many have been read, and
	// Digest is a hash of those.
	Head, Packets, Digest uint64
	// Taken is how many packets, from the first on, are stored or were not selected.
	Taken uint64
	// Sorted is how many more are taken, in order of time, of those from Taken up to Packets.
	Sorted uint64
	// Blocks is how many of its blocks are taken, and BlockDigest a hash of those.
	Blocks, BlockDigest uint64
	// Selection is a hash of the options that left packets out, or 0.
	Selection uint64
	// Path and Status are hashes of the path, and of the size and times, with which
	// the file was last found to hold nothing more. Fault says how it ended then.
	Path, Status, Fault uint64
}

// A ledgerRow gives the state of a file. It becomes true once the archive with that number
// holds so many packets. If archive is 0, the row is settled: it is true already, and so
// are all rows before it. A row whose ID is 0 is about no file, and only settles others.
type ledgerRow struct {
	File
	archive, packets uint64
}

const ledgerRowBytes = 15 * 8

func (r *ledgerRow) words() []*uint64 {
	return []*uint64{&r.ID, &r.Head, &r.Packets, &r.Digest, &r.Taken, &r.Sorted, &r.Blocks, &r.BlockDigest, &r.Selection, &r.Path, &r.Status, &r.Fault, &r.archive, &r.packets}
}

func (r *ledgerRow) appendTo(data []byte) []byte {
	start := len(data)
	for _, word := range r.words() {
		data = binary.LittleEndian.AppendUint64(data, *word)
	}
	return binary.LittleEndian.AppendUint64(data, xxhash.Sum64(data[start:]))
}

func (r *ledgerRow) parse(data *[ledgerRowBytes]byte) (intact bool) {
	for i, word := range r.words() {
		*word = binary.LittleEndian.Uint64(data[8*i:])
	}
	return binary.LittleEndian.Uint64(data[ledgerRowBytes-8:]) == xxhash.Sum64(data[:ledgerRowBytes-8])
}

// A ledger is the log of the files that a store has taken. Each row is synced
// before the packets that it tells of are written, so after a crash the ledger can
// only be ahead of the archives, and the next recorder takes those rows back.
// It is for one goroutine at a time.
type ledger struct {
	path  string
	files map[uint64]File
	size  int64
	// unsettled says that the last rows depend on archives.
	unsettled bool
}

// A pendingRow is one that depends on an archive, with its place in the ledger.
type pendingRow struct {
	ledgerRow
	offset int64
}

// readLedger returns the settled rows as a ledger, and the others apart.
func readLedger(ctx context.Context, dir string) (l *ledger, pending []pendingRow, err error) {
	l = &ledger{path: filepath.Join(dir, ledgerFile), files: map[uint64]File{}}
	file, err := openRegular(l.path, os.O_RDONLY)
	if errors.Is(err, fs.ErrNotExist) {
		return l, nil, nil
	}
	if err != nil {
		return nil, nil, fsys.Explain("read", l.path, err)
	}
	defer file.Close()
	reader := bufio.NewReaderSize(file, 64<<10)
	var data [ledgerRowBytes]byte
	for offset := int64(0); ; offset += ledgerRowBytes {
		_, err := io.ReadFull(reader, data[:])
		if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
			return l, pending, nil
		}
		if err != nil {
			return nil, nil, fsys.Explain("read", l.path, err)
		}
		row := pendingRow{offset: offset}
		if !row.parse(&data) {
			continue
		}
		if offset > l.size { // a crash tears only the last rows
			notice.Warn(ctx, fmt.Sprintf("%s is damaged at byte %d, so a file that was recorded may be recorded again; check the disk", l.path, l.size))
		}
		l.size = offset + ledgerRowBytes
		pending = append(pending, row)
		if row.archive == 0 {
			l.accept(pending)
			pending = pending[:0]
		}
	}
}

func (l *ledger) accept(rows []pendingRow) {
	for i := range rows {
		l.apply(&rows[i].ledgerRow)
	}
}

func (l *ledger) apply(row *ledgerRow) {
	l.unsettled = row.archive != 0
	if row.ID != 0 {
		l.files[row.ID] = row.File
	}
}

// change calls edit with the open file, and syncs it.
func (l *ledger) change(edit func(*os.File) error) error {
	file, err := openRegular(l.path, os.O_WRONLY|os.O_CREATE)
	if err == nil {
		err = errors.Join(edit(file), file.Sync(), file.Close())
	}
	return fsys.Explain("write", l.path, err)
}

// truncate takes back the rows from an offset on.
func (l *ledger) truncate(offset int64) error {
	l.size = offset
	return l.change(func(file *os.File) error { return file.Truncate(offset) })
}

// add appends a row for each file. After a failure it may be tried again.
func (l *ledger) add(files []File, archive, packets uint64) error {
	var data []byte
	for _, f := range files {
		data = (&ledgerRow{f, archive, packets}).appendTo(data)
	}
	err := l.change(func(file *os.File) error {
		_, err := file.WriteAt(data, l.size)
		return err
	})
	if err != nil {
		return err
	}
	l.size += int64(len(data))
	for _, f := range files {
		l.apply(&ledgerRow{f, archive, packets})
	}
	return nil
}

func (l *ledger) inOrder() []File {
	files := make([]File, 0, len(l.files))
	for _, id := range slices.Sorted(maps.Keys(l.files)) {
		files = append(files, l.files[id])
	}
	return files
}

// settle is called when every archive is sealed. It settles all rows, so that they stay
// true when archives are pruned, and drops the outdated ones once they are a third.
func (l *ledger) settle() error {
	needed := int64(len(l.files)) * ledgerRowBytes
	if l.size > needed+needed/2 && l.rewrite() == nil {
		return nil
	}
	if !l.unsettled {
		return nil
	}
	return l.add([]File{{}}, 0, 0)
}

// rewrite replaces the ledger with one settled row for each file.
func (l *ledger) rewrite() error {
	var data []byte
	for _, f := range l.inOrder() {
		data = (&ledgerRow{File: f}).appendTo(data)
	}
	err := replaceFile(l.path, func(out *os.File) error {
		_, err := out.Write(data)
		return errors.Join(err, out.Sync())
	})
	if err == nil {
		l.size = int64(len(data))
		l.unsettled = false
	}
	return err
}
