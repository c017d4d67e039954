package files

import (
	"cmp"
	"context"
	"io"
	"runtime"
	"sync"

	"github.com/capsplit/capsplit/internal/fsys"
	"github.com/capsplit/capsplit/split/files/internal/backend"
)

// This file writes the files of a split end to end: as a zip file, as a tar
// file, or each after its length.
//
// Members are read back, named, checksummed and compressed in batches on all
// cores, and written in order. No byte depends on the number of threads. The
// formats are written here because archive/zip keeps every member in memory, and
// both it and archive/tar take one member at a time.

// BundleKind is a format of bundle.
type BundleKind uint8

// The kinds.
const (
	Zip BundleKind = iota
	Tar
	Frames // each member after its length, as a little-endian uint64
)

// An entry describes a member as it is stored.
type entry struct {
	name         []byte
	seconds      int64
	size, stored int64
	crc          uint32
}

// A layout is what one Kind puts around the members.
type layout interface {
	// appendHeader may be called from any goroutine.
	appendHeader(dst []byte, e *entry) []byte
	// padding returns how many zeros follow a member's content.
	padding(stored int64) int
	// note is told of the members in order, with the offsets of their headers.
	note(e *entry, offset int64) error
	// finish writes what follows the last member, which ends at an offset.
	finish(out io.Writer, offset int64) error
}

// A BundleWriter writes one bundle. After an error, the bundle is of no use.
type BundleWriter struct {
	out    output
	kind   BundleKind
	layout layout
	space  *fsys.ScratchSpace
	// compression is that of the members' own content, and deflate is zip's.
	compression backend.Compression
	deflate     bool

	packers []*packer
	spare   sync.Pool
	members uint64
}

// MemberCompression returns how the members of a bundle are compressed in
// themselves, which shows in their names. A zip file takes gzip to mean deflate.
func MemberCompression(kind BundleKind, c Compression) Compression {
	if kind == Zip && c == Gzip {
		return Plain
	}
	return c
}

// NewBundleWriter returns a writer that keeps what it must in some scratch space.
func NewBundleWriter(out io.Writer, kind BundleKind, c Compression, space *fsys.ScratchSpace) *BundleWriter {
	own := MemberCompression(kind, c)
	w := &BundleWriter{out: output{to: out}, kind: kind, space: space, compression: backend.Compression(own), deflate: own != c}
	w.layout = [...]layout{Zip: &zipLayout{deflated: w.deflate, directory: space.NewLog()}, Tar: tarLayout{}, Frames: frameLayout{}}[kind]
	return w
}

// Members returns how many members have been added.
func (w *BundleWriter) Members() uint64 { return w.members }

// Add writes the files of a gathering that has been closed.
func (w *BundleWriter) Add(ctx context.Context, g *Gathering, threads int) error {
	if threads <= 0 {
		threads = runtime.GOMAXPROCS(0)
	}
	threads = min(threads, maxPackers)
	for len(w.packers) < threads {
		w.packers = append(w.packers, &packer{BundleWriter: w})
	}
	if threads > 1 {
		return w.addInParallel(ctx, g, threads)
	}
	for b := range w.batches(g) {
		w.packers[0].pack(ctx, g, b)
		if err := w.commit(ctx, b); err != nil {
			return err
		}
	}
	return nil
}

// maxPackers keeps their buffers within the memory that the lanes have given back.
const maxPackers = DefaultMemory / (4 << 20)

func (w *BundleWriter) addInParallel(ctx context.Context, g *Gathering, threads int) (err error) {
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	ordered, unpacked := make(chan *batch, threads+1), make(chan *batch)
	var workers sync.WaitGroup
	defer workers.Wait()
	workers.Go(func() {
		defer close(ordered)
		defer close(unpacked)
		for b := range w.batches(g) {
			b.packed.Add(1)
			ordered <- b
			unpacked <- b
			if ctx.Err() != nil {
				return
			}
		}
	})
	for _, p := range w.packers[:threads] {
		workers.Go(func() {
			for b := range unpacked {
				p.pack(ctx, g, b)
				b.packed.Done()
			}
		})
	}
	for b := range ordered {
		b.packed.Wait()
		if err == nil {
			if err = w.commit(ctx, b); err != nil {
				stop()
			}
		}
	}
	return cmp.Or(err, ctx.Err())
}

// commit writes a batch that has been packed.
func (w *BundleWriter) commit(ctx context.Context, b *batch) error {
	defer w.spare.Put(b)
	if b.err != nil {
		return b.err
	}
	for i := range b.entries {
		if err := w.layout.note(&b.entries[i], w.out.offset+b.offsets[i]); err != nil {
			return err
		}
	}
	w.members += uint64(len(b.entries))
	if _, err := w.out.Write(b.bytes); err != nil || !b.isLarge() {
		return err
	}
	return w.copyLarge(ctx, b)
}

// copyLarge writes the content of a member that no buffer holds.
func (w *BundleWriter) copyLarge(ctx context.Context, b *batch) error {
	stored := b.entries[0].stored
	var reader backend.GatheredReader
	if b.compressed != nil {
		defer b.compressed.Free()
	} else if err := b.members[0].Open(&reader); err != nil {
		return err
	}
	for offset := int64(0); offset < stored; offset += batchBytes {
		err := ctx.Err()
		b.bytes = sized(b.bytes, min(stored-offset, batchBytes))
		if err == nil && b.compressed != nil {
			_, err = b.compressed.ReadAt(b.bytes, offset)
		} else if err == nil {
			err = reader.Fill(b.bytes)
		}
		if err == nil {
			_, err = w.out.Write(b.bytes)
		}
		if err != nil {
			return err
		}
	}
	_, err := w.out.Write(make([]byte, w.layout.padding(stored)))
	return err
}

// Flush passes on all members that have been added.
func (w *BundleWriter) Flush() error { return w.out.flush() }

// Finish ends the bundle.
func (w *BundleWriter) Finish() error {
	if err := w.layout.finish(&w.out, w.out.offset); err != nil {
		return err
	}
	return w.Flush()
}

// output gathers small writes, and counts all.
type output struct {
	to      io.Writer
	pending []byte
	offset  int64
}

const minWrite = 128 << 10

func (o *output) Write(data []byte) (int, error) {
	o.offset += int64(len(data))
	if len(o.pending)+len(data) < minWrite {
		o.pending = append(o.pending, data...)
		return len(data), nil
	}
	pieces := [][]byte{o.pending, data}
	if len(o.pending) == 0 {
		pieces = pieces[1:]
	}
	o.pending = o.pending[:0]
	return len(data), fsys.WriteVector(o.to, pieces)
}

func (o *output) flush() (err error) {
	if len(o.pending) > 0 {
		_, err = o.to.Write(o.pending)
		o.pending = o.pending[:0]
	}
	return err
}
