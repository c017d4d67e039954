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

// identifier returns the address as the log of names knows it.
func (a address) identifier() identifier {
	id := newIdentifier(hostAddress, a.bytes[:])
	id.bytes[len(a.bytes)] = byte(a.recordType)
	return id
}

// address is the inverse of address.identifier.
func (id identifier) address() (a address) {
	copy(a.bytes[:], id.bytes[:])
	a.recordType = uint16(id.bytes[len(a.bytes)])
	return a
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
// Capture tools often write names last, so it must remember which files had which
// addresses. Most are in a file's key, which is listed once. The file subscribes to any others.
type nameRecords struct {
	log           *logReader
	subscriptions *subscriptions
	// files lists those whose keys hold addresses: the older generation, and then the newer.
	files [2]fileList

	// usefulBlocks counts the blocks that have brought new records.
	usefulBlocks int
	hasMACs      bool

	// last is the latest session to whose addresses a file has subscribed in this generation.
	last direction

	records []entry // scratch space
}

func (n *nameRecords) rotateFiles() { n.files, n.last = [2]fileList{n.files[1]}, direction{} }

// repeatsLast reports whether a packet has the file and hosts of the one before. Most do,
// and that test costs much less than renewing their subscriptions.
func (n *nameRecords) repeatsLast(p *packet) bool {
	if haveSameHosts(&n.last.flow, &p.layers.Flow) && n.last.file.Equal(p.file) {
		return true
	}
	n.last = p.direction()
	return false
}

func haveSameHosts(a, b *dissect.Flow) bool {
	return a.Version == b.Version && (a.Src == b.Src && a.Dst == b.Dst || a.Src == b.Dst && a.Dst == b.Src)
}

// supply appends the known names that a packet's file lacks.
func (n *nameRecords) supply(dst []byte, format pcapio.PcapngFormat, p *packet) []byte {
	key, flow := &p.file.Flow, &p.layers.Flow
	if p.startsFile && key.Version != 0 {
		n.files[1].add(p.file)
		for _, a := range appendEnds(make([]address, 0, 2), key) {
			dst = n.appendRecords(dst, format, a)
		}
	}
	hasOnlyHosts := p.layers.IP == p.layers.OuterIP && !n.hasMACs
	if hasOnlyHosts && (haveSameHosts(key, flow) || n.repeatsLast(p)) {
		return dst
	}
	inKey := appendEnds(make([]address, 0, 2), key)
	for _, a := range n.appendAddresses(make([]address, 0, 6), p) {
		if !slices.Contains(inKey, a) && n.subscriptions.subscribe(p.file, topicOf(a)) {
			dst = n.appendRecords(dst, format, a)
		}
	}
	return dst
}

// appendAddresses appends the addresses of a packet that may have names.
func (n *nameRecords) appendAddresses(dst []address, p *packet) []address {
	dst = appendEnds(dst, &p.layers.Flow)
	if p.layers.IP != p.layers.OuterIP {
		outer := p.layers.Hosts(p.frame)
		dst = appendEnds(dst, &outer)
	}
	if n.hasMACs {
		source, destination, count := dissect.MACs(p.linkType, p.frame)
		for _, mac := range [][6]byte{source, destination}[:count] {
			a := address{recordType: macRecord}
			copy(a.bytes[:], mac[:])
			dst = append(dst, a)
		}
	}
	return dst
}

func (n *nameRecords) appendRecords(dst []byte, format pcapio.PcapngFormat, a address) []byte {
	if n.usefulBlocks == 0 { // most captures have no names, and need not take the log's lock
		return dst
	}
	n.records = n.log.claim(n.records, a.identifier())
	for _, record := range n.records {
		dst = format.AppendName(dst, a.recordType, record.data)
	}
	return dst
}

// observe reads a block's records, and passes new ones to the files that have had their addresses.
func (n *nameRecords) observe(format pcapio.PcapngFormat, block pcapio.Block, late deliveries) {
	addresses, blocks := n.readBlock(format, block)
	if len(addresses) == 0 {
		return
	}
	// Most captures have a few such blocks, for which a scan saves the memory of an
	// index. With a block for each host, scans would take quadratic time.
	const maxScans = 8
	n.usefulBlocks++
	for i := range n.files {
		if n.usefulBlocks <= maxScans {
			for a, file := range n.files[i].from(0) {
				if encoded := blocks[a]; encoded != nil {
					late[*file] = append(late[*file], encoded...)
				}
			}
			continue
		}
		for _, a := range addresses {
			for _, file := range n.files[i].having(a) {
				late[*file] = append(late[*file], blocks[a]...)
			}
		}
	}
	for _, a := range addresses {
		for file := range n.subscriptions.subscribers(topicOf(a)) {
			late[*file] = append(late[*file], blocks[a]...)
		}
	}
}

// readBlock returns the addresses that a block has new records for, in its order, and those records as blocks.
func (n *nameRecords) readBlock(format pcapio.PcapngFormat, block pcapio.Block) (addresses []address, blocks map[address][]byte) {
	fresh := n.log.readBlock(func(yield func(entry) bool) {
		for recordType, value := range block.Names() {
			if a, ok := addressOf(recordType, value); ok && !yield(entry{id: a.identifier(), data: slices.Clone(value)}) {
				return
			}
		}
	})
	blocks = map[address][]byte{}
	for _, record := range fresh {
		a := record.id.address()
		if blocks[a] == nil {
			addresses = append(addresses, a)
		}
		blocks[a] = format.AppendName(blocks[a], a.recordType, record.data)
		n.hasMACs = n.hasMACs || a.recordType == macRecord
	}
	return addresses, blocks
}
