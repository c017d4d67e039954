package archive

import (
	"slices"
	"sync/atomic"
	"unsafe"

	"github.com/capsplit/capsplit/pcapio"
)

const (
	defaultBatchBytes = 1 << 20
	maxBatchPackets   = 8192
)

// A recordBuffer holds the records that were read of one stretch of a capture. They are
// handed out in batches, and the buffer is reused once all of those are released.
type recordBuffer struct {
	plain []byte
	// A block's Before is the place in the stretch of the packet after it.
	blocks []pcapio.Block
	// packets is in stored order, and refers to plain and interfaces.
	packets    []storedPacket
	interfaces []*pcapio.Interface
	// slots has, for each packet of the stretch, 1 + its index in packets, or 0
	// if it was not read.
	slots []uint32

	first    uint64 // the number in the capture of the stretch's first packet
	progress int64  // how far the input has been read
	partial  bool   // some packets of the stretch were not read

	// nextSlot and nextBlock are the first that have not been handed out.
	nextSlot, nextBlock int
	// users counts the source and the batches that point into the buffer.
	users   atomic.Int32
	release func()
}

// A storedPacket is a packet of a recordBuffer. It is half the size of a pcapio.Packet,
// and has no pointer for the garbage collector to follow.
type storedPacket struct {
	offset, size, from uint32
	// place is its position in the stretch.
	place uint32
}

// stored describes a packet whose record lies in plain, and whose interface is at an index of interfaces.
func (buf *recordBuffer) stored(packet *pcapio.Packet, from, place uint32) storedPacket {
	offset := uintptr(unsafe.Pointer(unsafe.SliceData(packet.Record))) - uintptr(unsafe.Pointer(unsafe.SliceData(buf.plain)))
	return storedPacket{uint32(offset), uint32(len(packet.Record)), from, place}
}

// packetIn returns the packet of a slot that is not 0.
func (buf *recordBuffer) packetIn(slot uint32) pcapio.Packet {
	stored := &buf.packets[slot-1]
	return pcapio.Packet{Record: buf.plain[stored.offset:][:stored.size], Interface: buf.interfaces[stored.from]}
}

// arrange fills the slots of a segment, and reports whether its order is one
// that a capture can have.
func (buf *recordBuffer) arrange(packets int) bool {
	buf.slots = resize(buf.slots, packets)
	clear(buf.slots)
	for i := range buf.packets {
		place := buf.packets[i].place
		if place >= uint32(packets) || buf.slots[place] != 0 {
			return false
		}
		buf.slots[place] = uint32(i + 1)
	}
	return buf.blocksAreInPlace()
}

// blocksAreInPlace reports whether a section header comes only first, and each
// interface is declared before its packets.
func (buf *recordBuffer) blocksAreInPlace() bool {
	checked := 0
	for i := range buf.blocks {
		block := &buf.blocks[i]
		if block.Before > len(buf.slots) || block.Type == pcapio.SectionBlock && i+block.Before > 0 {
			return false
		}
		if block.Type != pcapio.InterfaceBlock {
			continue
		}
		for _, slot := range buf.slots[checked:block.Before] {
			if slot != 0 && buf.packets[slot-1].from >= block.Interface.Index {
				return false
			}
		}
		checked = block.Before
	}
	return true
}

func (buf *recordBuffer) exhausted() bool {
	return buf.nextSlot == len(buf.slots) && buf.nextBlock == len(buf.blocks)
}

// fillBatch moves the next packets and blocks into an empty batch, in capture order.
func (buf *recordBuffer) fillBatch(batch *pcapio.Batch, batchBytes int) {
	batch.First = buf.first + uint64(buf.nextSlot)
	batch.Progress = buf.progress
	for room := batchBytes; room > 0 && !buf.exhausted() && len(batch.Packets) < maxBatchPackets; {
		end := len(buf.slots)
		if buf.nextBlock < len(buf.blocks) {
			end = buf.blocks[buf.nextBlock].Before
		}
		if end > buf.nextSlot {
			room = buf.addPackets(batch, end, room)
			continue
		}
		block := buf.blocks[buf.nextBlock]
		block.Before = len(batch.Packets)
		batch.Blocks = append(batch.Blocks, block)
		buf.nextBlock++
		room -= len(block.Bytes)
	}
	buf.users.Add(1)
	batch.OnRelease = buf.release
}

// addPackets adds packets up to the slot end, or until the batch is full. It returns
// how many bytes of room are left.
func (buf *recordBuffer) addPackets(batch *pcapio.Batch, end, room int) int {
	at, count := buf.nextSlot, len(batch.Packets)
	most := min(count+min(end-at, len(buf.packets)), maxBatchPackets)
	packets := slices.Grow(batch.Packets, most-count)[:most]
	for ; at < end && room > 0; at++ {
		slot := buf.slots[at]
		if slot == 0 {
			continue
		}
		if count == len(packets) {
			break
		}
		packets[count] = buf.packetIn(slot)
		room -= len(packets[count].Record)
		count++
		if buf.partial {
			batch.Numbers = append(batch.Numbers, buf.first+uint64(at))
		}
	}
	batch.Packets, buf.nextSlot = packets[:count], at
	return room
}
