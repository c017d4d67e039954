package session

// SetPatience lets a test give up on a hole after few packets.
func (a *Assembler) SetPatience(packets uint64) { a.patience = packets }

const PacketCost, PageBytes = packetCost, pageBytes

// FreePages counts the pages that are ready to hold more segments.
func (a *Assembler) FreePages() (pages int) {
	for page := a.held.free; page != nil; page = page.next {
		pages++
	}
	return pages
}
