package files

import (
	"errors"
	"runtime"

	"github.com/capsplit/capsplit/internal/fsys"
	"github.com/capsplit/capsplit/pcapio"
	"github.com/capsplit/capsplit/split"
	"github.com/capsplit/capsplit/split/files/internal/backend"
	"github.com/capsplit/capsplit/split/files/internal/pool"
	"github.com/capsplit/capsplit/split/metadata"
)

// Options are what writers may be told beyond their Format and Resources.
type Options struct {
	// Sharing says which secrets each Pcapng file of a set gets, and is told of those that
	// could not be placed. Nil gives each file those that it needs.
	Sharing *metadata.Shared
	// Buffers, if set, provides the memory, and limits the set to one writer.
	Buffers *BufferCache
	// Wrote, if set, is told the path of each file that is created or added to. It is called
	// from several goroutines.
	Wrote func(path string)
}

func (o Options) withDefaults() Options {
	if o.Sharing == nil {
		o.Sharing = &metadata.Shared{}
	}
	return o
}

// Resources are what the writers may use. They never change the files, and a zero
// field gets a default.
type Resources struct {
	Threads   int
	OpenFiles int
	// Memory is for buffers, in bytes.
	Memory int
}

// DefaultMemory leaves room under 256 MiB for the source and the batches.
const DefaultMemory = 144 << 20

const (
	// minWriterMemory is what a writer needs for large writes, and about what it costs besides.
	minWriterMemory = 2 << 20
	// maxOpenFiles is plenty, since only a file that is still being filled in
	// large writes stays open. Thousands of descriptors cost more than they save.
	maxOpenFiles = 512
)

func (r Resources) withDefaults() Resources {
	if r.Threads <= 0 {
		r.Threads = runtime.GOMAXPROCS(0)
	}
	if r.OpenFiles <= 0 {
		r.OpenFiles = maxOpenFiles
	}
	if r.Memory <= 0 {
		r.Memory = DefaultMemory
	}
	r.OpenFiles = max(1, min(r.OpenFiles, maxOpenFiles, fsys.DescriptorLimit()/4))
	r.Threads = min(r.Threads, r.OpenFiles, DefaultMemory/minWriterMemory)
	return r
}

// Writers are the sinks that write one set of files.
type Writers struct {
	writers []*writer
}

// A Result is what the writers have to report.
type Result struct {
	Files uint64
	// Undone is set if all that was written was taken back, to leave earlier files as they were.
	Undone bool
	// Lost is what classic pcap could not keep.
	Lost pcapio.Loss
	// OmittedSecrets is set if Pcapng files lack secrets of a kind that could not be shared out.
	OmittedSecrets bool
	// Gaps counts the holes in Stream files, and GapBytes their size.
	Gaps, GapBytes uint64
}

// Plus returns the sum of two results.
func (r Result) Plus(other Result) Result {
	return Result{
		Files:          r.Files + other.Files,
		Undone:         r.Undone || other.Undone,
		Lost:           r.Lost | other.Lost,
		OmittedSecrets: r.OmittedSecrets || other.OmittedSecrets,
		Gaps:           r.Gaps + other.Gaps,
		GapBytes:       r.GapBytes + other.GapBytes,
	}
}

// newWriters makes a copy of the template for each thread, with a store of its own.
func newWriters(template writer, r Resources, newStore func() backend.Store) (*Writers, error) {
	ws := &Writers{}
	cache := template.options.Buffers
	for i := range r.Threads {
		w := cache.newWriter()
		*w = template
		w.index = uint64(i)
		w.count = uint64(r.Threads)
		w.store = newStore()
		var err error
		if cache != nil {
			err = cache.attach(w, r.Memory)
		} else {
			w.pool, err = pool.New(w.store, r.Memory/r.Threads)
		}
		if err != nil {
			_, closeErr := ws.Close()
			return nil, errors.Join(err, w.store.Close(), closeErr)
		}
		w.encoder = fileTypes[w.format.Type].newEncoder(w)
		ws.writers = append(ws.writers, w)
	}
	return ws, nil
}

// Sinks returns the sinks, all of which must be given to one run.
func (ws *Writers) Sinks() []split.Sink {
	sinks := make([]split.Sink, len(ws.writers))
	for i, w := range ws.writers {
		sinks[i] = w
	}
	return sinks
}

// Close frees the writers once the run has returned.
func (ws *Writers) Close() (result Result, err error) {
	for _, w := range ws.writers {
		free := w.pool.Close
		if w.options.Buffers != nil {
			free = w.options.Buffers.detach
		}
		err = errors.Join(err, free(), w.store.Close())
		w.result.Files = w.store.Files()
		result = result.Plus(w.result)
	}
	return result, err
}
