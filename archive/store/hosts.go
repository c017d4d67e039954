package store

import (
	"encoding/binary"
	"io"
	"net/netip"
	"slices"

	"github.com/cespare/xxhash/v2"

	"github.com/capsplit/capsplit/index"
	"github.com/capsplit/capsplit/pcapio/dissect"
	"github.com/capsplit/capsplit/split/filter"
)

// A host filter is a Bloom filter of the addresses in one archive, and of their
// networks. All bits of a key are in one block, so a look-up is one read. Each
// block ends with a checksum that includes its owner and its place, so that damage
// or a filter of another archive rules nothing out.
const (
	blockBytes   = 128
	blockBits    = 8 * (blockBytes - 8)
	bitsOfKey    = 9
	keysPerBlock = 40 // which lets about one look-up in 10,000 through
	// maxHostBlocks is 8 MiB. A fuller filter only rules out less.
	maxHostBlocks = 1 << 16
	// maxProbes is the most keys that are looked up for one network, and the most
	// sessions or networks for one selection.
	maxProbes = 256
)

// keyShifts says how many low bits are dropped from an address's key for each
// kind of key in a filter: an address, an IPv4 /24, and an IPv4 /16 or IPv6 /48.
var keyShifts = [...]int{0, 8, 16}

func hashKey(key uint64, shift int) uint64 {
	var bytes [9]byte
	binary.LittleEndian.PutUint64(bytes[:], key>>shift)
	bytes[8] = byte(shift)
	return xxhash.Sum64(bytes[:])
}

func blockOf(hash uint64, blocks uint32) int { return int(hash >> 32 * uint64(blocks) >> 32) }

// nextBit advances a hash, and returns the byte and the bit of a block that it chooses.
func nextBit(hash *uint64) (place int, mask byte) {
	*hash = *hash*0x5851f42d4c957f2d + 0x14057b7ef767814f
	bit := *hash >> 32 * blockBits >> 32
	return int(bit / 8), 1 << (bit % 8)
}

func blockChecksum(block []byte, owner *entry, number int) uint64 {
	const odd = 0x9e3779b97f4a7c15
	return xxhash.Sum64(block[:blockBits/8]) + ((owner.number*odd+owner.stamp)*odd+uint64(owner.size))*odd + uint64(number)
}

// A hostFilter is the filter of an archive while it is built. It is empty if nothing can be ruled out.
type hostFilter struct{ bytes []byte }

func (f *hostFilter) blocks() uint32 { return uint32(len(f.bytes) / blockBytes) }

// fill builds the filter from the addresses in an index.
func (f *hostFilter) fill(ix *index.Index) {
	eachKey := func(use func(key uint64, shift int)) bool {
		var last uint64
		first := true
		return ix.HostKeys(func(key uint64) {
			for _, shift := range keyShifts {
				if first || key>>shift != last>>shift {
					use(key, shift)
				}
			}
			last, first = key, false
		})
	}
	keys := 0
	if !eachKey(func(uint64, int) { keys++ }) {
		return
	}
	f.bytes = make([]byte, min(keys/keysPerBlock+1, maxHostBlocks)*blockBytes)
	complete := eachKey(func(key uint64, shift int) {
		hash := hashKey(key, shift)
		block := f.bytes[blockOf(hash, f.blocks())*blockBytes:]
		for range bitsOfKey {
			place, mask := nextBit(&hash)
			block[place] |= mask
		}
	})
	if !complete {
		f.bytes = nil
	}
}

// sign gives each block its checksum.
func (f *hostFilter) sign(owner *entry) {
	for number := range int(f.blocks()) {
		block := f.bytes[number*blockBytes:][:blockBytes]
		binary.LittleEndian.PutUint64(block[blockBits/8:], blockChecksum(block, owner, number))
	}
}

// A hostReader reads blocks from the file of all filters. It is fastest if archives are asked about in order.
type hostReader struct {
	file     io.ReaderAt
	buffer   []byte
	bufferAt int64
}

