package match

import (
	"encoding/binary"
	"strings"
	"sync"
)

// A Picker reduces any number of names to the few that decide what they hit in
// some sets. It is safe for concurrent use.
type Picker struct {
	sets  []*Set
	mutex sync.RWMutex
	// firsts has, for each combination of keys, the name that stands for all that hit it.
	firsts map[string]string
}

// NewPicker returns a picker for the sets, of which some may be nil.
func NewPicker(sets ...*Set) *Picker {
	p := &Picker{firsts: map[string]string{}}
	for _, s := range sets {
		if s.UsesNames() {
			p.sets = append(p.sets, s)
		}
	}
	return p
}

// Pick returns "" for a name that hits nothing. Otherwise it returns a name that
// hits the same indicators, and the same one for all that do.
func (p *Picker) Pick(name string) string {
	var keys []byte
	for i, s := range p.sets {
		var m Match
		s.testName(name, &m)
		for _, key := range m.keys {
			keys = binary.AppendUvarint(append(keys, byte(i)), uint64(key))
		}
	}
	if keys == nil {
		return ""
	}
	p.mutex.RLock()
	first, found := p.firsts[string(keys)]
	p.mutex.RUnlock()
	if found {
		return first
	}
	p.mutex.Lock()
	defer p.mutex.Unlock()
	first = strings.Clone(name) // it may be a part of a large page
	p.firsts[string(keys)] = first
	return first
}
