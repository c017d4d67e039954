package dataset

import (
	"cmp"
	"math"
	"slices"
)

// A member counts the rows of one class in one unit. A unit, such as a session or a
// client, goes to one split as a whole.
type member struct{ unit, class, rows uint32 }

// A balancer assigns units to splits, so that each class comes near the shares. It
// lowers the sum, over classes and splits, of the squared rows too many or too
// few, divided by the size of the class.
//
// Every product is converted to float64, which forbids a fused multiply-add. That
// would round differently on some processors, and so give another split.
type balancer struct {
	shares Shares
	// sizes counts the rows of each class.
	sizes []int
	// members is sorted by unit, and starts has the index of each unit's first member.
	members []member
	starts  []uint32
	// splits has the split of each unit, counted from 0, and rowsInSplit the rows of each class in each split.
	splits      []uint8
	rowsInSplit [][splitCount]int
}

const (
	// maxRounds bounds the rounds of improvement, of which two or three are usually enough.
	maxRounds = 12
	// maxSwapped is how many units of each class are tried in pairs.
	maxSwapped = 48
	// leastGain keeps rounding errors from passing for a gain.
	leastGain = 1e-12
)

// balance returns the split of each unit. Units are numbered from 0 without gaps.
// It overwrites members.
func balance(members []member, sizes []int, shares Shares, rng random) []uint8 {
	b := &balancer{shares: shares, sizes: sizes, rowsInSplit: make([][splitCount]int, len(sizes))}
	b.setMembers(members)
	order := make([]uint32, len(b.splits))
	for i := range order {
		j := rng.below(i + 1)
		order[i], order[j] = order[j], uint32(i)
	}
	// Large units go first, so that small ones can even out what they leave. All
	// others keep their random order, or the test rows would be those of small units.
	var large []uint32
	order = slices.DeleteFunc(order, func(unit uint32) bool {
		isLarge := b.isLarge(unit)
		if isLarge {
			large = append(large, unit)
		}
		return isLarge
	})
	order = slices.Insert(order, 0, large...)
	for _, unit := range order {
		b.assign(unit, rng.below(splitCount))
	}
	for range maxRounds {
		if !b.moveUnits(order) && !b.swapUnits(order) {
			break
		}
	}
	for _, split := range []outcome{train, test, validation} {
		b.fill(uint8(split-train), order)
	}
	return b.splits
}

// setMembers sorts members by unit, and adds up those of one unit and class.
func (b *balancer) setMembers(members []member) {
	slices.SortFunc(members, func(a, b member) int { return cmp.Or(cmp.Compare(a.unit, b.unit), cmp.Compare(a.class, b.class)) })
	b.members = members[:0]
	for _, m := range members {
		last := len(b.members) - 1
		if last >= 0 && b.members[last].unit == m.unit && b.members[last].class == m.class {
			b.members[last].rows += m.rows
			continue
		}
		if int(m.unit) == len(b.starts) {
			b.starts = append(b.starts, uint32(len(b.members)))
		}
		b.members = append(b.members, m)
	}
	b.splits = make([]uint8, len(b.starts))
	b.starts = append(b.starts, uint32(len(b.members)))
}

func (b *balancer) membersOf(unit uint32) []member { return b.members[b.starts[unit]:b.starts[unit+1]] }

// isLarge reports whether a unit has more than a fiftieth of some class.
func (b *balancer) isLarge(unit uint32) bool {
	return slices.ContainsFunc(b.membersOf(unit), func(m member) bool { return m.rows > 1 && int(m.rows) > b.sizes[m.class]/50 })
}

