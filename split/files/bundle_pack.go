package files

import (
	"bytes"
	"cmp"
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
// larger than chunkBytes. Unless that is compressed, chunks without members follow with its content.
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
		var reader backend.SpooledReader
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
				chunk, size = w.newChunk(), 0
			}
			chunk.members = append(chunk.members, m)
			size += m.size + headerAllowance
			if chunk.isLarge() && !w.compresses() {
				if !yield(chunk) || !w.yieldContent(&reader, m, yield) {
					return
				}
				chunk = nil
			}
		}
		if chunk != nil {
			yield(chunk)
		}
	}
}

// yieldContent reads a large member into chunks, while those before are being written.
func (w *BundleWriter) yieldContent(reader *backend.SpooledReader, m bundleMember, yield func(*memberChunk) bool) (more bool) {
	err := m.open(reader)
	for left := m.size; left > 0; left -= chunkBytes {
		chunk := w.newChunk()
		chunk.bytes = sized(chunk.bytes, min(left, chunkBytes))
		if err == nil {
			err = reader.Fill(chunk.bytes)
		}
		if left <= chunkBytes {
			chunk.bytes = append(chunk.bytes, make([]byte, w.layout.padding(m.size))...)
		}
		chunk.err = err
		if !yield(chunk) || err != nil {
			return false
		}
	}
	return true
}

func (w *BundleWriter) newChunk() *memberChunk {
	c, _ := w.freeChunks.Get().(*memberChunk)
	if c == nil {
		return &memberChunk{}
	}
	c.members, c.bytes, c.offsets, c.entries, c.names = c.members[:0], c.bytes[:0], c.offsets[:0], c.entries[:0], c.names[:0]
	c.compressed, c.err = nil, nil
	return c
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
	chunk.err = cmp.Or(chunk.err, ctx.Err())
	for i := 0; i < len(chunk.members) && chunk.err == nil; i++ {
		m := &chunk.members[i]
		start := len(chunk.names)
		chunk.names = set.appendName(chunk.names, m)
		chunk.entries = append(chunk.entries, entry{name: chunk.names[start:], seconds: m.seconds})
		chunk.offsets = append(chunk.offsets, int64(len(chunk.bytes)))
		if e := &chunk.entries[i]; p.compressor == nil && (p.kind != Zip || m.file.CRC() != 0) {
			chunk.err = p.addAsItIs(chunk, m, e)
		} else {
			chunk.err = p.addAfterReading(ctx, chunk, m, e)
		}
	}
}

// addAsItIs adds a member whose header is known without a look at its content.
func (p *packer) addAsItIs(chunk *memberChunk, m *bundleMember, e *entry) error {
	e.size, e.stored, e.crc = m.size, m.size, m.file.CRC()
	chunk.bytes = p.layout.appendHeader(chunk.bytes, e)
	if chunk.isLarge() {
		return nil
	}
	if err := m.open(&p.reader); err != nil {
		return err
	}
	start, end := len(chunk.bytes), len(chunk.bytes)+int(m.size)
	chunk.bytes = slices.Grow(chunk.bytes, int(m.size))[:end]
	chunk.bytes = append(chunk.bytes, make([]byte, p.layout.padding(m.size))...)
	return p.reader.Fill(chunk.bytes[start:end])
}

// addAfterReading adds a member that must be compressed or checksummed.
func (p *packer) addAfterReading(ctx context.Context, chunk *memberChunk, m *bundleMember, e *entry) error {
	if chunk.isLarge() && p.compressor != nil {
		chunk.compressed = p.space.NewSpool()
	}
	content, err := p.readMember(ctx, m, e, chunk.compressed)
	chunk.bytes = p.layout.appendHeader(chunk.bytes, e)
	if !chunk.isLarge() {
		chunk.bytes = append(append(chunk.bytes, content...), make([]byte, p.layout.padding(e.stored))...)
	}
	return err
}

// readMember reads and compresses a member, and fills in its entry's sizes and checksum. It
// returns the last piece of the content as it is stored, which is all of a small member. It
// also writes all pieces to the spool, if there is one.
func (p *packer) readMember(ctx context.Context, m *bundleMember, e *entry, spool *fsys.Spool) (piece []byte, err error) {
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
