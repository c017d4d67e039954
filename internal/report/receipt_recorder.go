package report

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"io"
	"io/fs"
	"os"
	"slices"
	"strings"
	"sync"
	"unicode/utf8"

	"github.com/capsplit/capsplit/internal/fsys"
)

// A ReceiptRecorder collects a run's inputs and outputs, and writes its receipt.
// They may be added from any goroutine.
type ReceiptRecorder struct {
	// RedactInput and RedactOutput, if set, give the path that the receipt shows for a file.
	RedactInput, RedactOutput func(path string) string

	ctx    context.Context
	cancel context.CancelFunc

	mu      sync.Mutex
	inputs  []*recordedInput
	hashing sync.WaitGroup
	started int // how many of the inputs are being hashed
	streams []*digest

	// paths has the outputs' paths, each ended by a zero byte. It is nil until the first.
	paths    *fsys.Spool
	pathsErr error
}

// A recordedInput is a file, with a path and an info, or a stream, with a digest.
type recordedInput struct {
	path   string
	info   fs.FileInfo
	digest *digest

	entry ReceiptEntry
	err   error
}

// NewReceiptRecorder returns a recorder, which must be closed.
func NewReceiptRecorder() *ReceiptRecorder {
	ctx, cancel := context.WithCancel(context.Background())
	return &ReceiptRecorder{ctx: ctx, cancel: cancel}
}

func (r *ReceiptRecorder) add(in *recordedInput) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.inputs = append(r.inputs, in)
}

// InputFile adds a path, if it is that of a regular file.
func (r *ReceiptRecorder) InputFile(path string) {
	if info, err := os.Stat(path); err == nil && info.Mode().IsRegular() {
		r.add(&recordedInput{path: path, info: info})
	}
}

// InputStream adds an input, and returns where its bytes are to be copied.
func (r *ReceiptRecorder) InputStream(name string) io.Writer {
	d := newDigest(name)
	r.add(&recordedInput{digest: d})
	return d
}

// HashInputs starts on the inputs that were added, while the run reads them too.
func (r *ReceiptRecorder) HashInputs() {
	r.mu.Lock()
	defer r.mu.Unlock()
	fresh := r.inputs[r.started:]
	r.started = len(r.inputs)
	r.hashing.Go(func() {
		inParallel(len(fresh), func(i int, buffer []byte) {
			if in := fresh[i]; in.digest == nil && r.ctx.Err() == nil {
				in.entry, in.err = hashFile(r.ctx, in.path, buffer)
			}
		})
	})
}

// Changed waits for the inputs' hashes, and lists the files that are no longer as they were found.
func (r *ReceiptRecorder) Changed() (paths []string) {
	r.HashInputs()
	r.hashing.Wait()
	for _, in := range r.inputs {
		if in.info != nil && in.hasChanged() {
			paths = append(paths, in.path)
		}
	}
	return paths
}

func (in *recordedInput) hasChanged() bool {
	now, err := os.Stat(in.path)
	if err != nil || !fsys.SameFile(now, in.info) {
		return true
	}
	return now.Size() != in.info.Size() || !now.ModTime().Equal(in.info.ModTime())
}

// OutputStream adds an output, and returns where its bytes are to be copied.
func (r *ReceiptRecorder) OutputStream(name string) io.Writer {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.streams = append(r.streams, newDigest(name))
	return r.streams[len(r.streams)-1]
}

// OutputFile adds a file, which is hashed once the run is over.
func (r *ReceiptRecorder) OutputFile(path string) {
	const memoryBytes = 4 << 20
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.paths == nil {
		r.paths = fsys.NewSpool("the receipt's list of outputs", memoryBytes)
	}
	if r.pathsErr == nil {
		_, r.pathsErr = r.paths.Write(append([]byte(path), 0))
	}
}

// Write hashes the outputs and writes the receipt. Changed must have been called.
// A file that cannot be hashed is an error, since no receipt may leave one out.
func (r *ReceiptRecorder) Write(w io.Writer, head ReceiptHead) error {
	encoded, err := json.MarshalIndent(head, "", "  ")
	if err != nil {
		return err
	}
	out := &listWriter{Writer: bufio.NewWriterSize(w, 64<<10)}
	_, _ = out.Write(bytes.TrimSuffix(encoded, []byte("\n}"))) // Flush returns any error
	out.begin("inputs")
	for _, in := range r.inputs {
		if in.digest != nil {
			in.entry = in.digest.entry(true)
		}
		// An input that may not be read is left out, since the summary has that error.
		if in.err == nil {
			out.add(in.entry, r.RedactInput)
		} else if !errors.Is(in.err, fs.ErrPermission) {
			return in.err
		}
	}
	out.end()
	out.begin("outputs")
	for _, stream := range r.streams {
		out.add(stream.entry(true), nil)
	}
	if err := r.writeOutputFiles(out); err != nil {
		return err
	}
	out.end()
	_, _ = out.WriteString("\n}\n")
	return out.Flush()
}

func (r *ReceiptRecorder) writeOutputFiles(out *listWriter) error {
	if r.paths == nil {
		return nil
	}
	paths := bufio.NewReader(io.NewSectionReader(r.paths, 0, r.paths.Size()))
	for more := true; more && r.pathsErr == nil; {
		var batch []string
		for more && len(batch) < filesPerBatch {
			path, err := paths.ReadString(0)
			more = err == nil
			if more {
				batch = append(batch, strings.TrimSuffix(path, "\x00"))
			} else if !errors.Is(err, io.EOF) {
				r.pathsErr = err
			}
		}
		slices.Sort(batch)
		batch = slices.Compact(batch)
		entries, errs := make([]ReceiptEntry, len(batch)), make([]error, len(batch))
		inParallel(len(batch), func(i int, buffer []byte) { entries[i], errs[i] = hashFile(r.ctx, batch[i], buffer) })
		if err := cmp.Or(errs...); err != nil {
			return err
		}
		for _, entry := range entries {
			out.add(entry, r.RedactOutput)
		}
	}
	return r.pathsErr
}

// Close ends any hashing.
func (r *ReceiptRecorder) Close() {
	r.cancel()
	r.hashing.Wait()
	if r.paths != nil {
		_ = r.paths.Close() // nothing more is needed of it
	}
}

// A listWriter writes lists with an entry on each line. Flush returns its errors.
type listWriter struct {
	*bufio.Writer
	separator string
}

func (w *listWriter) begin(name string) {
	_, _ = w.WriteString(",\n  \"" + name + "\": [")
	w.separator = "\n    "
}

func (w *listWriter) add(entry ReceiptEntry, redact func(string) string) {
	if redact != nil {
		entry.Path = redact(entry.Path)
	}
	if !utf8.ValidString(entry.Path) {
		entry.RawPath = []byte(entry.Path)
	}
	encoded, _ := json.Marshal(entry) // it holds only text and numbers
	_, _ = w.WriteString(w.separator)
	_, _ = w.Write(encoded)
	w.separator = ",\n    "
}

func (w *listWriter) end() { _, _ = w.WriteString("\n  ]") }
