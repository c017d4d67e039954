package capsplit

import (
	"errors"
	"fmt"
	"io"

	"github.com/capsplit/capsplit/internal/job"
	"github.com/capsplit/capsplit/internal/job/open"
)

// An Input names what to read: captures, archives or both. Making one opens
// nothing. Each method opens what it needs, and closes it before it returns.
type Input struct {
	sources []source
	// err is a mistake in making the input, which each method reports.
	err error
}

// A source is a path or, if that will not do, an item.
type source struct {
	path string
	item *open.Input
}

// Files names captures, archives and directories of them. The path "-" is
// standard input.
func Files(paths ...string) (in Input) {
	for _, path := range paths {
		in.sources = append(in.sources, source{path: path})
	}
	return in
}

// Reader reads a capture or an archive from r, as from a pipe, so it serves one
// call. The name is for messages, and begins the names of output files.
func Reader(name string, r io.Reader) Input {
	return Input{[]source{{item: open.Stream(name, r)}}, checkReader(name, r != nil)}
}

// ReaderAt reads size bytes of r as a file, from several goroutines at once. A
// query on an archive reads only the parts that it needs. The name is as in Reader.
func ReaderAt(name string, r io.ReaderAt, size int64) Input {
	return Input{[]source{{item: open.At(name, r, size)}}, checkReader(name, r != nil && size >= 0)}
}

func checkReader(name string, usable bool) error {
	switch {
	case name == "" || name == job.Standard:
		return errors.New("a reader needs a name, such as that of its file")
	case !usable:
		return fmt.Errorf("the reader of %s is nil, or its size is negative", name)
	}
	return nil
}

// Join names all that the inputs name, in their order.
func Join(inputs ...Input) (all Input) {
	for _, in := range inputs {
		all.sources, all.err = append(all.sources, in.sources...), errors.Join(all.err, in.err)
	}
	return all
}

// setInputs keeps the order of the sources, though a job reads its items last.
func (in Input) setInputs(j *job.Job) error {
	for _, s := range in.sources {
		switch to := &j.Input; {
		case s.item != nil:
			to.Items = append(to.Items, s.item)
		case len(to.Items) > 0:
			to.Items = append(to.Items, open.Path(s.path))
		default:
			to.Paths = append(to.Paths, s.path)
		}
	}
	return in.err
}
