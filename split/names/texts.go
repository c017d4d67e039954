package names

import (
	"hash/maphash"
	"strings"
	"sync"
	"sync/atomic"
)

// sessionTexts keeps each name once for all shards. So the memory that names take, and
// whether it passes the budget, does not depend on the number of threads.
type sessionTexts struct {
	seed    maphash.Seed
	stripes [stripes]struct {
		sync.Mutex
		pool[string]
	}
	// budget is 0 if there is none.
	budget int64
	used   atomic.Int64
}

// stripes is how many locks the shards contend for.
const stripes = 64

// What the budget is charged, besides the bytes of a name. An index has a key for each label.
const textCost, labelCost, linkCost = 64, 8, 32

// add returns a name's place, which is never 0.
func (t *sessionTexts) add(name string) uint32 {
	number := uint32(maphash.String(t.seed, name) % stripes)
	stripe := &t.stripes[number]
	stripe.Lock()
	defer stripe.Unlock()
	known := len(stripe.values)
	place := stripe.add(name)
	if len(stripe.values) > known {
		t.charge(textCost + len(name) + labelCost*strings.Count(name, "."))
	}
	return place*stripes + number
}

// at is for after the analysis.
func (t *sessionTexts) at(place uint32) []string {
	i := place / stripes
	return t.stripes[place%stripes].values[i-1 : i : i]
}

func (t *sessionTexts) charge(bytes int) {
	if t.budget > 0 {
		t.used.Add(int64(bytes))
	}
}

func (t *sessionTexts) isOverBudget() bool { return t.budget > 0 && t.used.Load() > t.budget }

// seal frees what only adding needs, and over the budget all.
func (t *sessionTexts) seal() {
	for i := range t.stripes {
		stripe := &t.stripes[i]
		stripe.Lock()
		stripe.places = nil
		if t.isOverBudget() {
			stripe.values = nil
		}
		stripe.Unlock()
	}
}
