package open

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/capsplit/capsplit/archive"
	"github.com/capsplit/capsplit/pcapio"
	"github.com/capsplit/capsplit/pcapio/dissect"
	"github.com/capsplit/capsplit/pcapio/repair"
	"github.com/capsplit/capsplit/split/filter"
)

// DefaultMemory is what inputs may hold together, besides an output's buffers.
const DefaultMemory = 32 << 20

// Repairs are the changes that a user may ask for before all else. They happen in
// the order of the fields, with merging after Shift. The zero value changes nothing.
type Repairs struct {
	// Salvage reads on after damage.
	Salvage bool
	// Shift is added to every time.
	Shift time.Duration
	// Reorder sorts by time. A stream's packets wait for Hold, or for
	// repair.DefaultHold if that is 0.
	Reorder bool
	Hold    time.Duration
	// Dedup, unless 0, drops a packet that repeats one at most this far away.
	Dedup time.Duration
}

// Options say how to read. The zero Options read every packet as it is.
type Options struct {
	Repairs
	Read pcapio.ReadOptions
	// Selection and Tunnel are what the packets will be selected by, so that an
	// index can spare reading some of the others.
	Selection filter.Selection
	Tunnel    dissect.Tunnel
	// Numbered says that each packet must have its number in the whole capture.
	// A merge numbers only those that it is given, so it then uses no index.
	Numbered bool
	// Continued says that the input is a part of a longer capture. The IP fragments near its ends
	// are then yielded whatever is selected.
	Continued bool
	// IndexDir is where to look for sidecars, besides next to their captures.
	IndexDir string
	// Threads is how many cores may decompress an archive; 0 means all.
	Threads int
	// MemoryBytes is what merged inputs may hold; 0 means DefaultMemory.
	MemoryBytes int
}

// changes reports whether the packets that are read differ from those that an
// index of one of the inputs describes.
func (o *Options) changes(inputs ...*Input) bool {
	return o.Repairs != Repairs{} || slices.ContainsFunc(inputs, func(in *Input) bool { return in.Shift != 0 })
}

// A Capture is one or more inputs, read as one. With an index it yields only some
// of the packets, among them all that the options select.
type Capture struct {
	pcapio.Source
	// Selection is the one to apply, in place of that of the options.
	Selection filter.Selection
	// Narrowed is false if every packet is sure to be yielded.
	Narrowed bool

	// These describe an only input. Group is an archive's default group, and
	// Compression that of any other input, as pcapio names it.
	Archive     bool
	Group       string
	Compression string

	observed     observations
	reordered    *repair.Reordered
	deduplicated *repair.Deduplicated
}

// Findings count what the repairs found.
type Findings struct {
	// Duplicates counts the packets that Dedup dropped.
	Duplicates uint64
	// Late counts the packets of a stream that came too late for Reorder.
	Late uint64
	// Holes counts the damaged places that Salvage passed over.
	Holes uint64
}

// Plus returns the sum of two.
func (f Findings) Plus(other Findings) Findings {
	return Findings{f.Duplicates + other.Duplicates, f.Late + other.Late, f.Holes + other.Holes}
}

// Findings may be called once the capture has been read.
func (c *Capture) Findings() Findings {
	found := Findings{Holes: c.observed.holes()}
	if c.reordered != nil {
		found.Late = c.reordered.Late()
	}
	if c.deduplicated != nil {
		found.Duplicates = c.deduplicated.Dropped()
	}
	return found
}

// Origin says how the packets differ from those that were captured. It may be
// called once the capture has been read.
func (c *Capture) Origin() archive.Origin { return c.observed.origin() }

// sortBytes is the share of the memory that reordering takes.
const sortBytes = 12 << 20

// Read begins to read inputs, merged by time if there are several.
func Read(ctx context.Context, inputs []*Input, o Options) (*Capture, error) {
	c := &Capture{Selection: o.Selection}
	if o.changes(inputs...) || o.Numbered && len(inputs) > 1 {
		o.Selection = filter.Selection{}
	}
	o.MemoryBytes = cmp.Or(o.MemoryBytes, DefaultMemory)
	if o.Reorder {
		o.MemoryBytes -= min(sortBytes, o.MemoryBytes/2)
	}
	if err := c.merge(ctx, inputs, &o); err != nil {
		return nil, err
	}
	if o.Reorder {
		c.reorder(inputs, o)
	}
	if o.Dedup > 0 {
		c.Dedup(o.Dedup, o.Tunnel)
	}
	return c, nil
}

// Dedup is Repairs.Dedup, for a caller who must see the packets before it does.
func (c *Capture) Dedup(window time.Duration, tunnel dissect.Tunnel) {
	c.deduplicated = repair.Dedup(c.Source, window, tunnel)
	c.Source = c.deduplicated
}

func (c *Capture) reorder(inputs []*Input, o Options) {
	isOneStore := len(inputs) == 1 && inputs[0].store != nil
	mayBePruned := func(in *Input) bool { return in.store != nil && in.store.MayBePruned() }
	isReadOnce := func(in *Input) bool { return in.Live() && in.kept == nil }
	// Sorting may read the inputs again in place of keeping a copy. A store may lose archives
	// meanwhile, which can be allowed for only if it is not merged.
	canReadAgain := isOneStore || !slices.ContainsFunc(inputs, mayBePruned)

	sorting := repair.ReorderOptions{MemoryBytes: sortBytes, MayShrink: isOneStore}
	if slices.ContainsFunc(inputs, isReadOnce) {
		sorting.Hold = cmp.Or(o.Hold, repair.DefaultHold)
	} else if canReadAgain && !c.observed.hasCompressed() {
		sorting.Again = func(ctx context.Context) (pcapio.Source, error) {
			again := new(Capture)
			err := again.merge(ctx, inputs, &o)
			return again.Source, err
		}
	}
	c.reordered = repair.Reorder(c.Source, sorting)
	c.Source = c.reordered
}

// merge opens the inputs, and makes them the capture's source.
func (c *Capture) merge(ctx context.Context, inputs []*Input, o *Options) (err error) {
	if len(inputs) == 1 {
		only, err := inputs[0].open(ctx, o, nil, &c.observed)
		if err != nil {
			return err
		}
		c.Source = only
		c.Archive = only.archive
		c.Group = only.group
		c.Compression = only.compression
		c.Narrowed = only.narrowed != nil
		if c.Narrowed {
			c.Selection = *only.narrowed
		}
		return nil
	}
	shared := *o
	openers := make([]repair.Opener, len(inputs))
	for i, in := range inputs {
		openers[i] = func(ctx context.Context, allowance repair.Allowance) (pcapio.Source, error) {
			return in.open(ctx, &shared, &allowance, &c.observed)
		}
	}
	c.Narrowed = !o.Selection.IsEmpty()
	c.Source, err = repair.Merge(ctx, openers, o.MemoryBytes)
	return err
}
