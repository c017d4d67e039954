package open

import (
	"sync"

	"github.com/capsplit/capsplit/archive"
)

// observations are what has been learnt of a capture's inputs while they were read.
// An input may be read in part, and then again from its start.
type observations struct {
	mu        sync.Mutex
	inherited archive.Origin
	holesOf   map[*Input]uint64
	// compressed says that reading the inputs again would cost more than a copy.
	compressed bool
}

func (o *observations) inherit(origin archive.Origin) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.inherited |= origin
}

func (o *observations) origin() archive.Origin {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.inherited
}

// noteHoles takes how many holes one reading of an input has met so far.
func (o *observations) noteHoles(in *Input, count uint64) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.holesOf == nil {
		o.holesOf = map[*Input]uint64{}
	}
	o.holesOf[in] = max(o.holesOf[in], count)
	o.inherited |= archive.FromDamaged
}

func (o *observations) holes() (total uint64) {
	o.mu.Lock()
	defer o.mu.Unlock()
	for _, count := range o.holesOf {
		total += count
	}
	return total
}

func (o *observations) noteCompressed() {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.compressed = true
}

func (o *observations) hasCompressed() bool {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.compressed
}
