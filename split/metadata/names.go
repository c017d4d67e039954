package metadata

import (
	"slices"

	"github.com/capsplit/capsplit/pcapio"
	"github.com/capsplit/capsplit/pcapio/dissect"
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

// nameRecords gives each file the name records of its addresses.
//
// Capture tools often write names last, so it must know which files had which
// addresses. Those in a file's key are listed once, and others are asked for.
type nameRecords struct {
	records map[address][]string
	known   map[string]bool // the values of all records
	hasMACs bool

	// keyed lists the files whose keys hold addresses, for each of two epochs.
	keyed [2]roster
	// lessons counts the blocks that have brought new records.
	lessons  int
	audience *audience
}

// forget ends an epoch of a stream.
func (n *nameRecords) forget() { n.keyed = [2]roster{n.keyed[1]} }

// supply appends the known names that a packet's file lacks.
func (n *nameRecords) supply(dst []byte, format pcapio.PcapngFormat, seen *sighting) []byte {
	key, flow := &seen.File.Flow, &seen.Layers.Flow
	if seen.isNew && key.Version != 0 {
		n.keyed[1].add(seen.File)
		for _, a := range appendEnds(make([]address, 0, 2), key) {
			dst = n.appendRecords(dst, format, a)
		}
	}
	sameEnds := key.Src == flow.Src && key.Dst == flow.Dst || key.Src == flow.Dst && key.Dst == flow.Src
	if sameEnds && key.Version == flow.Version && seen.Layers.IP == seen.Layers.OuterIP && !n.hasMACs {
		return dst
	}
	inKey := appendEnds(make([]address, 0, 2), key)
	for _, a := range n.appendAddresses(make([]address, 0, 6), seen) {
		if !slices.Contains(inKey, a) && n.audience.ask(seen.File, topicOf(a)) {
			dst = n.appendRecords(dst, format, a)
		}
	}
	return dst
}

func (n *nameRecords) appendAddresses(dst []address, seen *sighting) []address {
	dst = appendEnds(dst, &seen.Layers.Flow)
	if seen.Layers.IP != seen.Layers.OuterIP {
		outer := seen.Layers.Hosts(seen.Frame)
		dst = appendEnds(dst, &outer)
	}
	if n.hasMACs {
		src, to, count := dissect.MACs(seen.linkType, seen.Frame)
		for _, mac := range [][6]byte{src, to}[:count] {
			a := address{recordType: macRecord}
			copy(a.bytes[:], mac[:])
			dst = append(dst, a)
		}
	}
	return dst
}

func (n *nameRecords) appendRecords(dst []byte, format pcapio.PcapngFormat, a address) []byte {
	for _, value := range n.records[a] {
		dst = format.AppendName(dst, a.recordType, []byte(value))
	}
	return dst
}

// A freshName is an address with the blocks of the records that it just gained.
type freshName struct {
	address address
	blocks  []byte
}

// observe learns a block's records, and passes new ones to the files that have
// had their addresses.
func (n *nameRecords) observe(format pcapio.PcapngFormat, block pcapio.Block, late deliveries) {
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
	for _, name := range fresh {
		for file := range n.audience.of(topicOf(name.address)) {
			late[*file] = append(late[*file], name.blocks...)
		}
	}
}

func (n *nameRecords) learn(format pcapio.PcapngFormat, block pcapio.Block) (fresh []freshName, places map[address]int) {
	places = map[address]int{}
	for recordType, value := range block.Names() {
		a, ok := addressOf(recordType, value)
		if !ok || n.known[string(value)] {
			continue
		}
		if n.records == nil {
			n.records, n.known = map[address][]string{}, map[string]bool{}
		}
		record := string(value)
		n.records[a], n.known[record] = append(n.records[a], record), true
		n.hasMACs = n.hasMACs || recordType == macRecord
		place, found := places[a]
		if !found {
			place, places[a] = len(fresh), len(fresh)
			fresh = append(fresh, freshName{address: a})
		}
		fresh[place].blocks = format.AppendName(fresh[place].blocks, recordType, value)
	}
	return fresh, places
}
