package backend

import (
	"github.com/capsplit/capsplit/internal/fsys"
	"github.com/capsplit/capsplit/split/files/internal/pool"
)

// descriptor is an open file in a ring ordered by last use.
type descriptor struct {
	file         fsys.File
	name         string
	index        int // in the FileList, or notListed
	owner        *pool.File
	newer, older uint32
}

// descriptors keeps the most recently used files open. A pool.File's Handle is
// its index in slots. Slot 0 closes the ring: newer leads from it to the least
// recently used file.
type descriptors struct {
	slots        []descriptor
	free         []uint32
	count, limit int
}

func newDescriptors(limit int) descriptors {
	return descriptors{slots: make([]descriptor, 1), limit: max(limit, 1)}
}

func (d *descriptors) full() bool { return d.count >= d.limit }

// shrink makes the present count the limit, for when the system allows no more.
// It reports whether there is a file to close.
func (d *descriptors) shrink() bool {
	d.limit = max(d.count, 1)
	return d.count > 0
}

func (d *descriptors) leastRecent() *pool.File { return d.slots[d.slots[0].newer].owner }

func (d *descriptors) add(owner *pool.File, file fsys.File, name string) *descriptor {
	if len(d.free) == 0 {
		d.free = append(d.free, uint32(len(d.slots)))
		d.slots = append(d.slots, descriptor{})
	}
	owner.Handle = d.free[len(d.free)-1]
	d.free = d.free[:len(d.free)-1]
	d.slots[owner.Handle] = descriptor{file: file, name: name, owner: owner}
	d.count++
	return d.link(owner.Handle)
}

// use makes an open file the most recently used. The result is valid until add.
func (d *descriptors) use(owner *pool.File) *descriptor {
	d.unlink(owner.Handle)
	return d.link(owner.Handle)
}

func (d *descriptors) close(owner *pool.File) error {
	at := owner.Handle
	d.unlink(at)
	d.free = append(d.free, at)
	d.count--
	owner.Handle = 0
	return d.slots[at].file.Close()
}

func (d *descriptors) link(at uint32) *descriptor {
	newest := d.slots[0].older
	d.slots[at].older, d.slots[at].newer = newest, 0
	d.slots[newest].newer, d.slots[0].older = at, at
	return &d.slots[at]
}

func (d *descriptors) unlink(at uint32) {
	slot := &d.slots[at]
	d.slots[slot.older].newer = slot.newer
	d.slots[slot.newer].older = slot.older
}
