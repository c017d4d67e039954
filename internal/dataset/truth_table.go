package dataset

import (
	"cmp"
	"encoding/binary"
	"math"
	"slices"
	"time"

	"github.com/cespare/xxhash/v2"

	"github.com/capsplit/capsplit/pcapio"
	"github.com/capsplit/capsplit/pcapio/dissect"
)

// This file reads a truth file: a table, as a spreadsheet saves it, whose rows
// give a label to the sessions that fit their addresses, ports, protocol and times.
//
// Whatever could be read in two ways is an error that names the line and the remedy.
// A Truth is read-only, and may be used from many goroutines.

// A network is the addresses that share the first bits. Version 0 stands for any address.
type network struct {
	address       dissect.Addr
	version, bits uint8
}

func networkOf(address *dissect.Addr, version, bits uint8) network {
	n := network{version: version, bits: bits}
	if whole := copy(n.address[:], address[:bits/8]); bits%8 != 0 {
		n.address[whole] = address[whole] &^ (0xff >> (bits % 8))
	}
	return n
}

func (n *network) has(address *dissect.Addr, version uint8) bool {
	return n.version == 0 || *n == networkOf(address, version, n.bits)
}

type portRange struct{ low, high uint16 }

var anyPort = portRange{0, math.MaxUint16}

func (r portRange) has(port uint16) bool { return r.low <= port && port <= r.high }

// A rule is one row of the file.
type rule struct {
	// start and end are nanoseconds since 1970, and both count as inside.
	start, end       int64
	src, dst         network
	srcPort, dstPort portRange
	// protocol is 0 for either.
	protocol uint8
	label    uint32
}

func (r *rule) fits(f *dissect.Flow) bool {
	return (r.protocol == 0 || r.protocol == f.Protocol) && r.srcPort.has(f.SrcPort) && r.dstPort.has(f.DstPort) &&
		r.src.has(&f.Src, f.Version) && r.dst.has(&f.Dst, f.Version)
}

// A pattern says which parts of a flow some rules fix. A file has only a few,
// so a session is looked up once for each, in a hash table.
type pattern struct {
	srcBits, dstBits           uint8
	srcPort, dstPort, protocol bool
}

func (r *rule) pattern() pattern {
	return pattern{r.src.bits, r.dst.bits, r.srcPort.low == r.srcPort.high, r.dstPort.low == r.dstPort.high, r.protocol != 0}
}

func (r *rule) key() uint64 {
	return r.pattern().key(&dissect.Flow{Src: r.src.address, Dst: r.dst.address, SrcPort: r.srcPort.low, DstPort: r.dstPort.low, Protocol: r.protocol})
}

func (p pattern) key(f *dissect.Flow) uint64 {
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

// A node stands for a rule in an interval tree. The rules of one key are sorted
// by start, and the middle one of any stretch is the root of that stretch.
type node struct {
	key uint64
	// latestEnd and firstRule are those of the whole stretch.
	latestEnd       int64
	rule, firstRule uint32
}

// A Truth finds the label of a session.
type Truth struct {
	labels   []string
	rules    ruleList
	patterns []pattern
	nodes    []node
	trees    map[uint64][2]uint32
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

func (t *Truth) index() {
	t.nodes, t.trees = make([]node, t.rules.count), map[uint64][2]uint32{}
	for number := range t.rules.count {
		r := t.rules.at(number)
		t.nodes[number] = (node{key: r.key(), rule: number})
		if !slices.Contains(t.patterns, r.pattern()) {
			t.patterns = append(t.patterns, r.pattern())
		}
	}
	slices.SortFunc(t.nodes, func(a, b node) int {
		if a.key != b.key {
			return cmp.Compare(a.key, b.key)
		}
		return cmp.Or(cmp.Compare(t.rules.at(a.rule).start, t.rules.at(b.rule).start), cmp.Compare(a.rule, b.rule))
	})
	for start, end := 0, 0; start < len(t.nodes); start = end {
		for end < len(t.nodes) && t.nodes[end].key == t.nodes[start].key {
			end++
		}
		t.grow(t.nodes[start:end])
		t.trees[t.nodes[start].key] = [2]uint32{uint32(start), uint32(end)}
	}
}

const noRule = math.MaxUint32

func (t *Truth) grow(tree []node) (latestEnd int64, firstRule uint32) {
	if len(tree) == 0 {
		return math.MinInt64, noRule
	}
	root := &tree[len(tree)/2]
	leftEnd, leftRule := t.grow(tree[:len(tree)/2])
	rightEnd, rightRule := t.grow(tree[len(tree)/2+1:])
	root.latestEnd, root.firstRule = max(leftEnd, rightEnd, t.rules.at(root.rule).end), min(leftRule, rightRule, root.rule)
	return root.latestEnd, root.firstRule
}

// search returns the first rule of a tree that fits, if that comes before best.
func (t *Truth) search(tree []node, f *dissect.Flow, when int64, best uint32) uint32 {
	for len(tree) > 0 {
		root := &tree[len(tree)/2]
		if root.latestEnd < when || root.firstRule >= best {
			break
		}
		best = t.search(tree[:len(tree)/2], f, when, best)
		r := t.rules.at(root.rule)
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

// Label returns that of the first row that fits a flow, in either direction, at
// the time of its first packet. It is empty if there is none.
func (t *Truth) Label(flow dissect.Flow, first pcapio.Time) string {
	best, when := uint32(noRule), nanoseconds(time.Unix(first.Seconds, int64(first.Nanos)))
	for range 2 {
		for _, p := range t.patterns {
			tree := t.trees[p.key(&flow)]
			best = t.search(t.nodes[tree[0]:tree[1]], &flow, when, best)
		}
		flow.Src, flow.Dst, flow.SrcPort, flow.DstPort = flow.Dst, flow.Src, flow.DstPort, flow.SrcPort
	}
	if best == noRule {
		return ""
	}
	return t.labels[t.rules.at(best).label]
}

// Labels returns each label of the file once.
func (t *Truth) Labels() []string {
	return slices.DeleteFunc(slices.Clone(t.labels), func(label string) bool { return label == "" })
}

// Span returns the earliest and the latest time that the file names, if it names any.
func (t *Truth) Span() (first, last time.Time, ok bool) {
	earliest, latest := int64(math.MaxInt64), int64(math.MinInt64)
	for number := range t.rules.count {
		r := t.rules.at(number)
		for _, moment := range [...]int64{r.start, r.end} {
			if moment != math.MinInt64 && moment != math.MaxInt64 {
				earliest, latest = min(earliest, moment), max(latest, moment)
			}
		}
	}
	return time.Unix(0, earliest).UTC(), time.Unix(0, latest).UTC(), earliest <= latest
}

// nanoseconds counts from 1970, and stops at the limits of its type.
func nanoseconds(t time.Time) int64 { return int64(t.Sub(time.Unix(0, 0))) }
