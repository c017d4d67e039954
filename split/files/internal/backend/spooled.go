package backend

import (
	"encoding/binary"
	"hash/crc32"
	"slices"

	"github.com/capsplit/capsplit/internal/container"
	"github.com/capsplit/capsplit/internal/fsys"
	"github.com/capsplit/capsplit/pcapio"
	"github.com/capsplit/capsplit/split/files/internal/pool"
	"github.com/capsplit/capsplit/split/session"
)

// Spooled stores all files, uncompressed, as pieces of one spool. Only a file's last piece
// is remembered. Every piece but the first follows a link to the one before:
//
//	offset (8) | size (8) | piece
type Spooled struct {
	spool       *fsys.Spool
	editable    bool
	checksummed bool
	// buckets are in order of first packet.
	buckets container.Table[session.Key, spooledBucket]
	// continued has the files from part 2 on.
	continued map[container.ID][]*SpooledFile
	headers   [][]byte
	files     uint64
}

const linkSize = 16

type spooledBucket struct {
	SpooledFile
	first FirstPacket
}

// A FirstPacket says when a bucket began.
type FirstPacket struct {
	// Order sorts the buckets of all stores by their first packets.
	Order   uint64
	Seconds int64
}

// A SpooledFile is where a file's bytes are.
type SpooledFile struct {
	last piece
	size int64 // without the header
	// header is its index in headers, plus 1. It is 0 if the file does not exist.
	header uint32
	crc    uint32
}

// CRC returns the CRC-32 of the whole file, or 0 if that is not known.
func (f *SpooledFile) CRC() uint32 { return f.crc }

type piece struct{ offset, size int64 }

// InSpool returns a store that writes to a spool. It is editable only if the files would be
// so in a directory, so that they get the same bytes. If it is checksummed, it takes each
// file's CRC while the bytes are in the cache, which saves reading a large file twice.
func InSpool(spool *fsys.Spool, o Options, checksummed bool) *Spooled {
	return &Spooled{spool: spool, editable: o.Compression == Plain, checksummed: checksummed}
}

// Register adds a bucket unless it is known, and returns a Handle for its files. For a new
// bucket it also returns the FirstPacket, which the caller fills in.
func (s *Spooled) Register(key *session.Key, hash uint32) (handle uint32, first *FirstPacket) {
	id, added := s.buckets.Insert(key, hash)
	if added {
		first = &s.buckets.Value(id).first
	}
	return uint32(id) + 1, first
}

func (s *Spooled) find(file *pool.File) *SpooledFile {
	if file.Handle == 0 {
		file.Handle, _ = s.Register(file.Key, file.Key.Hash())
	}
	id := container.ID(file.Handle - 1)
	if file.Part == 0 {
		return &s.buckets.Value(id).SpooledFile
	}
	if s.continued == nil {
		s.continued = map[container.ID][]*SpooledFile{}
	}
	for len(s.continued[id]) < int(file.Part) {
		s.continued[id] = append(s.continued[id], &SpooledFile{})
	}
	return s.continued[id][file.Part-1]
}

func (s *Spooled) intern(header []byte) uint32 {
	for i, known := range slices.Backward(s.headers) {
		if slices.Equal(known, header) {
			return uint32(i) + 1
		}
	}
	s.headers = append(s.headers, slices.Clone(header))
	return uint32(len(s.headers))
}

// Append implements Store.
func (s *Spooled) Append(file *pool.File, data []byte, header int) error {
	f := s.find(file)
	if f.header == 0 {
		f.header = s.intern(data[:header])
		s.files++
		if s.checksummed {
			f.crc = crc32.ChecksumIEEE(data)
		}
	} else if f.crc != 0 {
		f.crc = crc32.Update(f.crc, crc32.IEEETable, data[header:])
	}
	data = data[header:]
	if len(data) == 0 {
		return nil
	}
	if f.size == 0 {
		f.last.offset = s.spool.Size()
	} else if f.last.offset+f.last.size != s.spool.Size() {
		link := binary.LittleEndian.AppendUint64(make([]byte, 0, linkSize), uint64(f.last.offset))
		if _, err := s.spool.Write(binary.LittleEndian.AppendUint64(link, uint64(f.last.size))); err != nil {
			return err
		}
		f.last = piece{offset: s.spool.Size()}
	}
	f.size += int64(len(data))
	f.last.size += int64(len(data))
	_, err := s.spool.Write(data)
	if fsys.BadMemory(err) {
		return pcapio.ErrShrunk
	}
	return err
}

