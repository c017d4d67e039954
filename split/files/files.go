// Package files is the sink that writes buckets to files.
// It is a thin layer over an internal package, and gains no new names.
//
// Deprecated: use package github.com/capsplit/capsplit. Programs that use this one keep working.
package files

import (
	"context"
	"io/fs"
	"os"

	"github.com/capsplit/capsplit/internal/files"
)

// A Claim is the sole right to write a set's files. While it lasts, and after
// it if the run does not finish, a marker stands beside them.
type Claim = files.Claim

// Type is what the files hold.
type Type = files.Type

// Compression is how each file is compressed.
type Compression = files.Compression

// A Format says how packets become bytes. The zero Format is plain pcap.
type Format = files.Format

// Resources are what a Writer may use. They never change the files, and a zero
// field gets a default.
type Resources = files.Resources

// A Writer is the sinks that write one set of files.
type Writer = files.Writer

// A Result is what a Writer has to report.
type Result = files.Result

// A OneFile is a single output for the packets of all buckets.
type OneFile = files.OneFile

// A Series is several sets that one run writes under one directory. It has a
// marker of its own, since none of theirs stands between one set and the next.
type Series = files.Series

// Earlier says what to do about outputs of an earlier run.
type Earlier = files.Earlier

// A Set is the files that one input is split into. Each is named
// Prefix.BUCKET.EXTENSION, or Prefix.BUCKET.PART.EXTENSION from part 2 on.
type Set = files.Set

// The types.
const (
	Pcap    = files.Pcap
	Pcapng  = files.Pcapng
	Payload = files.Payload
	Stream  = files.Stream
)

// The compressions.
const (
	Plain = files.Plain
	Gzip  = files.Gzip
	Zstd  = files.Zstd
)

// DefaultMemory leaves room under 256 MiB for the source and the windows.
const DefaultMemory = files.DefaultMemory

// The choices.
const (
	Refuse = files.Refuse
	Delete = files.Delete
	Append = files.Append
)

// IsMarker reports whether a file's name is that of an unfinished run's marker.
func IsMarker(name string) bool {
	return files.IsMarker(name)
}

// CreateOneFile opens the path as given, so it may be a link, a FIFO or a
// device. An existing file is replaced, unless appending is set.
func CreateOneFile(ctx context.Context, path string, format Format, appending bool) (*OneFile, error) {
	return files.CreateOneFile(ctx, path, format, appending)
}

// AdoptOneFile writes to a file that is already open, and closes it.
func AdoptOneFile(file *os.File, name string, format Format) (*OneFile, error) {
	return files.AdoptOneFile(file, name, format)
}

// PrefixOf returns the start of a file's name if the rest of it is one that some
// group and format could produce.
func PrefixOf(name string) (prefix string, ok bool) {
	return files.PrefixOf(name)
}

// Survey checks that the sets can be written without harm to earlier outputs,
// to a run under way or to the inputs. It reads each directory once, and
// changes nothing.
func Survey(ctx context.Context, sets []*Set, inputs []fs.FileInfo) error {
	return files.Survey(ctx, sets, inputs)
}
