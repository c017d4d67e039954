package split

import (
	"github.com/capsplit/capsplit/pcapio"
	"github.com/capsplit/capsplit/split/session"
)

// An Account says what became of every packet:
// Read = Written + Filtered + TotalUnclassified() + Unconfirmed.
type Account struct {
	Read uint64
	// Written counts a packet once, however many buckets it went to.
	Written      uint64
	Filtered     uint64
	Unclassified [session.Reasons]uint64
	// Unconfirmed is 0 unless a sink failed. It counts the packets that were
	// meant to be written and may not have been.
	Unconfirmed uint64

	// Dropped is what the capture's statistics say was lost while capturing.
	Dropped uint64
	// Bytes is how much of the input, as stored, was consumed.
	Bytes int64
}

// TotalUnclassified returns the number of selected packets that had no bucket.
func (a Account) TotalUnclassified() (total uint64) {
	for _, count := range a.Unclassified {
		total += count
	}
	return total
}

// Plus returns the sum of two accounts.
func (a Account) Plus(b Account) Account {
	a.Read += b.Read
	a.Written += b.Written
	a.Filtered += b.Filtered
	a.Unconfirmed += b.Unconfirmed
	a.Dropped += b.Dropped
	a.Bytes += b.Bytes
	for reason, count := range b.Unclassified {
		a.Unclassified[reason] += count
	}
	return a
}

// An accountant is the stage that keeps the account of a run.
type accountant struct {
	Account
	unknownLinks unknownLinks
	progress     func(Account)
	failure      *failure
	next         stage
	// keepsAll says that every packet is written, though none has an entry.
	keepsAll bool
	// drops has the latest count of each interface in the current section, since
	// statistics blocks give running totals.
	drops map[*pcapio.Interface]uint64
}

func (a *accountant) take(m message) {
	if m.batch != nil && !a.failure.hasFailed() { // after a failure, the steps are skipped
		a.add(m.batch)
	}
	a.next.take(m)
	if m.batch != nil && a.progress != nil {
		a.progress(a.Account)
	}
}

func (a *accountant) add(b *batch) {
	if a.keepsAll {
		b.written = uint64(len(b.Packets))
	} else if !b.digested {
		b.written = packetsWithEntry(&b.Batch)
	}
	own := Account{Read: uint64(len(b.Packets)) + b.Skipped, Written: b.written, Unclassified: b.Unclassified}
	own.Filtered = own.Read - own.Written - own.TotalUnclassified()
	a.Account = a.Plus(own)
	for _, link := range b.unknownLinks {
		a.unknownLinks.add(link.linkType, link.packets)
	}
	a.Bytes = max(a.Bytes, b.Progress)
	for _, block := range b.Blocks {
		a.addDrops(block)
	}
}

// packetsWithEntry returns how many packets have an entry.
func packetsWithEntry(b *session.Batch) (count uint64) {
	for i := range b.Entries {
		if b.IsFirstEntry(i) {
			count++
		}
	}
	return count
}

func (a *accountant) addDrops(block pcapio.Block) {
	if block.Type == pcapio.SectionBlock {
		clear(a.drops)
	}
	if drops, ok := block.Drops(); ok && drops > a.drops[block.Interface] {
		if a.drops == nil {
			a.drops = map[*pcapio.Interface]uint64{}
		}
		a.Dropped += drops - a.drops[block.Interface]
		a.drops[block.Interface] = drops
	}
}
