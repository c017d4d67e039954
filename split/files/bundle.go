package files

import (
	"cmp"
	"context"
	"io"
	"runtime"
	"sync"

	"github.com/capsplit/capsplit/internal/fsys"
)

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

// A layout is what one BundleKind puts around the members.
//
// Zip and tar are written here and not by a library, because a bundle may have millions of
// tiny members. The zip writers keep each member's header in memory until the end, which is
// more than a run may spend on a session. Formatting a header with archive/tar costs more
// than all the rest of a small member's split.
type layout interface {
	// appendHeader may be called from any goroutine.
	appendHeader(dst []byte, e *entry) []byte
	// padding returns how many zeros follow a member's content.
	padding(stored int64) int
	// record is told of the members in order, with the offsets of their headers.
	record(e *entry, offset int64) error
	// finish writes what follows the last member, which ends at an offset.
	finish(out io.Writer, offset int64) error
}

// A BundleWriter writes the files of a split end to end: as a zip file, as a tar file, or each
// after its length. Members are read back, named, checksummed and compressed in chunks on
// all cores, and written in order. No byte depends on the number of threads. After an
// error, the bundle is of no use.
type BundleWriter struct {
	out    output
	kind   BundleKind
	layout layout
	space  *fsys.ScratchSpace
	// compression is that of the members' own content, and deflate is zip's.
	compression Compression
	deflate     bool

	packers    []*packer
	freeChunks sync.Pool
	members    uint64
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
	w := &BundleWriter{out: output{to: out}, kind: kind, space: space, compression: own, deflate: own != c}
	switch kind {
	case Zip:
		w.layout = &zipLayout{deflated: w.deflate, directory: space.NewSpool()}
	case Tar:
		w.layout = tarLayout{}
	case Frames:
		w.layout = frameLayout{}
	}
	return w
}

func (w *BundleWriter) compresses() bool { return w.deflate || w.compression != Plain }

// needsPlainCRC reports whether the headers have the checksums of the files as they are spooled.
func (w *BundleWriter) needsPlainCRC() bool { return w.kind == Zip && !w.compresses() }

// Members returns how many members have been added.
func (w *BundleWriter) Members() uint64 { return w.members }

// Add writes the files of a set that has been closed.
func (w *BundleWriter) Add(ctx context.Context, set *SpooledSet, threads int) error {
	if threads <= 0 {
		threads = runtime.GOMAXPROCS(0)
	}
	threads = min(threads, maxPackers)
	for len(w.packers) < threads {
		w.packers = append(w.packers, &packer{BundleWriter: w})
	}
	if threads > 1 {
		return w.addInParallel(ctx, set, threads)
	}
	for chunk := range w.chunks(set) {
		w.packers[0].pack(ctx, set, chunk)
		if err := w.commit(ctx, chunk); err != nil {
			return err
		}
	}
	return nil
}

// maxPackers keeps the packers' buffers within the memory that the closed writers have freed.
const maxPackers = DefaultMemory / (4 << 20)

func (w *BundleWriter) addInParallel(ctx context.Context, set *SpooledSet, threads int) (err error) {
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	ordered := make(chan *memberChunk, threads+1)
	unpacked := make(chan *memberChunk)
	var workers sync.WaitGroup
	defer workers.Wait()
	workers.Go(func() {
		defer close(ordered)
		defer close(unpacked)
		for chunk := range w.chunks(set) {
			chunk.packed.Add(1)
			ordered <- chunk
			unpacked <- chunk
			if ctx.Err() != nil {
				return
			}
		}
	})
	for _, p := range w.packers[:threads] {
		workers.Go(func() {
			for chunk := range unpacked {
				p.pack(ctx, set, chunk)
				chunk.packed.Done()
			}
		})
	}
	for chunk := range ordered {
		chunk.packed.Wait()
		if err == nil {
			err = w.commit(ctx, chunk)
			if err != nil {
				stop()
			}
		}
	}
	return cmp.Or(err, ctx.Err())
}

// commit writes a chunk that has been packed.
func (w *BundleWriter) commit(ctx context.Context, chunk *memberChunk) error {
	defer w.freeChunks.Put(chunk)
	if chunk.err != nil {
		return chunk.err
	}
	for i := range chunk.entries {
		if err := w.layout.record(&chunk.entries[i], w.out.offset+chunk.offsets[i]); err != nil {
			return err
		}
	}
	w.members += uint64(len(chunk.entries))
	if _, err := w.out.Write(chunk.bytes); err != nil || chunk.compressed == nil {
		return err
	}
	return w.copyCompressed(ctx, chunk)
}

// copyCompressed writes the content of a large member that has been compressed.
func (w *BundleWriter) copyCompressed(ctx context.Context, chunk *memberChunk) error {
	defer chunk.compressed.Close()
	stored := chunk.entries[0].stored
	for offset := int64(0); offset < stored; offset += chunkBytes {
		err := ctx.Err()
		chunk.bytes = sized(chunk.bytes, min(stored-offset, chunkBytes))
		if err == nil {
			_, err = chunk.compressed.ReadAt(chunk.bytes, offset)
		}
		if err == nil {
			_, err = w.out.Write(chunk.bytes)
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

// frameLayout puts only its length before each member.
type frameLayout struct{}

func (frameLayout) appendHeader(dst []byte, e *entry) []byte {
	return le.AppendUint64(dst, uint64(e.stored))
}

func (frameLayout) padding(int64) int             { return 0 }
func (frameLayout) record(*entry, int64) error    { return nil }
func (frameLayout) finish(io.Writer, int64) error { return nil }