// Forget implements Store.
func (*Spooled) Forget(*pool.File) error { return nil }

// Head implements Store, for a size that is the header's.
func (s *Spooled) Head(file *pool.File, _ int) ([]byte, error) {
	if f := s.find(file); f.header != 0 {
		return s.headers[f.header-1], nil
	}
	return nil, nil
}

// Editable implements Store.
func (s *Spooled) Editable() bool { return s.editable }

// ReplaceHeader implements Store.
func (s *Spooled) ReplaceHeader(file *pool.File, header []byte) error {
	if f := s.find(file); f.header != 0 {
		f.header, f.crc = s.intern(header), 0
	}
	return nil
}

// Begun implements Store.
func (s *Spooled) Begun(file *pool.File) (bool, error) { return s.find(file).header != 0, nil }

// Files implements Store.
func (s *Spooled) Files() uint64 { return s.files }

// Close implements Store. The files can still be read.
func (*Spooled) Close() error { return nil }

// The methods below are for after the run, and may be called from any goroutine.

// Buckets returns how many buckets there are. They are numbered from 0 in order of FirstPacket.
func (s *Spooled) Buckets() int { return s.buckets.Len() }

// Bucket returns a bucket's key and FirstPacket, and how many parts it may have.
func (s *Spooled) Bucket(number int) (key *session.Key, first FirstPacket, parts int) {
	id := container.ID(number)
	return s.buckets.Key(id), s.buckets.Value(id).first, 1 + len(s.continued[id])
}

// File returns one of a bucket's files, counted from 0, and its size. It is nil if it does not exist.
func (s *Spooled) File(number, part int) (_ *SpooledFile, size int64) {
	f := &s.buckets.Value(container.ID(number)).SpooledFile
	if part > 0 {
		f = s.continued[container.ID(number)][part-1]
	}
	if f.header == 0 {
		return nil, 0
	}
	return f, int64(len(s.headers[f.header-1])) + f.size
}

// A SpooledReader reads one file after another. The zero value is ready for Open.
type SpooledReader struct {
	reader fsys.SpoolReader
	spool  *fsys.Spool
	header []byte
	// pieces are those still to be read, the next one last.
	pieces []piece
	link   [linkSize]byte
}

// Open turns to the start of a file.
func (r *SpooledReader) Open(s *Spooled, f *SpooledFile) error {
	r.spool = s.spool
	r.header = s.headers[f.header-1]
	r.pieces = r.pieces[:0]
	for p, left := f.last, f.size; left > 0; {
		r.pieces = append(r.pieces, p)
		left -= p.size
		if left > 0 {
			if err := r.reader.Read(r.spool, r.link[:], p.offset-linkSize); err != nil {
				return err
			}
			p = piece{int64(binary.LittleEndian.Uint64(r.link[:])), int64(binary.LittleEndian.Uint64(r.link[8:]))}
		}
	}
	return nil
}

// Fill reads the next bytes, of which there must be enough.
func (r *SpooledReader) Fill(data []byte) error {
	copied := copy(data, r.header)
	r.header = r.header[copied:]
	data = data[copied:]
	for len(data) > 0 {
		p := &r.pieces[len(r.pieces)-1]
		size := min(int64(len(data)), p.size)
		if err := r.reader.Read(r.spool, data[:size], p.offset); err != nil {
			return err
		}
		data = data[size:]
		p.offset += size
		p.size -= size
		if p.size == 0 {
			r.pieces = r.pieces[:len(r.pieces)-1]
		}
	}
	return nil
}
