// Package open opens the inputs of a job: paths, streams, stores and anything that can
// be read at an offset. It tells captures, compressed captures and archives apart, lets
// an index narrow what is read, merges several inputs, and applies the repairs:
//
//	Input ─▶ Inspect (optional) ─▶ Read ─▶ Capture, a pcapio.Source
//	      └▶ Index
//
// An Input is for one goroutine at a time. It holds no file open between readings.
package open

import (
	"io"
	"io/fs"
	"os"
	"time"

	"github.com/capsplit/capsplit/archive/store"
	"github.com/capsplit/capsplit/internal/fsys"
	"github.com/capsplit/capsplit/pcapio"
)

// Standard is the path that stands for standard input.
const Standard = "-"

// An Input is something to read.
type Input struct {
	// Shift is added to the input's times, besides that of all inputs.
	Shift time.Duration
	// Tee, if set, returns a writer that is sent all the input's bytes as they are stored.
	// It is used only for an input that cannot be opened again by its path.
	Tee func(name string) io.Writer
	// Tap, if set, wraps each reading of the input. It sees the packets before any repair but Salvage.
	Tap func(pcapio.Source) pcapio.Source

	name string
	// At most one of these is set. With none, name is a path.
	stream io.Reader
	at     io.ReaderAt

	// info is valid once hasInfo is set. It is nil if the input cannot be reached.
	info    fs.FileInfo
	hasInfo bool
	// size is what a file had when it was first read, so that every pass sees the same.
	size int64
	// content is a small file that Inspect has read whole.
	content []byte
	// kept is the copy of a stream that Keep has made.
	kept *fsys.Spool
	// store is set if name is the directory of one.
	store *store.Snapshot
	// unfinished is the last of that store's Parts, if it has been made. part is set for each of them.
	unfinished *Input
	part       *storePart
}

// Path returns the input with a path, or standard input for "-".
func Path(path string) *Input { return &Input{name: path} }

// Stream returns an input that can be read once. The name is for messages and
// for the names of outputs.
func Stream(name string, r io.Reader) *Input {
	return &Input{name: name, stream: r, info: virtualInfo{name, 0, fs.ModeNamedPipe}, hasInfo: true}
}

// At returns an input that is read as a file is, with an archive's index too.
// Reads may be concurrent.
func At(name string, r io.ReaderAt, size int64) *Input {
	return &Input{name: name, at: r, info: virtualInfo{name, size, 0}, hasInfo: true}
}

// Name returns the path or the name that the input was given.
func (in *Input) Name() string { return in.name }

// HasPath reports whether the name is that of something in the file system.
func (in *Input) HasPath() bool { return in.stream == nil && in.at == nil && in.name != Standard }

// Info describes the input. It is nil if that cannot be reached; reading it will say why.
func (in *Input) Info() fs.FileInfo {
	if !in.hasInfo {
		in.hasInfo = true
		if in.name == Standard {
			in.info, _ = os.Stdin.Stat()
		} else {
			in.info, _ = os.Stat(in.name)
		}
	}
	return in.info
}

// Live reports whether the input is a stream, which can be read only once unless
// it is kept.
func (in *Input) Live() bool { return in.Info() != nil && !in.info.Mode().IsRegular() }

// Raw opens the input without interpreting it. A file is opened as a file, so
// that its sidecar can be found.
func (in *Input) Raw() (raw *pcapio.Input, err error) {
	switch {
	case in.store != nil:
		return nil, in.errStore()
	case in.kept != nil:
		return pcapio.NewInputAt(in.displayName(), in.kept, in.kept.Size()), nil
	case in.stream != nil:
		raw = pcapio.NewInput(in.name, in.stream)
	case in.at != nil:
		raw = pcapio.NewInputAt(in.name, in.at, in.info.Size())
	case in.HasPath() && in.info != nil && in.info.Mode().IsRegular():
		raw, err = pcapio.OpenFile(in.name)
	default:
		raw, err = pcapio.OpenInput(in.name)
	}
	if err != nil {
		return nil, err
	}
	if in.size > 0 {
		raw.Limit(in.size)
	}
	in.size = raw.Size()
	return raw, in.tee(raw)
}

// displayName returns what messages call the input.
func (in *Input) displayName() string {
	if in.stream == nil && in.name == Standard {
		return "standard input"
	}
	return in.name
}

// tee serves Tee, the first time that the input is opened.
func (in *Input) tee(raw *pcapio.Input) (err error) {
	at, tee := raw.ReaderAt(), in.Tee
	in.Tee = nil
	if tee == nil || at != nil && in.HasPath() {
		return nil
	}
	if at == nil {
		raw.Tee(tee(in.name))
	} else { // an index may spare reading most of it
		_, err = io.Copy(tee(in.name), io.NewSectionReader(at, 0, raw.Size()))
	}
	return err
}

// virtualInfo describes an input that is not in the file system.
type virtualInfo struct {
	name string
	size int64
	mode fs.FileMode
}

func (i virtualInfo) Name() string      { return i.name }
func (i virtualInfo) Size() int64       { return i.size }
func (i virtualInfo) Mode() fs.FileMode { return i.mode }
func (virtualInfo) ModTime() time.Time  { return time.Time{} }
func (virtualInfo) IsDir() bool         { return false }
func (virtualInfo) Sys() any            { return nil }
