package truth

import (
	"context"
	"math"
	"slices"
)

// A tree finds the rows that fit a query without trying them all. It is a k-d tree
// over the bounds of the rows' intervals, in which each node knows the box around its
// rows. So ports, networks and times all narrow a search, whichever a file has.
type tree struct {
	// pages hold the rows, so that a long file needs no second copy while it is read.
	pages []*[rowsInPage]row
	count int
	root  *node
}

const (
	rowsInPage = 1024
	rowsInLeaf = 32
)

type node struct {
	bounds box
	// lowest is the lowest number of a row below the node.
	lowest uint32
	// A leaf has no children. Its rows from start to distinct differ from each other, and
	// those from there to end are equal to one of them.
	start, distinct, end uint32
	left, right          *node
}

func (t *tree) at(position uint32) *row { return &t.pages[position/rowsInPage][position%rowsInPage] }

func (t *tree) swap(a, b uint32) { *t.at(a), *t.at(b) = *t.at(b), *t.at(a) }

func (t *tree) add(r row) *row {
	if t.count%rowsInPage == 0 {
		t.pages = append(t.pages, new([rowsInPage]row))
	}
	added := t.at(uint32(t.count))
	*added = r
	t.count++
	return added
}

// build arranges the rows, once all are added.
func (t *tree) build(ctx context.Context) (err error) {
	if t.count > 0 {
		t.root, err = t.newNode(ctx, 0, uint32(t.count), 0)
	}
	return err
}

// An axis is the lower or the upper bound in one dimension.
type axis int

const axes = 2 * dimensions

func (a axis) of(r *row) uint64 {
	bounds := r.interval(int(a % dimensions))
	if a < dimensions {
		return bounds.low
	}
	return bounds.high
}

func (t *tree) newNode(ctx context.Context, start, end uint32, next axis) (n *node, err error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	along, pivot, ok := t.chooseSplit(start, end, next)
	if !ok {
		return t.newLeaf(start, end), nil
	}
	middle := t.partition(start, end, along, pivot)
	n = new(node)
	if n.left, err = t.newNode(ctx, start, middle, along+1); err != nil {
		return nil, err
	}
	if n.right, err = t.newNode(ctx, middle, end, along+1); err != nil {
		return nil, err
	}
	if n.right.lowest < n.left.lowest { // a search for the first row goes left first
		n.left, n.right = n.right, n.left
	}
	n.bounds, n.lowest = n.left.bounds, n.left.lowest
	for dimension, bounds := range n.right.bounds {
		n.include(dimension, bounds)
	}
	return n, nil
}

func (n *node) include(dimension int, more interval) {
	bounds := &n.bounds[dimension]
	*bounds = interval{min(bounds.low, more.low), max(bounds.high, more.high)}
}

// chooseSplit returns the next axis in which some rows differ, and a value near their
// median that has rows below it. It returns false if the rows belong in one leaf.
func (t *tree) chooseSplit(start, end uint32, next axis) (along axis, pivot uint64, ok bool) {
	if end-start <= rowsInLeaf {
		return 0, 0, false
	}
	var sample [15]*row
	for i := range sample {
		sample[i] = t.at(start + (end-start)/uint32(len(sample))*uint32(i))
	}
	// The sample must have a row that differs from the first, however rare such rows are.
	var first box
	for dimension := range first {
		first[dimension] = sample[0].interval(dimension)
	}
	for position := start + 1; position < end && sample[1].hasBox(&first); position++ {
		sample[1] = t.at(position)
	}
	for turn := range axis(axes) {
		along = (next + turn) % axes
		var values [len(sample)]uint64
		for i, r := range sample {
			values[i] = along.of(r)
		}
		slices.Sort(values[:])
		for _, value := range values[len(values)/2:] {
			if value > values[0] {
				return along, value, true
			}
		}
	}
	return 0, 0, false
}

func (c *conditions) hasBox(b *box) bool {
	for dimension, bounds := range b {
		if c.interval(dimension) != bounds {
			return false
		}
	}
	return true
}

// partition moves the rows below a pivot to the front, and returns where the others begin.
func (t *tree) partition(start, end uint32, along axis, pivot uint64) uint32 {
	for start < end {
		switch {
		case along.of(t.at(start)) < pivot:
			start++
		case along.of(t.at(end-1)) >= pivot:
			end--
		default:
			t.swap(start, end-1)
			start, end = start+1, end-1
		}
	}
	return start
}

// newLeaf lets the first of several equal rows stand for them all. No split parts equal rows.
func (t *tree) newLeaf(start, end uint32) *node {
	n := &node{lowest: math.MaxUint32, start: start, distinct: start, end: end}
	for dimension := range n.bounds {
		n.bounds[dimension] = t.at(start).interval(dimension)
	}
	for position := start; position < end; position++ {
		r := t.at(position)
		n.lowest = min(n.lowest, r.number)
		if equal := t.equalIn(n, r); equal != nil {
			if r.label != equal.label {
				equal.label = conflicting
			}
			equal.number, r.number = min(equal.number, r.number), max(equal.number, r.number)
			continue
		}
		for dimension := range n.bounds {
			n.include(dimension, r.interval(dimension))
		}
		t.swap(position, n.distinct)
		n.distinct++
	}
	return n
}

// equalIn returns the row that stands for r in a leaf, or nil.
func (t *tree) equalIn(leaf *node, r *row) *row {
	for position := leaf.start; position < leaf.distinct; position++ {
		if other := t.at(position); other.conditions == r.conditions {
			return other
		}
	}
	return nil
}

// search calls visit for the distinct rows that fit a query and have a number below
// *limit, which visit may lower.
func (t *tree) search(n *node, query *box, limit *uint32, visit func(*row)) {
	if n == nil || n.lowest >= *limit {
		return
	}
	for dimension, wanted := range query {
		if !n.bounds[dimension].overlaps(wanted) {
			return
		}
	}
	for position := n.start; position < n.distinct; position++ {
		if r := t.at(position); r.number < *limit && r.fits(query) {
			visit(r)
		}
	}
	t.search(n.left, query, limit, visit)
	t.search(n.right, query, limit, visit)
}

// each calls visit for all distinct rows that fit a query.
func (t *tree) each(query *box, visit func(*row)) {
	limit := uint32(math.MaxUint32)
	t.search(t.root, query, &limit, visit)
}

// first returns the row with the lowest number that fits a query, or nil.
func (t *tree) first(query *box) (found *row) {
	limit := uint32(math.MaxUint32)
	t.search(t.root, query, &limit, func(r *row) { found, limit = r, r.number })
	return found
}

// eachCopy calls visit for each row below a node for which an equal one stands.
func (t *tree) eachCopy(n *node, visit func(duplicate, original *row)) {
	if n == nil {
		return
	}
	for position := n.distinct; position < n.end; position++ {
		visit(t.at(position), t.equalIn(n, t.at(position)))
	}
	t.eachCopy(n.left, visit)
	t.eachCopy(n.right, visit)
}
