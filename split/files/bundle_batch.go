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

// batchBytes is about how much a batch holds, and the most of a member that is read at once.
const batchBytes = 256 << 10

// A batch is some members in a row, or one that is larger than batchBytes.
type batch struct {
	members []Member
	packed  sync.WaitGroup

	// bytes are the members as they are stored, with their headers at offsets. Of
	// a large member they are only the header.
	bytes   []byte
	offsets []int64
	entries []entry
	names   []byte
	// compressed has the content of a large member, unless that is stored as it is.
	compressed *fsys.ScratchLog
	err        error
}

func (b *batch) isLarge() bool { return b.members[0].Size > batchBytes }

func (w *BundleWriter) batches(g *Gathering) iter.Seq[*batch] {
	const forAHeader = 256
	return func(yield func(*batch) bool) {
		var b *batch
		var size int64
		for m := range g.Members() {
			if b != nil && size+m.Size > batchBytes {
				if !yield(b) {
					return
				}
				b = nil
			}
			if b == nil {
				b, _ = w.spare.Get().(*batch)
				if b == nil {
					b = &batch{}
				}
				b.members, size = b.members[:0], 0
			}
			b.members, size = append(b.members, m), size+m.Size+forAHeader
		}
		if b != nil {
			yield(b)
		}
	}
}

// A packer turns batches into bytes, on one goroutine.
type packer struct {
	*BundleWriter
	reader        backend.GatheredReader
	compressor    compressor
	plain, packed []byte
}

// A compressor takes one member at a time, in pieces.
type compressor interface {
	Append(dst, piece []byte, first, last bool) ([]byte, error)
}

func (p *packer) pack(ctx context.Context, g *Gathering, b *batch) {
	if p.compressor == nil && p.deflate {
		p.compressor = &deflater{}
	} else if p.compressor == nil && p.compression != backend.Plain {
		p.compressor = backend.NewCompressor(p.compression)
	}
	b.bytes, b.offsets, b.entries, b.names, b.compressed, b.err = b.bytes[:0], b.offsets[:0], b.entries[:0], b.names[:0], nil, ctx.Err()
	for i := 0; i < len(b.members) && b.err == nil; i++ {
		m, start := &b.members[i], len(b.names)
		b.names = g.AppendName(b.names, m)
		b.entries, b.offsets = append(b.entries, entry{name: b.names[start:], seconds: m.Seconds}), append(b.offsets, int64(len(b.bytes)))
		if b.isLarge() && p.compressor != nil {
			b.compressed = p.space.NewLog()
		}
		e := &b.entries[i]
		var content []byte
		content, b.err = p.measure(ctx, m, e, b.compressed)
		b.bytes = p.layout.appendHeader(b.bytes, e)
		if !b.isLarge() {
			b.bytes = append(append(b.bytes, content...), make([]byte, p.layout.padding(e.stored))...)
		}
	}
}

// measure fills in an entry's sizes and checksum. It returns the last piece of
// the content as it is stored, and writes all pieces to a log if there is one.
func (p *packer) measure(ctx context.Context, m *Member, e *entry, log *fsys.ScratchLog) (piece []byte, err error) {
	if m.Size > batchBytes && p.compressor == nil && p.kind != Zip {
		e.size, e.stored = m.Size, m.Size
		return nil, nil
	}
	if err := m.Open(&p.reader); err != nil {
		return nil, err
	}
	for left, first := m.Size, true; first || left > 0; first = false {
		p.plain = sized(p.plain, min(left, batchBytes))
		piece, left, err = p.plain, left-int64(len(p.plain)), p.reader.Fill(p.plain)
		if err == nil && p.compressor != nil {
			p.packed, err = p.compressor.Append(p.packed[:0], p.plain, first, left == 0)
			piece = p.packed
		}
		if err == nil && log != nil {
			_, err = log.Write(piece)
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
		e.size, e.stored = e.size+int64(len(extracted)), e.stored+int64(len(piece))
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
