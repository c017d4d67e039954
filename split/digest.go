package split

import (
	"sync"

	"github.com/capsplit/capsplit/split/session"
)

// A DigestingSink needs less of a window than its Layers and Entries. If a run
// has no steps and all its sinks have equal Digesters, the readers key a few
// packets at a time in scratch space that stays in their own cache, and the sinks
// get windows with only the Batch and what the Digester has attached.
type DigestingSink interface {
	Sink
	// Digester returns a comparable value, or nil if the sink needs whole windows.
	Digester() Digester
}

// A Digester attaches to a window what some sinks need of its entries. It may be given many windows at once.
type Digester interface {
	// Begin empties what is attached.
	Begin(w *session.Batch)
	// Add takes the next part of the window, whose first packet has this place in it.
	Add(w, part *session.Batch, offset int)
	// AddShort takes the next packets, from this place on, each for one bucket
	// with a short key. It stops at a long key, and returns how many it took.
	AddShort(w *session.Batch, keys []session.ShortKey, offset int) int
}

func commonDigester(sinks []Sink) (common Digester) {
	for i, sink := range sinks {
		digesting, ok := sink.(DigestingSink)
		if !ok || i > 0 && digesting.Digester() != common {
			return nil
		}
		common = digesting.Digester()
	}
	return common
}

// partPackets makes a part's Layers and Entries fit in the first cache.
const partPackets = 128

// A part is scratch space for a few packets of a window.
type part struct {
	session.Batch
	keys [partPackets]session.ShortKey
}

var spareParts = sync.Pool{New: func() any { return new(part) }}

// prepareInParts prepares and keys a window for the digester. It gives up, and
// reports false, if it meets a fragment, since those need their Layers later.
func (p *pipeline) prepareInParts(w *parcel) bool {
	part := spareParts.Get().(*part)
	defer func() {
		part.Packets, part.Numbers = nil, nil
		spareParts.Put(part)
	}()
	p.digester.Begin(&w.Batch)
	w.Layers, w.Selected, w.Entries, w.Unclassified, w.written = w.Layers[:0], w.Selected[:0], w.Entries[:0], [session.Reasons]uint64{}, 0
	for offset := 0; offset < len(w.Packets); offset += partPackets {
		if !p.digestAtAGlance(w, part, offset, min(offset+partPackets, len(w.Packets))) {
			return false
		}
	}
	return true
}

// digestAtAGlance is digest, but dissects only the packets that need it.
func (p *pipeline) digestAtAGlance(w *parcel, part *part, start, end int) bool {
	if p.glancer == nil {
		return p.digest(w, &part.Batch, start, end)
	}
	keys := part.keys[:end-start]
	p.glancer.Keys(w.Packets[start:end], keys)
	for len(keys) > 0 {
		count := p.digester.AddShort(&w.Batch, keys, start)
		start, keys, w.written = start+count, keys[count:], w.written+uint64(count)
		for count = 0; count < len(keys) && keys[count].IsLong(); {
			count++
		}
		if count > 0 && !p.digest(w, &part.Batch, start, start+count) {
			return false
		}
		start, keys = start+count, keys[count:]
	}
	return true
}

// digest gives the digester some packets of a window, unless one is a fragment.
func (p *pipeline) digest(w *parcel, part *session.Batch, start, end int) bool {
	part.Packets, part.First = w.Packets[start:end], w.First+uint64(start)
	if len(w.Numbers) > 0 {
		part.Numbers = w.Numbers[start:end]
	}
	p.dissect(part, w)
	if len(w.fragments) > 0 || len(part.Selected) == 0 {
		return len(w.fragments) == 0
	}
	p.matcher.Select(part)
	p.assign(part)
	p.digester.Add(&w.Batch, part, start)
	w.written += enteredPackets(part)
	for reason, count := range part.Unclassified {
		w.Unclassified[reason] += count
	}
	return true
}
