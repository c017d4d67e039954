package store

import (
	"bufio"
	"encoding/binary"
	"errors"
	"io"
	"os"
	"path/filepath"
	"slices"

	"github.com/cespare/xxhash/v2"

	"github.com/capsplit/capsplit/internal/fsys"
	"github.com/capsplit/capsplit/pcapio/dissect"
)

// The catalogue is a row of ten words for each archive, in order of name:
//
//	number | stamp | size | packets | earliest | 0 | latest | hostsAt | hostBlocks, traits | checksum
//
// The checksum includes the version and the dissector's revision, so a row that is
// torn, damaged or another program's is the same as none. Rows are added at the
// end. Those of deleted archives stay until both files are written anew.
const (
	catalogueVersion = 2
	rowBytes         = 80
	// maxExpected bounds the rows that are allocated in advance, since a catalogue's size cannot be trusted.
	maxExpected = 1 << 20
)

func rowChecksum(row []byte) uint64 {
	return xxhash.Sum64(row[:rowBytes-8]) + catalogueVersion<<32 + dissect.Revision
}

func (e *entry) appendRow(rows []byte) []byte {
	start := len(rows)
	for _, word := range [...]uint64{
		e.number, e.stamp, uint64(e.size), e.packets, uint64(e.earliest), 0, uint64(e.latest),
		uint64(e.hostsAt), uint64(e.hostBlocks)<<32 | uint64(e.traits),
	} {
		rows = binary.LittleEndian.AppendUint64(rows, word)
	}
	return binary.LittleEndian.AppendUint64(rows, rowChecksum(rows[start:]))
}

func parseRow(row []byte) (e entry, intact bool) {
	word := func(i int) uint64 { return binary.LittleEndian.Uint64(row[8*i:]) }
	return entry{
		name: name{word(0), word(1)}, size: int64(word(2)), packets: word(3),
		earliest: int64(word(4)), latest: int64(word(6)),
		hostsAt: int64(word(7)), hostBlocks: uint32(word(8) >> 32), traits: traits(word(8)),
	}, word(9) == rowChecksum(row)
}

// readCatalogue returns the intact rows, in order of name.
func readCatalogue(dir string) (rows []entry) {
	const rowsAtOnce, room = 512, 16
	file, err := openRegular(filepath.Join(dir, catalogueFile), os.O_RDONLY)
	if err != nil {
		return nil
	}
	defer file.Close()
	if info, err := file.Stat(); err == nil {
		rows = make([]entry, 0, min(info.Size()/rowBytes, maxExpected)+room)
	}
	for buffer := make([]byte, rowsAtOnce*rowBytes); err == nil; {
		var read int
		read, err = io.ReadFull(file, buffer)
		for rest := buffer[:read]; len(rest) >= rowBytes; rest = rest[rowBytes:] {
			if e, intact := parseRow(rest); intact && (len(rows) == 0 || rows[len(rows)-1].compare(e.name) < 0) {
				rows = append(rows, e)
			}
		}
	}
	return rows
}

// entriesOf returns an entry for each archive, in the memory of the catalogue's rows.
// An archive without a row gets an entry with only its name.
func entriesOf(archives []listed, rows []entry) []entry {
	entries, unknown := rows[:0], []entry(nil)
	for _, each := range archives {
		for len(rows) > 0 && rows[0].compare(each.name) < 0 {
			rows = rows[1:]
		}
		if len(rows) > 0 && rows[0].name == each.name && each.forms&sealedForm != 0 {
			entries = append(entries, rows[0])
			rows = rows[1:]
		} else {
			unknown = append(unknown, entry{name: each.name})
		}
	}
	known := len(entries)
	entries = append(entries, unknown...)
	if known > 0 && len(unknown) > 0 && entries[known-1].compare(unknown[0].name) > 0 {
		slices.SortFunc(entries, func(a, b entry) int { return a.compare(b.name) })
	}
	return entries
}

// A catalogue writes the files of rows and of host filters for a recorder. Nothing is synced, since
// readers check all that they use.
type catalogue struct {
	dir                 string
	rowsSize, hostsSize int64
}

func (c *catalogue) size() int64 { return c.rowsSize + c.hostsSize }

func (c *catalogue) measure() {
	size := func(file string) int64 {
		if info, err := os.Lstat(filepath.Join(c.dir, file)); err == nil {
			return info.Size()
		}
		return 0
	}
	c.rowsSize = size(catalogueFile) / rowBytes * rowBytes
	c.hostsSize = size(hostsFile)
}

func (c *catalogue) writeAt(file string, data []byte, at int64) error {
	path := filepath.Join(c.dir, file)
	out, err := openRegular(path, os.O_WRONLY|os.O_CREATE)
	if err == nil {
		_, err = out.WriteAt(data, at)
		err = errors.Join(err, out.Close())
	}
	return fsys.Explain("write", path, err)
}

// addHosts stores an archive's filter, and tells the entry where.
func (c *catalogue) addHosts(e *entry, hosts *hostFilter) error {
	if hosts.blocks() == 0 {
		return nil
	}
	hosts.sign(e)
	if err := c.writeAt(hostsFile, hosts.bytes, c.hostsSize); err != nil {
		return err
	}
	e.hostsAt, e.hostBlocks = c.hostsSize, hosts.blocks()
	c.hostsSize += int64(len(hosts.bytes))
	return nil
}

// addRow appends the row of an archive, which must be newer than all others.
func (c *catalogue) addRow(e *entry) error {
	err := c.writeAt(catalogueFile, e.appendRow(nil), c.rowsSize)
	if err == nil {
		c.rowsSize += rowBytes
	}
	return err
}

// cacheBytes returns what an entry takes up in both files.
func (e *entry) cacheBytes() int64 { return rowBytes + int64(e.hostBlocks)*blockBytes }

// rewrite leaves only these entries, and updates where their filters are.
func (c *catalogue) rewrite(entries []entry) error {
	defer c.measure()
	places := make([]int64, len(entries))
	err := replaceFile(filepath.Join(c.dir, hostsFile), func(file *os.File) error {
		old, err := openRegular(filepath.Join(c.dir, hostsFile), os.O_RDONLY|os.O_CREATE)
		if err != nil {
			return err
		}
		defer old.Close()
		out := bufio.NewWriterSize(file, 64<<10)
		var at int64
		for i := range entries {
			copied, err := io.Copy(struct{ io.Writer }{out}, io.NewSectionReader(old, entries[i].hostsAt, int64(entries[i].hostBlocks)*blockBytes))
			if err != nil {
				return err
			}
			places[i] = at
			at += copied
		}
		return out.Flush()
	})
	if err != nil {
		return err
	}
	var rows []byte
	for i := range entries {
		entries[i].hostsAt = places[i]
		if entries[i].has(indexed) {
			rows = entries[i].appendRow(rows)
		}
	}
	return replaceFile(filepath.Join(c.dir, catalogueFile), func(out *os.File) error {
		_, err := out.Write(rows)
		return err
	})
}
