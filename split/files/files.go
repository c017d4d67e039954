// Package files is the sink that writes buckets to files, and the rules that
// keep it from destroying anything.
//
// The files of one input are a Set. Survey looks for earlier outputs, Set.Claim
// locks the set and raises a marker, and Claim.Writer returns the sinks to give
// to split.Run. OneFile does the same for a single file.
//
// A Writer has a sink, called a lane, for each thread. A lane owns the buckets
// of one range of hashes, with its own buffers and descriptors, so lanes share
// nothing. Packets are copied out of each window before Write returns.
package files

import (
	"errors"
	"runtime"

	"github.com/capsplit/capsplit/internal/fsys"
	"github.com/capsplit/capsplit/pcapio"
	"github.com/capsplit/capsplit/pcapio/dissect"
	"github.com/capsplit/capsplit/split"
	"github.com/capsplit/capsplit/split/files/internal/backend"
	"github.com/capsplit/capsplit/split/files/internal/pool"
)

// Type is what the files hold.
type Type uint8

// The types.
const (
	Pcap    Type = iota
	Pcapng       // with the metadata that each file needs
	Payload      // TCP and UDP payloads in capture order
	Stream       // one direction of TCP, reassembled; needs the flow group
)

// Compression is how each file is compressed.
type Compression uint8

// The compressions.
const (
	Plain = Compression(backend.Plain)
	Gzip  = Compression(backend.Gzip)
	Zstd  = Compression(backend.Zstd)
)

// A Format says how packets become bytes. The zero Format is plain pcap.
type Format struct {
	Type        Type
	Compression Compression
	// Compat writes Pcap as SplitCap does.
	Compat bool
	// MostBytes, unless 0, cuts each bucket's Payload or Stream at this size.
	MostBytes uint64
	// Tunnel repeats the run's own option, which Stream needs to place fragments.
	Tunnel dissect.Tunnel
}

// extension returns how the names of such files end, as in ".pcap.gz".
func (f Format) extension() string {
	return [...]string{Pcap: ".pcap", Pcapng: ".pcapng", Payload: ".bin", Stream: ".bin"}[f.Type] +
		[...]string{Plain: "", Gzip: ".gz", Zstd: ".zst"}[f.Compression]
}

// Resources are what a Writer may use. They never change the files, and a zero
// field gets a default.
type Resources struct {
	Threads   int
	OpenFiles int
	// Memory is for buffers, in bytes.
	Memory int
}

// DefaultMemory leaves room under 256 MiB for the source and the windows.
const DefaultMemory = 144 << 20

const (
	// minLaneMemory is what a lane needs for large writes, and about what it costs besides.
	minLaneMemory = 2 << 20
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
	r.Threads = min(r.Threads, r.OpenFiles, DefaultMemory/minLaneMemory)
	return r
}

// A Writer is the sinks that write one set of files.
type Writer struct {
	lanes []*lane
}

// A Result is what a Writer has to report.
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
		r.Files + other.Files, r.Undone || other.Undone, r.Lost | other.Lost, r.OmittedSecrets || other.OmittedSecrets,
		r.Gaps + other.Gaps, r.GapBytes + other.GapBytes,
	}
}

// newWriter makes lanes from a pattern, each with a store of its own.
func newWriter(pattern lane, r Resources, newStore func() backend.Store) (*Writer, error) {
	w := &Writer{}
	for i := range r.Threads {
		l := pattern.options.Spare.lane()
		*l = pattern
		l.index, l.count, l.store = uint64(i), uint64(r.Threads), newStore()
		var err error
		if l.options.Spare != nil {
			err = l.options.Spare.lend(l, r.Memory)
		} else {
			l.pool, err = pool.New(l.store, r.Memory/r.Threads)
		}
		if err != nil {
			_, closeErr := w.Close()
			return nil, errors.Join(err, l.store.Close(), closeErr)
		}
		l.encoder = newEncoder(l)
		w.lanes = append(w.lanes, l)
	}
	return w, nil
}

// Sinks returns the sinks, all of which must be given to one run.
func (w *Writer) Sinks() []split.Sink {
	sinks := make([]split.Sink, len(w.lanes))
	for i, l := range w.lanes {
		sinks[i] = l
	}
	return sinks
}

// Close frees the writer once the run has returned.
func (w *Writer) Close() (result Result, err error) {
	for _, l := range w.lanes {
		free := l.pool.Close
		if l.options.Spare != nil {
			free = l.options.Spare.takeBack
		}
		err = errors.Join(err, free(), l.store.Close())
		l.result.Files = l.store.Files()
		result = result.Plus(l.result)
	}
	return result, err
}
