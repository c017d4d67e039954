package zstdenc

import (
	"math"
	"slices"
	"unsafe"
)

const (
	// A hash chain links each position to the last with the same first four bytes, and up
	// to chainDepth of those are tried. So is the last with the same first eight bytes.
	chainBits, longBits, chainWindow = 18, 20, 1 << 21
	chainDepth                       = 8
	// A match this long is taken without a look at the positions inside it.
	longEnough = 192
)

// An optimiser finds the sequences of a block that cost the fewest bits, as a
// shortest path over its bytes. It takes its prices from a first, quick parse.
type optimiser struct {
	heads [1 << chainBits]uint32
	longs [1 << longBits]uint32
	chain []uint32
	// linked is how far the frame has been put into the chains.
	linked int
	prices prices
	nodes  []node
}

// A node is the cheapest known path to a position in the block.
type node struct {
	price int32
	// length is that of the match that ends here, or 0 after a literal.
	length, distance uint32
	// literals is how many have come since the last match.
	literals uint32
	recent   repeatOffsets
}

// prices are in sixteenths of a bit.
type prices struct {
	bytes                      [256]int32
	literals, lengths, offsets [maxCodes]int32
}

const oneBit = 16

func (p *prices) learn(content []byte, list []sequence) {
	*p = prices{}
	for _, seq := range list {
		for _, b := range content[:seq.literals] {
			p.bytes[b]++
		}
		content = content[seq.literals+seq.length:]
		p.literals[literalsCode(seq.literals)]++
		p.lengths[lengthCode(seq.length-leastMatch)]++
		p.offsets[offsetCode(seq.offset)]++
	}
	for _, b := range content {
		p.bytes[b]++
	}
	for _, counts := range [...][]int32{p.bytes[:], p.literals[:], p.lengths[:], p.offsets[:]} {
		// A symbol that the first parse did not use still needs a finite price.
		var total int32
		for _, count := range counts {
			total += count
		}
		floor := total>>11 + 1
		for i, count := range counts {
			counts[i] = bitsFor(total+floor*int32(len(counts))) - bitsFor(count+floor)
		}
	}
	for code := range maxCodes {
		p.literals[code] += oneBit * int32(literalsExtraBits[code])
		p.lengths[code] += oneBit * int32(lengthExtraBits[code])
		p.offsets[code] += oneBit * int32(code)
	}
}

// bitsFor is a binary logarithm in integers, so that every processor gets the same.
func bitsFor(count int32) int32 {
	const sixteenths = "\x00\x01\x03\x04\x05\x06\x07\x08\x09\x0a\x0b\x0c\x0d\x0e\x0f\x0f"
	whole := offsetCode(uint32(count))
	return oneBit*int32(whole) + int32(sixteenths[uint64(count)<<4>>whole&15])
}

func (p *prices) ofLiterals(count uint32) int32 { return p.literals[literalsCode(count)%maxCodes] }

func (o *optimiser) startFrame() {
	clear(o.heads[:])
	clear(o.longs[:])
	o.linked = 1
}

// link puts the positions before end into the chains.
func (o *optimiser) link(src unsafe.Pointer, end int) {
	for ; o.linked < end; o.linked++ {
		short, long := o.slots(wordAt(src, o.linked))
		o.chain[o.linked%chainWindow] = *short
		*short = uint32(o.linked)
		*long = uint32(o.linked)
	}
}

func (o *optimiser) slots(word uint64) (short, long *uint32) {
	return &o.heads[word<<32*hashFactor>>(64-chainBits)], &o.longs[word*hashFactor>>(64-longBits)]
}

