package report

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"hash"
	"io"
	"runtime"
	"sync"
	"sync/atomic"

	"github.com/capsplit/capsplit/internal/fsys"
)

// A digest hashes a stream as it passes. It is safe for concurrent use, since a
// read that a cancelled run abandoned may still write to it.
type digest struct {
	name string
	mu   sync.Mutex
	sum  hash.Hash
	size int64
}

func newDigest(name string) *digest { return &digest{name: name, sum: sha256.New()} }

// Write never fails.
func (d *digest) Write(data []byte) (int, error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.size += int64(len(data))
	return d.sum.Write(data)
}

func (d *digest) entry(stream bool) ReceiptEntry {
	d.mu.Lock()
	defer d.mu.Unlock()
	return ReceiptEntry{Path: d.name, Size: d.size, SHA256: hex.EncodeToString(d.sum.Sum(nil)), Stream: stream}
}

// hashBufferSize is small enough to stay in a core's cache between the read and the hash.
const hashBufferSize = 256 << 10

func (d *digest) readFrom(ctx context.Context, from io.Reader, buffer []byte) error {
	for ctx.Err() == nil {
		n, err := from.Read(buffer)
		_, _ = d.Write(buffer[:n])
		if err == io.EOF {
			return nil
		}
		if err != nil {
			return fsys.Explain("hash", d.name, err)
		}
	}
	return ctx.Err()
}

func hashFile(ctx context.Context, path string, buffer []byte) (ReceiptEntry, error) {
	file, err := fsys.OpenRegular(path)
	if err != nil {
		return ReceiptEntry{}, fsys.Explain("hash", path, err)
	}
	defer file.Close()
	d := newDigest(path)
	err = d.readFrom(ctx, file, buffer)
	return d.entry(false), err
}

// filesPerBatch bounds the files whose paths and hashes are held at once.
const filesPerBatch = 1 << 16

// inParallel calls work for 0 to count-1 on all cores, each with a buffer of its own.
func inParallel(count int, work func(i int, buffer []byte)) {
	const maxWorkers = 32
	var next atomic.Int64
	var workers sync.WaitGroup
	for range min(count, runtime.GOMAXPROCS(0), maxWorkers, max(1, fsys.DescriptorLimit()/8)) {
		workers.Go(func() {
			buffer := make([]byte, hashBufferSize)
			for i := int(next.Add(1)) - 1; i < count; i = int(next.Add(1)) - 1 {
				work(i, buffer)
			}
		})
	}
	workers.Wait()
}
