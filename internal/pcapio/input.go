package pcapio

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"sync"

	"github.com/capsplit/capsplit/internal/fsys"
)

// peekBytes is the least that Peek asks for at a time, which spares small reads.
const peekBytes = 4096

// An Input is an opened file, named pipe or stream, not yet interpreted. Close
// may be called while a Read waits; otherwise it is for one goroutine at a time.
type Input struct {
	name string
	file *os.File // nil unless regular
	size int64

	reader io.Reader
	// connect, if set, yields reader. It may block, so it waits for the first read.
	connect func() (io.Reader, error)

	peeked []byte
	err    error // what follows peeked

	mu     sync.Mutex
	owned  io.Closer
	closed bool
}

// NewInput returns a stream that reads from r. Closing it does not close r.
func NewInput(name string, r io.Reader) *Input {
	return &Input{name: name, size: -1, reader: r}
}

// OpenInput opens a path, or standard input for "-". It does not wait for the
// writer of a named pipe; the first Peek or Read does.
func OpenInput(path string) (*Input, error) {
	if path == "-" {
		return fileInput("standard input", os.Stdin)
	}
	if info, err := os.Stat(path); err == nil && info.Mode()&fs.ModeNamedPipe != 0 {
		return pipeInput(path), nil
	}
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
		in.file, in.size = file, info.Size()
		in.reader = &snapshot{file: file, size: in.size}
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
			in.owned = pipe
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

// Size returns a regular file's size when it was opened, and otherwise -1.
func (in *Input) Size() int64 { return in.size }

// Peek returns the next n bytes without consuming them, or fewer if the input
// ends first, which is not an error. They are valid until the next Read. If ctx
// ends the wait, the input can be read no further.
func (in *Input) Peek(ctx context.Context, n int) ([]byte, error) {
	for len(in.peeked) < n && in.err == nil {
		var more []byte
		more, in.err = in.readSome(ctx, min(max(n-len(in.peeked), peekBytes), storedBufferBytes))
		in.peeked = append(in.peeked, more...)
	}
	if len(in.peeked) >= n || errors.Is(in.err, io.EOF) {
		return in.peeked[:min(n, len(in.peeked))], nil
	}
	return in.peeked, in.err
}

// readSome leaves a blocked read behind when ctx ends, because not every
// platform can interrupt one.
func (in *Input) readSome(ctx context.Context, most int) ([]byte, error) {
	var n int
	var err error
	buffer, done := make([]byte, most), make(chan struct{})
	read := func() {
		n, err = in.readFresh(buffer)
		close(done)
	}
	if in.file != nil {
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
	return in.readFresh(buffer)
}

func (in *Input) readFresh(buffer []byte) (n int, err error) {
	if in.reader == nil {
		if in.reader, err = in.connect(); err != nil {
			in.reader = nil
		}
	}
	if err == nil {
		n, err = in.reader.Read(buffer)
	}
	if _, failed := errors.AsType[*readError](err); err != nil && err != io.EOF && !failed { //nolint:errorlint // io.Reader returns io.EOF itself
		err = &readError{accessError(in.name, err)}
	}
	return n, err
}

// A readError is a failure to get an input's bytes, not a fault in them.
type readError struct{ error }

func (e *readError) Unwrap() error { return e.error }

// Close closes what OpenInput opened, which standard input is not.
func (in *Input) Close() error {
	in.mu.Lock()
	defer in.mu.Unlock()
	owned := in.owned
	in.owned, in.closed = nil, true
	if owned == nil {
		return nil
	}
	return owned.Close()
}

// A snapshot reads a file up to a fixed size, as a mapping does, even if a
// capture is still adding to it.
type snapshot struct {
	file         io.ReaderAt
	offset, size int64
}

func (s *snapshot) Read(buffer []byte) (int, error) {
	if s.offset == s.size {
		return 0, io.EOF
	}
	n, err := s.file.ReadAt(buffer[:min(int64(len(buffer)), s.size-s.offset)], s.offset)
	s.offset += int64(n)
	if errors.Is(err, io.EOF) {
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