// improve replaces the sequences that the matcher has found for the block from start to
// end. Before has the repeat offsets at the block's start.
func (o *optimiser) improve(m *matcher, start, end int, before repeatOffsets) {
	o.prices.learn(m.src[start:end], m.list[:m.count])
	if o.chain == nil {
		o.chain = make([]uint32, chainWindow)
		o.nodes = make([]node, BlockBytes+2)
	}
	src := unsafe.Pointer(unsafe.SliceData(m.src[:end+Slack]))
	nodes := o.nodes[:end-start+2]
	p := &o.prices
	for i := range nodes {
		nodes[i].price = math.MaxInt32
	}
	nodes[0] = node{price: p.ofLiterals(0), recent: before}
	quick := quickParse{list: m.list[:m.count]}
	for i, quiet := 0, 0; i < end-start; {
		here := &nodes[i]
		if here.length > 0 {
			from := &nodes[i-int(here.length)]
			here.literals, here.recent = 0, from.recent
			here.recent.use(here.distance, from.literals)
		}
		// Inside a match that is already paid for, there is little to gain.
		promising := nodes[i+1].price > here.price+oneBit/2
		price := here.price + p.bytes[m.src[start+i]] + p.ofLiterals(here.literals+1) - p.ofLiterals(here.literals)
		if price <= nodes[i+1].price {
			nodes[i+1] = node{price: price, literals: here.literals + 1, recent: here.recent}
		}
		step := 1
		// Where nothing has matched for long, as in encrypted payload, few positions are tried.
		const longQuiet, sparse = 96, 8
		quiet++
		if promising && (quiet < longQuiet || quiet%sparse == 0 || quick.begins(i)) {
			longest := o.tryMatches(src, start+i, end, nodes[i:], quick.distanceAt(i))
			if longest > leastMatch {
				quiet = 0
			}
			if longest >= longEnough {
				step = longest
			}
		}
		i += step
	}
	m.count = 0
	m.covered = start
	m.recent = before
	o.follow(m, start, nodes[:end-start+1])
}

// A quickParse walks along the matcher's sequences. Their distances are good hints, since
// the matcher knows which records are alike.
type quickParse struct {
	list []sequence
	// covered is where those end that have left the list, and distance the last new one among them.
	covered, distance int
}

// begins reports whether a match has begun since the last distanceAt.
func (q *quickParse) begins(at int) bool {
	return len(q.list) > 0 && q.covered+int(q.list[0].literals) <= at
}

// distanceAt returns 0 if there is none yet. Positions must come in order.
func (q *quickParse) distanceAt(at int) int {
	for ; q.begins(at); q.list = q.list[1:] {
		first := &q.list[0]
		q.covered += int(first.literals + first.length)
		if int(first.offset) > len(repeatOffsets{}) {
			q.distance = int(first.offset) - len(repeatOffsets{})
		}
	}
	return q.distance
}

// tryMatches offers the matches at a position to the nodes that they reach, and
// returns the length of the longest. The first node is that position's.
func (o *optimiser) tryMatches(src unsafe.Pointer, at, end int, nodes []node, hint int) (longest int) {
	here, p := &nodes[0], &o.prices
	try := func(distance, shortest int) {
		length := matchEnd(src, at, end, distance) - at
		if length < shortest {
			return
		}
		after := here.recent
		base := here.price + p.offsets[offsetCode(after.use(uint32(distance), here.literals))] + p.literals[0]
		for n := length; n >= shortest && n > length-longEnough; n-- {
			if price := base + p.lengths[lengthCode(uint32(n-leastMatch))%maxCodes]; price < nodes[n].price {
				nodes[n].price = price
				nodes[n].length = uint32(n)
				nodes[n].distance = uint32(distance)
			}
		}
		longest = max(longest, length)
	}
	for _, distance := range here.recent {
		if int(distance) <= at {
			try(int(distance), leastMatch)
		}
	}
	if hint > 0 && !slices.Contains(here.recent[:], uint32(hint)) {
		try(hint, leastMatch)
	}
	o.link(src, at)
	short, long := o.slots(wordAt(src, at))
	for earlier, left := int(*short), chainDepth; left > 0 && earlier > 0 && at-earlier <= maxDistance && longest < longEnough; left-- {
		// Only a match that is longer can be worth its greater distance.
		if next := max(longest, leastMatch); byte(wordAt(src, at+next)) == byte(wordAt(src, earlier+next)) {
			try(at-earlier, next+1)
		}
		if at-earlier >= chainWindow {
			break // its link has been overwritten
		}
		earlier = int(o.chain[earlier%chainWindow])
	}
	if earlier := int(*long); earlier > 0 && at-earlier <= maxDistance && longest < longEnough {
		try(at-earlier, max(longest, leastMatch)+1)
	}
	return longest
}

// follow gives the matcher the matches on the way to the last node.
func (*optimiser) follow(m *matcher, start int, nodes []node) {
	// On the way back, each match's price becomes the end of the next one.
	next := 0
	for i := len(nodes) - 1; i > 0; {
		if n := &nodes[i]; n.length > 0 {
			n.price = int32(next)
			next = i
			i -= int(n.length)
		} else {
			i--
		}
	}
	for ; next > 0; next = int(nodes[next].price) {
		n := &nodes[next]
		m.add(start+next-int(n.length), int(n.length), int(n.distance))
	}
}