// assign puts a unit into the split that is least full with half of it added, as
// Sainte-Laguë's method allots seats. A tie goes to the first split, counting from the split from.
func (b *balancer) assign(unit uint32, from int) {
	least := math.Inf(1)
	for i := range splitCount {
		split, fullness := (from+i)%splitCount, 0.0
		for _, m := range b.membersOf(unit) {
			rows, size := float64(m.rows), float64(b.sizes[m.class])
			fullness += float64(rows*float64(2*b.rowsInSplit[m.class][split]+int(m.rows))) / float64(size*size)
		}
		if share := b.shares[split]; share > 0 && fullness/share < least {
			least, b.splits[unit] = fullness/share, uint8(split)
		}
	}
	for _, m := range b.membersOf(unit) {
		b.rowsInSplit[m.class][b.splits[unit]] += int(m.rows)
	}
}

// gain returns by how much the sum would fall if a unit went to another split.
func (b *balancer) gain(unit uint32, to uint8) (gain float64) {
	from := b.splits[unit]
	for _, m := range b.membersOf(unit) {
		rowsInSplit, size := &b.rowsInSplit[m.class], float64(b.sizes[m.class])
		excess := float64(rowsInSplit[from]-rowsInSplit[to]-int(m.rows)) - float64(size*(b.shares[from]-b.shares[to]))
		gain += float64(float64(m.rows)*excess) / size
	}
	return gain
}

func (b *balancer) move(unit uint32, to uint8) {
	for _, m := range b.membersOf(unit) {
		b.rowsInSplit[m.class][b.splits[unit]] -= int(m.rows)
		b.rowsInSplit[m.class][to] += int(m.rows)
	}
	b.splits[unit] = to
}

// moveUnits moves each unit to another split if that gains.
func (b *balancer) moveUnits(order []uint32) (changed bool) {
	for _, unit := range slices.Backward(order) {
		for to := range uint8(splitCount) {
			if to != b.splits[unit] && b.shares[to] > 0 && b.gain(unit, to) > leastGain {
				b.move(unit, to)
				changed = true
			}
		}
	}
	return changed
}

// swapUnits exchanges pairs of units. In a class with few units, that may gain when no
// single move does.
func (b *balancer) swapUnits(order []uint32) (changed bool) {
	tried := make([][]uint32, len(b.sizes))
	for _, unit := range order {
		main := slices.MaxFunc(b.membersOf(unit), func(a, b member) int { return cmp.Compare(a.rows, b.rows) }).class
		if len(tried[main]) == maxSwapped {
			continue
		}
		for _, other := range tried[main] {
			changed = b.trySwap(unit, other) || changed
		}
		tried[main] = append(tried[main], unit)
	}
	return changed
}

func (b *balancer) trySwap(one, other uint32) bool {
	here, there := b.splits[one], b.splits[other]
	if here == there {
		return false
	}
	gain := b.gain(one, there)
	b.move(one, there)
	if gain+b.gain(other, here) > leastGain {
		b.move(other, here)
		return true
	}
	b.move(one, here)
	return false
}

// fill gives a split the smallest unit that can be spared of each class that it lacks.
// The sum may be lowest with no test row of a class, but such a dataset is of no use.
func (b *balancer) fill(split uint8, order []uint32) {
	type offer struct{ unit, rows uint32 }
	lacks := func(class int) bool {
		return b.rowsInSplit[class][split] == 0 && float64(b.sizes[class])*b.shares[split] >= 1
	}
	smallest := make([]offer, len(b.sizes))
	for _, unit := range order {
		for _, m := range b.membersOf(unit) {
			best := &smallest[m.class]
			if lacks(int(m.class)) && (best.rows == 0 || m.rows < best.rows) && b.canSpare(unit) {
				*best = offer{unit, m.rows}
			}
		}
	}
	for class, best := range smallest {
		if best.rows > 0 && lacks(class) && b.canSpare(best.unit) {
			b.move(best.unit, split)
		}
	}
}

// canSpare reports whether training and testing would keep all their classes without a unit.
func (b *balancer) canSpare(unit uint32) bool {
	from := b.splits[unit]
	isLast := func(m member) bool { return b.rowsInSplit[m.class][from] == int(m.rows) }
	return train+outcome(from) == validation || !slices.ContainsFunc(b.membersOf(unit), isLast)
}
