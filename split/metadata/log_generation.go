package metadata

// A generation holds the entries of consecutive blocks, each once. Entries are referred to by their index.
type generation struct {
	entries []entry
	// ends has the number of entries after each block.
	ends   []int
	hashes map[uint64]struct{}
	// bytes estimates the generation's memory.
	bytes int

	byID map[identifier]*entryGroup
	// byPrefix has an index for each size of prefix that has been asked for. It lists
	// the first entries of up to two identifiers, which is enough to show ambiguity.
	byPrefix map[uint8]map[identifier][]int
}

// An entryGroup lists the entries of one identifier.
type entryGroup struct {
	entries []int
	claimed bool
}

func newGeneration() *generation {
	return &generation{hashes: map[uint64]struct{}{}, byID: map[identifier]*entryGroup{}, byPrefix: map[uint8]map[identifier][]int{}}
}

// end returns the number of entries in so many blocks.
func (g *generation) end(blocks int) int {
	if blocks == 0 {
		return 0
	}
	return g.ends[blocks-1]
}

func (g *generation) endBlock() {
	const blockOverhead = 16
	g.ends = append(g.ends, len(g.entries))
	g.bytes += blockOverhead
}

// has reports whether there is an entry whose data has this hash.
func (g *generation) has(hash uint64) bool {
	_, found := g.hashes[hash]
	return found
}

func (g *generation) add(e entry, hash uint64) {
	const entryOverhead, groupOverhead = 128, 128
	if g.has(hash) {
		return
	}
	g.hashes[hash] = struct{}{}
	number := len(g.entries)
	g.entries = append(g.entries, e)
	g.bytes += len(e.data) + entryOverhead
	group := g.byID[e.id]
	if group == nil {
		group = &entryGroup{}
		g.byID[e.id] = group
		g.bytes += groupOverhead
		for size := range g.byPrefix {
			g.indexPrefix(size, number)
		}
	}
	group.entries = append(group.entries, number)
}

func (g *generation) indexPrefix(size uint8, number int) {
	index := g.byPrefix[size]
	prefix := g.entries[number].id.prefix(size)
	if len(index[prefix]) < 2 {
		index[prefix] = append(index[prefix], number)
	}
}

// beginningWith returns the first entries of up to two identifiers that begin with a prefix.
func (g *generation) beginningWith(prefix identifier) []int {
	if g.byPrefix[prefix.size] == nil {
		g.byPrefix[prefix.size] = map[identifier][]int{}
		for number := range g.entries {
			if g.byID[g.entries[number].id].entries[0] == number {
				g.indexPrefix(prefix.size, number)
			}
		}
	}
	return g.byPrefix[prefix.size][prefix]
}
