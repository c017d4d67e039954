package session

import (
	"github.com/capsplit/capsplit/pcapio"
	"github.com/capsplit/capsplit/pcapio/dissect"
)

// A Batch is some packets on their way through the pipeline, with what is known of them.
//
// A stage may change a batch only while no other stage has it. Sinks share a batch, so
// they only read it, and keep nothing that points into it after Write returns.
type Batch struct {
	pcapio.Batch
	// Layers has an element for each packet. Only those of the selected packets are valid.
	Layers []dissect.Layers
	// Selected lists, in order, the indexes of the packets that passed the selection.
	Selected []uint32
	// Entries is in capture order. A packet has no entry, one, or two adjacent ones.
	Entries []Entry
	// Unclassified counts the selected packets that have no bucket, by Reason.
	Unclassified [Reasons]uint64

	attached []attachment
}

// An Entry puts one packet into one bucket.
type Entry struct {
	Key Key
	// Hash is Key.Hash().
	Hash uint32
	// Index is the packet's index in the batch's Packets and Layers.
	Index uint32
}

// IsFirstEntry reports whether Entries[i] is the first entry of its packet.
func (b *Batch) IsFirstEntry(i int) bool {
	return i == 0 || b.Entries[i].Index != b.Entries[i-1].Index
}

// An attachment is a value that one stage keeps with a batch.
type attachment struct{ owner, value any }

// Attached returns the value that an owner keeps with a batch, for its later stages to
// find. The first call creates it, and needs the batch to itself. The value stays when
// the batch is reused, so that its memory is reused too.
func Attached[T, Owner any](b *Batch, owner *Owner) *T {
	for _, a := range b.attached {
		if a.owner == any(owner) {
			return a.value.(*T)
		}
	}
	value := new(T)
	b.attached = append(b.attached, attachment{owner, value})
	return value
}

// HasAttached reports whether an owner has called Attached on the batch.
func HasAttached[Owner any](b *Batch, owner *Owner) bool {
	for _, a := range b.attached {
		if a.owner == any(owner) {
			return true
		}
	}
	return false
}

// Detach drops all attached values.
func (b *Batch) Detach() {
	clear(b.attached)
	b.attached = b.attached[:0]
}
