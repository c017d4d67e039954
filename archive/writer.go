package archive

import (
	"context"
	"io"
	"io/fs"

	"github.com/capsplit/capsplit/internal/archive"
	"github.com/capsplit/capsplit/internal/bucket"
)

// PartSuffix is added to an archive's name until it is whole.
const PartSuffix = archive.PartSuffix

// ExistsError says that Create found a file which only Options.Replace removes.
type ExistsError = archive.ExistsError

// Options describe an archive to be written. The zero Options are the defaults.
type Options struct {
	// Raw stores the packets in raw zstd blocks, without compressing them.
	Raw bool
	// Group is the text of the group by which to split unless told otherwise.
	Group string
	// NoSecondaryIndex makes the index smaller, and queries slower.
	NoSecondaryIndex bool
	// Threads is how many cores compress; 0 means all. It does not change the bytes.
	Threads int

	// Replace lets Create replace an existing file, once the new one is whole,
	// and discard an unfinished one. It never touches one of the Inputs.
	Replace bool
	Inputs  []fs.FileInfo

	_ struct{}
}

func (o *Options) internal() archive.Options {
	level := archive.Fast
	if o.Raw {
		level = archive.Raw
	}
	return archive.Options{Level: level, Group: o.Group, NoSecondaryIndex: o.NoSecondaryIndex, Threads: o.Threads, Replace: o.Replace, Inputs: o.Inputs}
}

// A Writer is a split.Sink that stores every packet that has an entry, once.
// It finds their sessions by itself, so the index is right whatever the split's
// group, tunnel depth, selection and steps are.
type Writer struct {
	_     [0]func() // not comparable
	relay *archive.Relay
}

// Create starts an archive under its name with PartSuffix. A path that is a
// device or a named pipe is written as it is. Close must be called.
func Create(path string, o Options) (*Writer, error) {
	w, err := archive.Create(path, o.internal())
	if err != nil {
		return nil, err
	}
	return &Writer{relay: archive.NewRelay(w)}, nil
}

// NewWriter starts an archive on any stream. Close must be called.
func NewWriter(to io.Writer, o Options) *Writer {
	return &Writer{relay: archive.NewRelay(archive.NewWriter(to, o.internal()))}
}

// Write implements split.Sink.
func (w *Writer) Write(window *bucket.Window) error { return w.relay.Write(window) }

// Flush implements split.Sink. It seals the open segment once that is five
// seconds old, so that a killed run loses little.
func (w *Writer) Flush() error { return w.relay.Flush() }

// Finish implements split.Sink. It writes the last segment and the index.
func (w *Writer) Finish() error {
	if err := w.relay.Finish(); err != nil {
		return err
	}
	return w.relay.Writer().End(context.Background())
}

// Commit makes a finished archive durable, and then gives it its name. Whether
// to call it after the input ended early is for the caller to decide.
func (w *Writer) Commit() error { return w.relay.Writer().Commit() }

// Close frees the writer. An archive that was not committed keeps PartSuffix,
// unless not one segment of it was written.
func (w *Writer) Close() error {
	w.relay.Abandon()
	return w.relay.Writer().Close()
}
