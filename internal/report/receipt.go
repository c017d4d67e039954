package report

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"hash"
	"io"
	"runtime"
	"sync"
	"sync/atomic"
	"time"

	"github.com/capsplit/capsplit/internal/fsys"
)

// This file records the size and SHA-256 of all that a run read and wrote,
// and checks files against such a record.
//
// A receipt is one JSON object: the fields of Head, then "inputs" and "outputs",
// which are lists of Entry. Neither writing nor checking holds a whole list of
// outputs in memory. Frozen: the names of the fields.

// ReceiptHead is what a receipt says about the run itself.
type ReceiptHead struct {
	Version  string    `json:"version"`
	Command  []string  `json:"command"`
	Started  time.Time `json:"started"`
	Finished time.Time `json:"finished"`
	// Path is the receipt's own, which lets files be found after they have moved with it.
	Path    string          `json:"receipt"`
	Summary json.RawMessage `json:"summary"`
}

// An ReceiptEntry is one input or output.
type ReceiptEntry struct {
	Path string `json:"path"`
	// RawPath is set if the path is not UTF-8, which JSON cannot hold as text.
	RawPath []byte `json:"path_base64,omitempty"`
	Size    int64  `json:"size"`
	SHA256  string `json:"sha256"`
	// Stream says that the bytes were in no file that could be read again.
	Stream bool `json:"stream,omitempty"`
}

// A Digest hashes a stream as it passes. It may be used from any goroutine, since
// a read that was left behind may still add to it.
type Digest struct {
	name string
	mu   sync.Mutex
	sum  hash.Hash
	size int64
}

func newDigest(name string) *Digest { return &Digest{name: name, sum: sha256.New()} }

// Write never fails.
func (d *Digest) Write(data []byte) (int, error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.size += int64(len(data))
	return d.sum.Write(data)
}

func (d *Digest) entry(stream bool) ReceiptEntry {
	d.mu.Lock()
	defer d.mu.Unlock()
	return ReceiptEntry{Path: d.name, Size: d.size, SHA256: hex.EncodeToString(d.sum.Sum(nil)), Stream: stream}
}

// bufferSize stays in a core's own cache between the read and the hash.
const bufferSize = 256 << 10

func (d *Digest) readFrom(ctx context.Context, from io.Reader, buffer []byte) error {
	for ctx.Err() == nil {
		n, err := from.Read(buffer)
		_, _ = d.Write(buffer[:n])
		if err == io.EOF {
			return nil
		} else if err != nil {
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

// batchSize is how many files are hashed between two looks at their results.
const batchSize = 1 << 16

// spread calls work for 0 to count-1 on all cores, each with a buffer of its own.
func spread(count int, work func(i int, buffer []byte)) {
	const maxWorkers = 32
	var next atomic.Int64
	var workers sync.WaitGroup
	for range min(count, runtime.GOMAXPROCS(0), maxWorkers, max(1, fsys.DescriptorLimit()/8)) {
		workers.Go(func() {
			buffer := make([]byte, bufferSize)
			for i := int(next.Add(1)) - 1; i < count; i = int(next.Add(1)) - 1 {
				work(i, buffer)
			}
		})
	}
	workers.Wait()
}