// block returns a block of an archive's filter, or nil if it cannot be read.
func (r *hostReader) block(e *entry, number int) []byte {
	// One read serves many small filters. Of a large one, only a block is needed.
	const bufferBytes, smallFilterBlocks = 64 << 10, 32
	at := e.hostsAt + int64(number)*blockBytes
	if at < r.bufferAt || at-r.bufferAt > int64(len(r.buffer)-blockBytes) {
		size := blockBytes
		r.bufferAt = at
		if e.hostBlocks <= smallFilterBlocks {
			size, r.bufferAt = bufferBytes, e.hostsAt
		}
		r.buffer = slices.Grow(r.buffer[:0], size)[:size]
		read, _ := r.file.ReadAt(r.buffer, r.bufferAt) // what is missing rules nothing out
		r.buffer = r.buffer[:read]
		if at-r.bufferAt > int64(read-blockBytes) {
			return nil
		}
	}
	return r.buffer[at-r.bufferAt:][:blockBytes]
}

func (r *hostReader) mayHave(e *entry, hash uint64) bool {
	number := blockOf(hash, e.hostBlocks)
	block := r.block(e, number)
	if block == nil || binary.LittleEndian.Uint64(block[blockBits/8:]) != blockChecksum(block, e, number) {
		return true
	}
	for range bitsOfKey {
		if place, mask := nextBit(&hash); block[place]&mask == 0 {
			return false
		}
	}
	return true
}

// A hostTest reports whether an archive with a filter may have a selected packet.
// A nil test is passed by all.
type hostTest func(*hostReader, *entry) bool

func anyOf[T any](parts []T, testOf func(T) hostTest) hostTest {
	if len(parts) == 0 || len(parts) > maxProbes {
		return nil
	}
	tests := make([]hostTest, len(parts))
	for i, part := range parts {
		tests[i] = testOf(part)
		if tests[i] == nil {
			return nil
		}
	}
	return func(r *hostReader, e *entry) bool {
		return slices.ContainsFunc(tests, func(test hostTest) bool { return test(r, e) })
	}
}

func allOf(tests ...hostTest) hostTest {
	tests = slices.DeleteFunc(tests, func(test hostTest) bool { return test == nil })
	if len(tests) == 0 {
		return nil
	}
	return func(r *hostReader, e *entry) bool {
		return !slices.ContainsFunc(tests, func(test hostTest) bool { return !test(r, e) })
	}
}

func selectionTest(s *filter.Selection) hostTest {
	tests := []hostTest{anyOf(s.Networks, networkTest)}
	if len(s.IDs) == 0 {
		tests = append(tests, anyOf(s.Sessions.Flows(), sessionTest))
	}
	for _, set := range s.Required {
		tests = append(tests, anyOf(set.Flows(), sessionTest))
	}
	if s.Expression != nil {
		if test := needTest(s.Expression.Need()); test != nil {
			tests = append(tests, func(r *hostReader, e *entry) bool { return e.has(hasPortless) || test(r, e) })
		}
	}
	return allOf(tests...)
}

// networkTest looks up the finest kind of key of which a network has few. It returns nil for one that is too large.
func networkTest(network netip.Prefix) hostTest {
	const fewKeys = 16
	low, high := index.HostKeysOf(network)
	for i, shift := range keyShifts {
		if more := high>>shift - low>>shift; more < fewKeys || i == len(keyShifts)-1 && more < maxProbes {
			hashes := make([]uint64, more+1)
			for n := range hashes {
				hashes[n] = hashKey(low+uint64(n)<<shift, shift)
			}
			return func(r *hostReader, e *entry) bool {
				return slices.ContainsFunc(hashes, func(hash uint64) bool { return r.mayHave(e, hash) })
			}
		}
	}
	return nil
}

func sessionTest(flow dissect.Flow) hostTest {
	if flow.Version == 0 {
		return nil
	}
	end := func(a dissect.Addr) hostTest {
		address := netip.AddrFrom16(a)
		if flow.Version == 4 {
			address = netip.AddrFrom4([4]byte(a[:4]))
		}
		return networkTest(netip.PrefixFrom(address, address.BitLen()))
	}
	return allOf(end(flow.Src), end(flow.Dst))
}

func needTest(need filter.Need) hostTest {
	switch need.Kind {
	case filter.AllOf:
		tests := make([]hostTest, len(need.Parts))
		for i, part := range need.Parts {
			tests[i] = needTest(part)
		}
		return allOf(tests...)
	case filter.AnyOf:
		return anyOf(need.Parts, needTest)
	case filter.InNetwork:
		return networkTest(need.Network)
	}
	return nil
}
