package files

import (
	"bytes"
	"context"
	"hash/crc32"
	"iter"
	"slices"
	"sync"

	"github.com/klauspost/compress/flate"

	"github.com/capsplit/capsplit/internal/fsys"
	"github.com/capsplit/capsplit/split/files/internal/backend"
)

// chunkBytes is about how much a chunk holds, and the most of a member that is read at once.
const chunkBytes = 256 << 10

// A memberChunk is consecutive members that one packer takes, or a single member that is
// larger than chunkBytes.
type memberChunk struct {
	members []bundleMember
	packed  sync.WaitGroup

	// bytes are the members as they are stored, with their headers at offsets. Of
	// a large member they are only the header.
	bytes   []byte
	offsets []int64
	entries []entry
	names   []byte
	// compressed has the content of a large member, unless that is stored as it is.
	compressed *fsys.Spool
	err        error
}

func (c *memberChunk) isLarge() bool { return c.members[0].size > chunkBytes }

// chunks divides a set's members into chunks.
func (w *BundleWriter) chunks(set *SpooledSet) iter.Seq[*memberChunk] {
	const headerAllowance = 256
	return func(yield func(*memberChunk) bool) {
		var chunk *memberChunk
		var size int64
		for m := range set.members() {
			if chunk != nil && size+m.size > chunkBytes {
				if !yield(chunk) {
					return
				}
				chunk = nil
			}
			if chunk == nil {
				chunk, _ = w.freeChunks.Get().(*memberChunk)
				if chunk == nil {
					chunk = &memberChunk{}
				}
				chunk.members = chunk.members[:0]
				size = 0
			}
			chunk.members = append(chunk.members, m)
			size += m.size + headerAllowance
		}
		if chunk != nil {
			yield(chunk)
		}
	}
}

// A packer turns chunks into bytes, on one goroutine.
type packer struct {
	*BundleWriter
	reader        backend.SpooledReader
	compressor    compressor
	plain, packed []byte
}

// A compressor takes one member at a time, in pieces.
type compressor interface {
	Append(dst, piece []byte, first, last bool) ([]byte, error)
}

func (p *packer) pack(ctx context.Context, set *SpooledSet, chunk *memberChunk) {
	if p.compressor == nil && p.deflate {
		p.compressor = &deflater{}
	} else if p.compressor == nil && p.compression != Plain {
		p.compressor = backend.NewCompressor(p.compression)
	}
	chunk.bytes = chunk.bytes[:0]
	chunk.offsets = chunk.offsets[:0]
	chunk.entries = chunk.entries[:0]
	chunk.names = chunk.names[:0]
	chunk.compressed = nil
	chunk.err = ctx.Err()
	for i := 0; i < len(chunk.members) && chunk.err == nil; i++ {
		m := &chunk.members[i]
		start := len(chunk.names)
		chunk.names = set.appendName(chunk.names, m)
		chunk.entries = append(chunk.entries, entry{name: chunk.names[start:], seconds: m.seconds})
		chunk.offsets = append(chunk.offsets, int64(len(chunk.bytes)))
		if chunk.isLarge() && p.compressor != nil {
			chunk.compressed = p.space.NewSpool()
		}
		e := &chunk.entries[i]
		var content []byte
		content, chunk.err = p.readMember(ctx, m, e, chunk.compressed)
		chunk.bytes = p.layout.appendHeader(chunk.bytes, e)
		if !chunk.isLarge() {
			chunk.bytes = append(append(chunk.bytes, content...), make([]byte, p.layout.padding(e.stored))...)
		}
	}
}

// readMember reads and compresses a member, and fills in its entry's sizes and checksum. It
// returns the last piece of the content as it is stored, which is all of a small member. It
// also writes all pieces to the spool, if there is one.
func (p *packer) readMember(ctx context.Context, m *bundleMember, e *entry, spool *fsys.Spool) (piece []byte, err error) {
	if m.size > chunkBytes && p.compressor == nil && p.kind != Zip {
		e.size, e.stored = m.size, m.size
		return nil, nil
	}
	if err := m.open(&p.reader); err != nil {
		return nil, err
	}
	for left, first := m.size, true; first || left > 0; first = false {
		p.plain = sized(p.plain, min(left, chunkBytes))
		piece = p.plain
		left -= int64(len(p.plain))
		err = p.reader.Fill(p.plain)
		if err == nil && p.compressor != nil {
			p.packed, err = p.compressor.Append(p.packed[:0], p.plain, first, left == 0)
			piece = p.packed
		}
		if err == nil && spool != nil {
			_, err = spool.Write(piece)
		}
		if err == nil && left > 0 {
			err = ctx.Err()
		}
		if err != nil {
			return nil, err
		}
		extracted := piece
		if p.deflate {
			extracted = p.plain
		}
		e.size += int64(len(extracted))
		e.stored += int64(len(piece))
		if p.kind == Zip {
			e.crc = crc32.Update(e.crc, crc32.IEEETable, extracted)
		}
	}
	return piece, nil
}

func sized(buffer []byte, size int64) []byte { return slices.Grow(buffer[:0], int(size))[:size] }

// deflater is zip's own compression.
type deflater struct {
	writer *flate.Writer
	out    bytes.Buffer
}

func (d *deflater) Append(dst, piece []byte, first, last bool) (_ []byte, err error) {
	if d.writer == nil {
		if d.writer, err = flate.NewWriter(&d.out, flate.BestSpeed); err != nil {
			return nil, err
		}
	}
	d.out.Reset()
	if first {
		d.writer.Reset(&d.out)
	}
	_, err = d.writer.Write(piece)
	if err == nil && last {
		err = d.writer.Close()
	}
	return append(dst, d.out.Bytes()...), err
}
