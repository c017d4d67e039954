package backend

import (
	"encoding/binary"
	"slices"

	"github.com/capsplit/capsplit/internal/container"
	"github.com/capsplit/capsplit/internal/fsys"
	"github.com/capsplit/capsplit/pcapio"
	"github.com/capsplit/capsplit/split/files/internal/pool"
	"github.com/capsplit/capsplit/split/session"
)

// Gathered stores all files, uncompressed, as pieces of one log. Only a file's
// last piece is remembered. Every piece but the first follows a link to the one before:
//
//	offset (8) | size (8) | piece
type Gathered struct {
	log      *fsys.ScratchLog
	editable bool
	// buckets are in order of first packet.
	buckets container.Table[session.Key, gatheredBucket]
	// continued has the files from part 2 on.
	continued map[container.ID][]*GatheredFile
	headers   [][]byte
	files     uint64
}

const linkSize = 16

type gatheredBucket struct {
	GatheredFile
	first Arrival
}

// An Arrival says when a bucket got its first packet.
type Arrival struct {
	// Order is the place of its entry among those of the run.
	Order   uint64
	Seconds int64
}

// A GatheredFile is where a file's bytes are.
type GatheredFile struct {
	last piece
	size int64 // without the header
	// header is its place in headers, plus 1. It is 0 if the file does not exist.
	header uint32
}

type piece struct{ offset, size int64 }

// InLog returns a store that writes to a log. It is editable if the files would
// be so in a directory, since that decides what they hold.
func InLog(log *fsys.ScratchLog, o Options) *Gathered {
	return &Gathered{log: log, editable: o.Compression == Plain}
}

// Expect enters a bucket, and returns a Handle for its files. If it is new, its Arrival is to be filled in.
func (g *Gathered) Expect(key *session.Key, hash uint32) (handle uint32, first *Arrival) {
	id, added := g.buckets.Insert(key, hash)
	if added {
		first = &g.buckets.Value(id).first
	}
	return uint32(id) + 1, first
}

func (g *Gathered) find(file *pool.File) *GatheredFile {
	if file.Handle == 0 {
		file.Handle, _ = g.Expect(file.Key, file.Key.Hash())
	}
	id := container.ID(file.Handle - 1)
	if file.Part == 0 {
		return &g.buckets.Value(id).GatheredFile
	}
	if g.continued == nil {
		g.continued = map[container.ID][]*GatheredFile{}
	}
	for len(g.continued[id]) < int(file.Part) {
		g.continued[id] = append(g.continued[id], &GatheredFile{})
	}
	return g.continued[id][file.Part-1]
}

func (g *Gathered) intern(header []byte) uint32 {
	for i, known := range slices.Backward(g.headers) {
		if slices.Equal(known, header) {
			return uint32(i) + 1
		}
	}
	g.headers = append(g.headers, slices.Clone(header))
	return uint32(len(g.headers))
}

// Append implements Store.
func (g *Gathered) Append(file *pool.File, data []byte, header int) error {
	f := g.find(file)
	if f.header == 0 {
		f.header = g.intern(data[:header])
		g.files++
	}
	data = data[header:]
	if len(data) == 0 {
		return nil
	}
	if f.size == 0 {
		f.last.offset = g.log.Size()
	} else if f.last.offset+f.last.size != g.log.Size() {
		link := binary.LittleEndian.AppendUint64(make([]byte, 0, linkSize), uint64(f.last.offset))
		if _, err := g.log.Write(binary.LittleEndian.AppendUint64(link, uint64(f.last.size))); err != nil {
			return err
		}
		f.last = piece{offset: g.log.Size()}
	}
	f.size, f.last.size = f.size+int64(len(data)), f.last.size+int64(len(data))
	_, err := g.log.Write(data)
	if fsys.BadMemory(err) {
		return pcapio.ErrShrunk
	}
	return err
}

// Forget implements Store.
func (*Gathered) Forget(*pool.File) error { return nil }

// Head implements Store, for a size that is the header's.
func (g *Gathered) Head(file *pool.File, _ int) ([]byte, error) {
	if f := g.find(file); f.header != 0 {
		return g.headers[f.header-1], nil
	}
	return nil, nil
}

// Editable implements Store.
func (g *Gathered) Editable() bool { return g.editable }

// ReplaceHeader implements Store.
func (g *Gathered) ReplaceHeader(file *pool.File, header []byte) error {
	if f := g.find(file); f.header != 0 {
		f.header = g.intern(header)
	}
	return nil
}

// Begun implements Store.
func (g *Gathered) Begun(file *pool.File) (bool, error) { return g.find(file).header != 0, nil }

// Files implements Store.
func (g *Gathered) Files() uint64 { return g.files }

// Close implements Store. The files can still be read.
func (*Gathered) Close() error { return nil }

// What follows is for after the run, from any goroutine.

// Buckets returns how many buckets there are. They are numbered from 0 in order of Arrival.
func (g *Gathered) Buckets() int { return g.buckets.Len() }

// Bucket returns a bucket's key and Arrival, and how many parts it may have.
func (g *Gathered) Bucket(number int) (key *session.Key, first Arrival, parts int) {
	id := container.ID(number)
	return g.buckets.Key(id), g.buckets.Value(id).first, 1 + len(g.continued[id])
}

// File returns one of a bucket's files, counted from 0, and its size. It is nil if it does not exist.
func (g *Gathered) File(number, part int) (_ *GatheredFile, size int64) {
	f := &g.buckets.Value(container.ID(number)).GatheredFile
	if part > 0 {
		f = g.continued[container.ID(number)][part-1]
	}
	if f.header == 0 {
		return nil, 0
	}
	return f, int64(len(g.headers[f.header-1])) + f.size
}

// A GatheredReader reads one file after another. The zero value is ready for Open.
type GatheredReader struct {
	reader fsys.LogReader
	log    *fsys.ScratchLog
	header []byte
	// pieces are those still to be read, the next one last.
	pieces []piece
	link   [linkSize]byte
}

// Open turns to the start of a file.
func (r *GatheredReader) Open(g *Gathered, f *GatheredFile) error {
	r.log, r.header, r.pieces = g.log, g.headers[f.header-1], r.pieces[:0]
	for p, left := f.last, f.size; left > 0; {
		r.pieces = append(r.pieces, p)
		left -= p.size
		if left > 0 {
			if err := r.reader.Read(r.log, r.link[:], p.offset-linkSize); err != nil {
				return err
			}
			p = piece{int64(binary.LittleEndian.Uint64(r.link[:])), int64(binary.LittleEndian.Uint64(r.link[8:]))}
		}
	}
	return nil
}

// Fill reads the next bytes, of which there must be enough.
func (r *GatheredReader) Fill(data []byte) error {
	copied := copy(data, r.header)
	for r.header, data = r.header[copied:], data[copied:]; len(data) > 0; {
		p := &r.pieces[len(r.pieces)-1]
		size := min(int64(len(data)), p.size)
		if err := r.reader.Read(r.log, data[:size], p.offset); err != nil {
			return err
		}
		data, p.offset, p.size = data[size:], p.offset+size, p.size-size
		if p.size == 0 {
			r.pieces = r.pieces[:len(r.pieces)-1]
		}
	}
	return nil
}
