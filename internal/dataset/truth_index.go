package dataset

import (
	"cmp"
	"encoding/binary"
	"math"
	"slices"

	"github.com/capsplit/capsplit/pcapio/dissect"
	"github.com/cespare/xxhash/v2"
)

// A ruleIndex holds the rules of a truth file, and finds the first that fits a
// session without trying them all. Rules are grouped by a hash of the parts of a flow
// that they fix, and each group is an interval tree over the rules' times.
type ruleIndex struct {
	ruleList
	// patterns has the pattern of every rule, once.
	patterns []rulePattern
	// nodes has the trees one after another, and trees has the range of each by its key.
	nodes []ruleNode
	trees map[uint64]nodeRange
}

type nodeRange struct{ start, end uint32 }

// A rulePattern says which parts of a flow some rules fix. A file has only a few,
// so a session is looked up once for each, in a hash table.
type rulePattern struct {
	srcBits, dstBits           uint8
	srcPort, dstPort, protocol bool
}

func (r *rule) pattern() rulePattern {
	return rulePattern{
		srcBits:  r.src.bits,
		dstBits:  r.dst.bits,
		srcPort:  r.srcPort.low == r.srcPort.high,
		dstPort:  r.dstPort.low == r.dstPort.high,
		protocol: r.protocol != 0,
	}
}

func (r *rule) key() uint64 {
	return r.pattern().key(&dissect.Flow{Src: r.src.address, Dst: r.dst.address, SrcPort: r.srcPort.low, DstPort: r.dstPort.low, Protocol: r.protocol})
}

// key hashes the parts of a flow that the pattern fixes.
func (p rulePattern) key(f *dissect.Flow) uint64 {
	var fixed [39]byte
	src, dst := networkOf(&f.Src, 0, p.srcBits), networkOf(&f.Dst, 0, p.dstBits)
	copy(fixed[:], src.address[:])
	copy(fixed[16:], dst.address[:])
	fixed[32], fixed[33] = p.srcBits, p.dstBits
	if p.srcPort {
		binary.BigEndian.PutUint16(fixed[34:], f.SrcPort)
	}
	if p.dstPort {
		binary.BigEndian.PutUint16(fixed[36:], f.DstPort)
	}
	if p.protocol {
		fixed[38] = f.Protocol
	}
	return xxhash.Sum64(fixed[:])
}

// A ruleNode stands for a rule in an interval tree. The rules of one key are sorted
// by start, and the middle node of any range is the root of its subtree.
type ruleNode struct {
	key uint64
	// latestEnd and firstRule are the latest end and the lowest number in the subtree.
	latestEnd       int64
	rule, firstRule uint32
}

// A ruleList grows by pages, so that a long file needs no second copy.
type ruleList struct {
	pages [][]rule
	count uint32
}

const rulesInPage = 1024

func (l *ruleList) at(number uint32) *rule { return &l.pages[number/rulesInPage][number%rulesInPage] }

func (l *ruleList) add(r rule) {
	if l.count%rulesInPage == 0 {
		l.pages = append(l.pages, make([]rule, rulesInPage))
	}
	*l.at(l.count) = r
	l.count++
}

// build makes the trees, once all rules are added.
func (x *ruleIndex) build() {
	x.nodes = make([]ruleNode, x.count)
	x.trees = map[uint64]nodeRange{}
	for number := range x.count {
		r := x.at(number)
		x.nodes[number] = ruleNode{key: r.key(), rule: number}
		if !slices.Contains(x.patterns, r.pattern()) {
			x.patterns = append(x.patterns, r.pattern())
		}
	}
	slices.SortFunc(x.nodes, func(a, b ruleNode) int {
		if a.key != b.key {
			return cmp.Compare(a.key, b.key)
		}
		return cmp.Or(cmp.Compare(x.at(a.rule).start, x.at(b.rule).start), cmp.Compare(a.rule, b.rule))
	})
	for start, end := 0, 0; start < len(x.nodes); start = end {
		for end < len(x.nodes) && x.nodes[end].key == x.nodes[start].key {
			end++
		}
		x.summarize(x.nodes[start:end])
		x.trees[x.nodes[start].key] = nodeRange{uint32(start), uint32(end)}
	}
}

const noRule = math.MaxUint32

// summarize sets latestEnd and firstRule throughout a tree, and returns those of its root.
func (x *ruleIndex) summarize(tree []ruleNode) (latestEnd int64, firstRule uint32) {
	if len(tree) == 0 {
		return math.MinInt64, noRule
	}
	root := &tree[len(tree)/2]
	leftEnd, leftRule := x.summarize(tree[:len(tree)/2])
	rightEnd, rightRule := x.summarize(tree[len(tree)/2+1:])
	root.latestEnd = max(leftEnd, rightEnd, x.at(root.rule).end)
	root.firstRule = min(leftRule, rightRule, root.rule)
	return root.latestEnd, root.firstRule
}

// search returns the first rule of a tree that fits, if that comes before best.
func (x *ruleIndex) search(tree []ruleNode, f *dissect.Flow, when int64, best uint32) uint32 {
	for len(tree) > 0 {
		root := &tree[len(tree)/2]
		if root.latestEnd < when || root.firstRule >= best {
			break
		}
		best = x.search(tree[:len(tree)/2], f, when, best)
		r := x.at(root.rule)
		if r.start > when {
			break
		}
		if root.rule < best && when <= r.end && r.fits(f) {
			best = root.rule
		}
		tree = tree[len(tree)/2+1:]
	}
	return best
}

// firstFitting returns the number of the first rule that fits a flow at a time, or
// best if that is lower.
func (x *ruleIndex) firstFitting(flow *dissect.Flow, when int64, best uint32) uint32 {
	for _, p := range x.patterns {
		tree := x.trees[p.key(flow)]
		best = x.search(x.nodes[tree.start:tree.end], flow, when, best)
	}
	return best
}
