package open

import (
	"sync"

	"github.com/capsplit/capsplit/archive"
)

// A history is what has been learnt of a capture's inputs while they were read.
// An input may be read in part, and then again from its start.
type history struct {
	mu        sync.Mutex
	inherited archive.Origin
	holesOf   map[*Input]uint64
	// compressed says that reading the inputs again would cost more than a copy.
	compressed bool
}

func (h *history) inherit(origin archive.Origin) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.inherited |= origin
}

func (h *history) origin() archive.Origin {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.inherited
}

// noteHoles takes how many holes one reading of an input has met so far.
func (h *history) noteHoles(in *Input, count uint64) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.holesOf == nil {
		h.holesOf = map[*Input]uint64{}
	}
	h.holesOf[in], h.inherited = max(h.holesOf[in], count), h.inherited|archive.FromDamaged
}

func (h *history) holes() (total uint64) {
	h.mu.Lock()
	defer h.mu.Unlock()
	for _, count := range h.holesOf {
		total += count
	}
	return total
}

func (h *history) markCostly() {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.compressed = true
}

func (h *history) costly() bool {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.compressed
}
