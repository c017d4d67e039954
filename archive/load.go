package archive

import (
	"sync/atomic"

	"github.com/capsplit/capsplit/pcapio"
)

const (
	defaultBatchBytes = 1 << 20
	maxBatchPackets   = 8192
)

// A load is what was read of one stretch of a capture. It is dealt out as
// batches, and used again when the last of them has been released.
type load struct {
	plain []byte
	// A block's Before is the place in the stretch of the packet after it.
	blocks []pcapio.Block
	// packets is as stored, and places is scratch space for arranging them.
	packets []pcapio.Packet
	places  []uint64
	// slots has, for each packet of the stretch, 1 + its index in packets, or 0
	// if it was not read.
	slots []uint32

	first    uint64 // the number in the capture of the stretch's first packet
	progress int64
	partial  bool

	nextSlot, nextBlock int
	users               atomic.Int32
	release             func()
}

// arrange fills the slots of a segment, and reports whether its order is one
// that a capture can have.
func (l *load) arrange(jobs []partJob, packets int) bool {
	l.slots = resize(l.slots, packets)
	clear(l.slots)
	stored := uint32(0)
	for i := range jobs {
		for _, place := range jobs[i].places {
			if place >= uint64(packets) || l.slots[place] != 0 {
				return false
			}
			stored++
			l.slots[place] = stored
		}
	}
	return l.blocksAreInPlace()
}

func (l *load) blocksAreInPlace() bool {
	checked := 0
	for i := range l.blocks {
		block := &l.blocks[i]
		if block.Before > len(l.slots) || block.Type == pcapio.SectionBlock && i+block.Before > 0 {
			return false
		}
		if block.Type != pcapio.InterfaceBlock {
			continue
		}
		for _, slot := range l.slots[checked:block.Before] {
			if slot != 0 && l.packets[slot-1].Interface.Index >= block.Interface.Index {
				return false
			}
		}
		checked = block.Before
	}
	return true
}

func (l *load) exhausted() bool { return l.nextSlot == len(l.slots) && l.nextBlock == len(l.blocks) }

// deal moves the next packets and blocks into an empty batch, in capture order.
func (l *load) deal(batch *pcapio.Batch, batchBytes int) {
	batch.First, batch.Progress = l.first+uint64(l.nextSlot), l.progress
	for room := batchBytes; room > 0 && !l.exhausted() && len(batch.Packets) < maxBatchPackets; {
		end := len(l.slots)
		if l.nextBlock < len(l.blocks) {
			end = l.blocks[l.nextBlock].Before
		}
		if end > l.nextSlot {
			room = l.dealPackets(batch, end, room)
			continue
		}
		block := l.blocks[l.nextBlock]
		block.Before = len(batch.Packets)
		batch.Blocks = append(batch.Blocks, block)
		l.nextBlock, room = l.nextBlock+1, room-len(block.Bytes)
	}
	l.users.Add(1)
	batch.OnRelease = l.release
}

// dealPackets stops at a slot or when the batch is full, and returns the room left.
func (l *load) dealPackets(batch *pcapio.Batch, end, room int) int {
	at := l.nextSlot
	for ; at < end && room > 0 && len(batch.Packets) < maxBatchPackets; at++ {
		if l.slots[at] == 0 {
			continue
		}
		packet := l.packets[l.slots[at]-1]
		batch.Packets, room = append(batch.Packets, packet), room-len(packet.Record)
		if l.partial {
			batch.Numbers = append(batch.Numbers, l.first+uint64(at))
		}
	}
	l.nextSlot = at
	return room
}
