package names

import (
	"hash/maphash"
	"strings"
	"sync"
	"sync/atomic"
)

// A pool numbers distinct values from 1.
type pool[T comparable] struct {
	values []T
	ids    map[T]uint32
}

func (p *pool[T]) add(value T) (id uint32) {
	id = p.ids[value]
	if id == 0 {
		if p.ids == nil {
			p.ids = map[T]uint32{}
		}
		p.values = append(p.values, value)
		id = uint32(len(p.values))
		p.ids[value] = id
	}
	return id
}

// A nameTable keeps each name once for all shards. So the memory that names take, and
// whether it passes the budget, does not depend on the number of threads.
type nameTable struct {
	seed    maphash.Seed
	stripes [stripes]struct {
		sync.Mutex
		pool[string]
	}
	// budget is 0 if there is none.
	budget int64
	used   atomic.Int64
}

// A nameID is the number of a name in a nameTable, or 0 for none.
type nameID uint32

// stripes is the number of locks that the shards contend for.
const stripes = 64

// The budget is charged these, besides the bytes of a name.
const (
	nameCost  = 64
	labelCost = 8 // an index has a key for each label
	linkCost  = 32
)

func (t *nameTable) add(name string) nameID {
	number := uint32(maphash.String(t.seed, name) % stripes)
	stripe := &t.stripes[number]
	stripe.Lock()
	defer stripe.Unlock()
	known := len(stripe.values)
	id := stripe.add(name)
	if len(stripe.values) > known {
		t.charge(nameCost + len(name) + labelCost*strings.Count(name, "."))
	}
	return nameID(id*stripes + number)
}

// listOf returns a list of one name, without allocating. It takes no lock, so the analysis must have finished.
func (t *nameTable) listOf(id nameID) []string {
	i := id / stripes
	return t.stripes[id%stripes].values[i-1 : i : i]
}

func (t *nameTable) charge(bytes int) {
	if t.budget > 0 {
		t.used.Add(int64(bytes))
	}
}

func (t *nameTable) isOverBudget() bool { return t.budget > 0 && t.used.Load() > t.budget }

// seal frees what is needed only for adding names. Over the budget, it frees the names too.
func (t *nameTable) seal() {
	for i := range t.stripes {
		stripe := &t.stripes[i]
		stripe.Lock()
		stripe.ids = nil
		if t.isOverBudget() {
			stripe.values = nil
		}
		stripe.Unlock()
	}
}
