package step

import (
	"slices"
	"sync"

	"github.com/capsplit/capsplit/internal/bucket"
	"github.com/capsplit/capsplit/internal/dissect"
	"github.com/capsplit/capsplit/internal/pcapio"
)

// Edit replaces the packets that have an entry with edited copies, which live
// until the window is released. Keys and wire lengths stay as they were.
type Edit struct {
	// SnapLength is the most bytes kept of each frame; 0 keeps all.
	SnapLength int
	// Mask is the fields to zero. With MaskIP, name resolution blocks are
	// dropped too, because they list addresses.
	Mask dissect.Fields

	mutex  sync.Mutex
	arenas []*arena
}

// An arena holds the copies of one window.
type arena struct {
	records       []byte
	releaseSource func()
	release       func()
}

// Apply edits the window's packets.
func (e *Edit) Apply(window *bucket.Window) {
	if e.Mask&dissect.MaskIP != 0 {
		window.Blocks = slices.DeleteFunc(window.Blocks, func(block pcapio.Block) bool {
			return block.Type == pcapio.NamesBlock
		})
	}
	arena := e.takeArena()
	arena.releaseSource, window.OnRelease = window.OnRelease, arena.release
	for i := range window.Entries {
		index := window.Entries[i].Index
		if i == 0 || index != window.Entries[i-1].Index {
			arena.records = e.edit(arena.records, &window.Packets[index], &window.Layers[index])
		}
	}
}

// edit appends the packet's copy to records, if it needs one.
func (e *Edit) edit(records []byte, packet *pcapio.Packet, layers *dissect.Layers) []byte {
	length := len(packet.Frame())
	if e.SnapLength > 0 && e.SnapLength < length {
		length = e.SnapLength
		clamp(layers, uint32(length))
	} else if e.Mask == 0 {
		return records
	}
	start := len(records)
	records = packet.AppendCut(records, length)
	packet.Record = records[start:]
	if e.Mask != 0 {
		dissect.Mask(packet.Interface.LinkType, packet.Frame(), e.Mask)
	}
	return records
}

func clamp(layers *dissect.Layers, length uint32) {
	layers.OuterIP = min(layers.OuterIP, length)
	layers.IP = min(layers.IP, length)
	layers.Transport = min(layers.Transport, length)
	layers.Payload = min(layers.Payload, length)
	layers.End = min(layers.End, length)
}

func (e *Edit) takeArena() *arena {
	e.mutex.Lock()
	defer e.mutex.Unlock()
	if last := len(e.arenas) - 1; last >= 0 {
		free := e.arenas[last]
		e.arenas = e.arenas[:last]
		return free
	}
	fresh := new(arena)
	fresh.release = func() { e.giveBack(fresh) }
	return fresh
}

// giveBack may run on any goroutine.
func (e *Edit) giveBack(used *arena) {
	if used.releaseSource != nil {
		used.releaseSource()
	}
	used.records, used.releaseSource = used.records[:0], nil
	e.mutex.Lock()
	defer e.mutex.Unlock()
	e.arenas = append(e.arenas, used)
}
