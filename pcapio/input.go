package pcapio

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"sync"
	"sync/atomic"
	"syscall"

	"github.com/capsplit/capsplit/internal/fsys"
)

// peekBytes is the least that Peek asks for at a time, which spares small reads.
const peekBytes = 4096

// An Input is an opened file, named pipe or stream, not yet interpreted. Close
// may be called while a Read waits; otherwise it is for one goroutine at a time.
type Input struct {
	name string
	file *os.File    // nil unless regular
	at   io.ReaderAt // nil for a stream
	size int64
	// memory is the whole input, if it was given as bytes.
	memory []byte

	reader io.Reader
	// connect, if set, yields reader. It may block, so it waits for the first read.
	connect func() (io.Reader, error)

	peeked []byte
	err    error // what follows peeked

	// origin is the input that this one is decompressed from, if any.
	origin *Input
	// reads goes up at the start and at the end of each read, so it is odd during one.
	reads atomic.Uint64
	// tee, if set, gets every byte that is read from a stream.
	tee io.Writer

	mu     sync.Mutex
	pipe   syscall.Conn // the descriptor of a stream, if it has one
	owned  io.Closer
	closed bool
}

// NewInput returns a stream that reads from r. Closing it does not close r.
func NewInput(name string, r io.Reader) *Input {
	pipe, _ := r.(syscall.Conn)
	return &Input{name: name, size: -1, reader: r, pipe: pipe}
}

// NewInputAt returns an input that can be read at any offset, as a file can.
// Closing it does not close r.
func NewInputAt(name string, r io.ReaderAt, size int64) *Input {
	return &Input{name: name, at: r, size: size, reader: &fixedSizeReader{file: r, size: size}}
}

// NewInputBytes returns an input whose packets will point into data.
func NewInputBytes(name string, data []byte) *Input {
	return &Input{name: name, at: bytes.NewReader(data), size: int64(len(data)), memory: data, peeked: data, err: io.EOF}
}

// ReaderAt returns what reads an input at any offset, or nil for a stream.
func (in *Input) ReaderAt() io.ReaderAt { return in.at }

// Limit makes a file that has not been read end at an earlier size.
func (in *Input) Limit(size int64) {
	if in.file != nil && size < in.size {
		in.size = size
		in.reader = &fixedSizeReader{file: in.file, size: size}
	}
}

// Tee copies to w every byte that is read from a stream from now on.
func (in *Input) Tee(w io.Writer) { in.tee = w }

// OpenInput opens a path, or standard input for "-". It does not wait for the
// writer of a named pipe; the first Peek or Read does.
func OpenInput(path string) (*Input, error) {
	if path == "-" {
		return fileInput("standard input", os.Stdin)
	}
	if info, err := os.Stat(path); err == nil && info.Mode()&fs.ModeNamedPipe != 0 {
		return pipeInput(path), nil
	}
	return OpenFile(path)
}

// OpenFile is OpenInput for a path that is known not to be a named pipe.
func OpenFile(path string) (*Input, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, accessError(path, err)
	}
	in, err := fileInput(path, file)
	if err != nil {
		file.Close()
		return nil, err
	}
	in.owned = file
	return in, nil
}

func fileInput(name string, file *os.File) (*Input, error) {
	info, err := file.Stat()
	if err != nil {
		return nil, accessError(name, err)
	}
	in := NewInput(name, file)
	switch {
	case info.IsDir():
		return nil, &NotCaptureError{name, "a directory", "name a capture inside it"}
	case info.Mode()&fs.ModeNamedPipe != 0:
		enlargePipe(file)
	case info.Mode().IsRegular() && atStart(file):
		in.file = file
		in.at = file
		in.size = info.Size()
		in.reader = &fixedSizeReader{file: file, size: in.size}
	}
	return in, nil
}

// atStart is false for a standard input of which a script has read a part.
func atStart(file *os.File) bool {
	offset, err := file.Seek(0, io.SeekCurrent)
	return err == nil && offset == 0
}

func pipeInput(path string) *Input {
	in := NewInput(path, nil)
	in.connect = func() (io.Reader, error) {
		pipe, err := os.Open(path)
		if err != nil {
			return nil, err
		}
		enlargePipe(pipe)
		in.mu.Lock()
		defer in.mu.Unlock()
		if in.closed {
			pipe.Close()
		} else {
			in.owned, in.pipe = pipe, pipe
		}
		return pipe, nil
	}
	return in
}

