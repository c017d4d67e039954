package ngfile

import (
	"slices"

	"github.com/cespare/xxhash/v2"

	"github.com/capsplit/capsplit/internal/bucket"
	"github.com/capsplit/capsplit/internal/dissect"
	"github.com/capsplit/capsplit/internal/pcapio"
)

// The types of name record. Frozen: they are pcapng's.
const (
	ipv4Record = 1
	ipv6Record = 2
	macRecord  = 3
)

// An address is what a name record is about.
type address struct {
	recordType uint16
	bytes      dissect.Addr
}

func addressOf(recordType uint16, value []byte) (a address, ok bool) {
	sizes := [...]int{ipv4Record: 4, ipv6Record: 16, macRecord: 6}
	if int(recordType) >= len(sizes) || len(value) <= sizes[recordType] {
		return a, false
	}
	a.recordType = recordType
	copy(a.bytes[:], value[:sizes[recordType]])
	return a, true
}

// appendEnds appends a flow's distinct addresses. The key of a host has no Dst.
func appendEnds(dst []address, flow *dissect.Flow) []address {
	if flow.Version == 0 {
		return dst
	}
	recordType := uint16(ipv4Record)
	if flow.Version == 6 {
		recordType = ipv6Record
	}
	dst = append(dst, address{recordType, flow.Src})
	if flow.Dst != flow.Src && flow.Dst != (dissect.Addr{}) {
		dst = append(dst, address{recordType, flow.Dst})
	}
	return dst
}

// A sketch is a Bloom filter of addresses. It keeps a file's memory fixed, at
// the price of spare names in a file of more than a few dozen hosts. Its hash is
// not seeded, so that the output is the same in every run.
type sketch [8]uint64

func sketchOf(a address) (s sketch) {
	hash := xxhash.Sum64(a.bytes[:]) + uint64(a.recordType)
	for i := range s {
		s[i] = 1 << (hash >> (6 * i) % 64)
	}
	return s
}

func (s *sketch) has(one *sketch) bool {
	for i := range s {
		if s[i]&one[i] == 0 {
			return false
		}
	}
	return true
}

func (s *sketch) add(one *sketch) {
	for i := range s {
		s[i] |= one[i]
	}
}

type fileAddress struct {
	file    bucket.Key
	address address
}

// names gives each file the name records of its addresses.
//
// Capture tools often write names last, so it must know which files had which
// addresses. Those in a file's key cost nothing to track. Others are sketched.
type names struct {
	records map[address][]string
	hasMACs bool

	// keyed lists the files whose keys hold addresses, for each of two epochs.
	keyed [2]roster
	// lessons counts the blocks that have brought new records.
	lessons  int
	sketches recent[bucket.Key, *sketch]
	given    recent[fileAddress, struct{}] // of addresses that are not in the key
}

func newNames() names { return names{records: map[address][]string{}} }

func (n *names) age() {
	n.keyed = [2]roster{n.keyed[1]}
	n.sketches.age()
	n.given.age()
}

// supply appends the known names that a packet's file lacks.
func (n *names) supply(dst []byte, format pcapio.PcapngFormat, seen *sighting) []byte {
	key, flow := &seen.file.Flow, &seen.layers.Flow
	if seen.isNew && key.Version != 0 {
		n.keyed[1].add(seen.file)
		for _, a := range appendEnds(make([]address, 0, 2), key) {
			dst = n.appendRecords(dst, format, a)
		}
	}
	sameEnds := key.Src == flow.Src && key.Dst == flow.Dst || key.Src == flow.Dst && key.Dst == flow.Src
	if sameEnds && key.Version == flow.Version && seen.layers.IP == seen.layers.OuterIP && !n.hasMACs {
		return dst
	}
	inKey := appendEnds(make([]address, 0, 2), key)
	for _, a := range n.appendAddresses(make([]address, 0, 6), seen) {
		if slices.Contains(inKey, a) {
			continue
		}
		if a.recordType != macRecord {
			n.sketch(seen.file, a)
		}
		if len(n.records[a]) > 0 && n.given.add(fileAddress{*seen.file, a}) {
			dst = n.appendRecords(dst, format, a)
		}
	}
	return dst
}

func (n *names) appendAddresses(dst []address, seen *sighting) []address {
	dst = appendEnds(dst, &seen.layers.Flow)
	if seen.layers.IP != seen.layers.OuterIP {
		outer := seen.layers.Hosts(seen.frame)
		dst = appendEnds(dst, &outer)
	}
	if n.hasMACs {
		src, to, count := dissect.MACs(seen.packet.Interface.LinkType, seen.frame)
		for _, mac := range [][6]byte{src, to}[:count] {
			a := address{recordType: macRecord}
			copy(a.bytes[:], mac[:])
			dst = append(dst, a)
		}
	}
	return dst
}

func (n *names) sketch(file *bucket.Key, a address) {
	s, current := n.sketches.now[*file]
	if !current {
		if s, _ = n.sketches.get(*file); s == nil {
			s = new(sketch)
		}
		n.sketches.set(*file, s)
	}
	one := sketchOf(a)
	s.add(&one)
}

func (n *names) appendRecords(dst []byte, format pcapio.PcapngFormat, a address) []byte {
	for _, value := range n.records[a] {
		dst = format.AppendName(dst, a.recordType, []byte(value))
	}
	return dst
}

// A freshName is an address with the blocks of the records that it just gained.
type freshName struct {
	address address
	sketch  sketch
	blocks  []byte
}

// observe learns a block's records, and passes new ones to the files that have
// had their addresses.
func (n *names) observe(format pcapio.PcapngFormat, block pcapio.Block, late deliveries) {
	fresh, places := n.learn(format, block)
	if len(fresh) == 0 {
		return
	}
	// Most captures have a few such blocks, for which a search saves an index's
	// memory. One with a block for each host would take quadratic time.
	const maxSearches = 8
	n.lessons++
	for i := range n.keyed {
		if files := &n.keyed[i]; n.lessons <= maxSearches {
			for a, file := range files.from(0) {
				if place, found := places[a]; found {
					late[*file] = append(late[*file], fresh[place].blocks...)
				}
			}
		} else {
			for _, name := range fresh {
				for _, file := range files.having(name.address) {
					late[*file] = append(late[*file], name.blocks...)
				}
			}
		}
	}
	for file, s := range n.sketches.all() {
		for i := range fresh {
			if name := &fresh[i]; s.has(&name.sketch) && name.address.recordType != macRecord {
				late[file] = append(late[file], name.blocks...)
				n.given.add(fileAddress{file, name.address})
			}
		}
	}
}

func (n *names) learn(format pcapio.PcapngFormat, block pcapio.Block) (fresh []freshName, places map[address]int) {
	places = map[address]int{}
	for recordType, value := range block.Names() {
		a, ok := addressOf(recordType, value)
		if !ok || slices.Contains(n.records[a], string(value)) {
			continue
		}
		n.records[a] = append(n.records[a], string(value))
		n.hasMACs = n.hasMACs || recordType == macRecord
		place, found := places[a]
		if !found {
			place, places[a] = len(fresh), len(fresh)
			fresh = append(fresh, freshName{address: a, sketch: sketchOf(a)})
		}
		fresh[place].blocks = format.AppendName(fresh[place].blocks, recordType, value)
	}
	return fresh, places
}
