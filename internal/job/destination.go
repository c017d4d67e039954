package job

import (
	"cmp"
	"os"

	"github.com/capsplit/capsplit/internal/dataset"
	"github.com/capsplit/capsplit/split/files"
)

// Kind is the kind of place that packets go to.
type Kind uint8

// The kinds.
const (
	ToDirectory Kind = iota
	ToArrays
	ToFile
	ToArchive
	ToPipe
	ToSink // Job.Sink
	ToBundle
)

// Output says what to write.
type Output struct {
	Kind Kind
	// Path is the directory, file, archive or bundle. A directory has a default.
	Path              string
	Prefix            string
	KeepDirs, Subdirs bool
	Earlier           files.Earlier
	Format            files.Format
	Secrets           Secrets
	Layer             dataset.Layer
	ArchiveOptions
	Manifest string
	// Stdout, if set, stands in for standard output.
	Stdout *os.File
	// Wrote, if set, is told the path of each bucket's file that the job creates in
	// a directory or adds to. It is called once for each, from several goroutines.
	Wrote func(path string)
	// Reports are other files that the caller will write, which no input may be.
	Reports []string
}

func (o *Output) isOneFile() bool { return o.Kind == ToFile || o.Kind == ToArchive }

// isBundled reports whether the files of all buckets go end to end into one.
func (o *Output) isBundled() bool { return o.Kind == ToBundle || o.Kind == ToPipe }

// stdout returns the file that the path "-" stands for.
func (o *Output) stdout() *os.File { return cmp.Or(o.Stdout, os.Stdout) }