// accessError names the input once, and adds a remedy where there is one.
func accessError(name string, err error) error {
	remedy := ""
	switch {
	case errors.Is(err, fs.ErrNotExist):
		remedy = "; check the path"
	case errors.Is(err, fs.ErrPermission):
		remedy = "; run as a user who may read it, or change its permissions"
	}
	return fmt.Errorf("cannot read %s: %w%s", name, fsys.Cause(err), remedy)
}

// Name returns the path as it was given, or "standard input".
func (in *Input) Name() string { return in.name }

// File returns the open file if it is a regular one, and otherwise nil.
func (in *Input) File() *os.File { return in.file }

// Size returns the size that the input had when it was opened, or -1 for a stream.
func (in *Input) Size() int64 { return in.size }

// Peek returns the next n bytes without consuming them, or fewer if the input
// ends first, which is not an error. They are valid until the next Read. If ctx
// ends the wait, the input can be read no further.
func (in *Input) Peek(ctx context.Context, n int) ([]byte, error) {
	for len(in.peeked) < n && in.err == nil {
		var more []byte
		more, in.err = in.readSome(ctx, min(max(n-len(in.peeked), peekBytes), storedBufferBytes))
		if len(in.peeked) > 0 {
			more = append(in.peeked, more...)
		}
		in.peeked = more
	}
	if len(in.peeked) >= n || errors.Is(in.err, io.EOF) {
		return in.peeked[:min(n, len(in.peeked))], nil
	}
	return in.peeked, in.err
}

// readSome reads once. If ctx ends first, it abandons the blocked read, because not
// every platform can interrupt one.
func (in *Input) readSome(ctx context.Context, size int) ([]byte, error) {
	var n int
	var err error
	buffer, done := make([]byte, size), make(chan struct{})
	read := func() {
		n, err = in.readUnbuffered(buffer)
		close(done)
	}
	if in.at != nil {
		read()
		return buffer[:n], err
	}
	go read()
	select {
	case <-done:
		return buffer[:n], err
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

// Read implements io.Reader. A regular file ends at the size that it had when
// it was opened, and gives ErrShrunk if it ends sooner.
func (in *Input) Read(buffer []byte) (int, error) {
	if len(in.peeked) > 0 {
		n := copy(buffer, in.peeked)
		in.peeked = in.peeked[n:]
		return n, nil
	}
	if in.err != nil {
		return 0, in.err
	}
	return in.readUnbuffered(buffer)
}

func (in *Input) readUnbuffered(buffer []byte) (int, error) {
	n, err := in.connectAndRead(buffer)
	if in.tee != nil && n > 0 {
		if _, teeErr := in.tee.Write(buffer[:n]); teeErr != nil {
			err = teeErr
		}
	}
	if _, wrapped := errors.AsType[*readError](err); err != nil && err != io.EOF && !wrapped { //nolint:errorlint // io.Reader returns io.EOF itself
		err = &readError{accessError(in.name, err)}
	}
	return n, err
}

func (in *Input) connectAndRead(buffer []byte) (int, error) {
	in.reads.Add(1)
	defer in.reads.Add(1)
	if in.reader == nil {
		reader, err := in.connect()
		if err != nil {
			return 0, err
		}
		in.reader = reader
	}
	return in.reader.Read(buffer)
}

// A readError is a failure to get an input's bytes, not a fault in them.
type readError struct{ error }

func (e *readError) Unwrap() error { return e.error }

// Close closes what OpenInput opened, which standard input is not.
func (in *Input) Close() error {
	in.mu.Lock()
	defer in.mu.Unlock()
	owned := in.owned
	in.owned = nil
	in.closed = true
	if owned == nil {
		return nil
	}
	return owned.Close()
}

// A fixedSizeReader reads a file up to the size that it had when it was opened, as a
// mapping does, even if a capture is still appending to it.
type fixedSizeReader struct {
	file         io.ReaderAt
	offset, size int64
}

func (s *fixedSizeReader) Read(buffer []byte) (int, error) {
	if s.offset == s.size {
		return 0, io.EOF
	}
	buffer = buffer[:min(int64(len(buffer)), s.size-s.offset)]
	n, err := s.file.ReadAt(buffer, s.offset)
	s.offset += int64(n)
	switch {
	case n == len(buffer): // a ReaderAt may give io.EOF with its last bytes
		err = nil
	case errors.Is(err, io.EOF):
		err = ErrShrunk
	}
	return n, err
}

// shrunk reports whether a regular file is now smaller than when it was opened.
func (in *Input) shrunk() bool {
	if in.file == nil {
		return false
	}
	info, err := in.file.Stat()
	return err == nil && info.Size() < in.size
}
