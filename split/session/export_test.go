package session

// SetHoldLimit lets a test give up on a hole after few bytes.
func (a *Assembler) SetHoldLimit(bytes uint64) { a.holdLimit = bytes }

const PacketCost, PageBytes = packetCost, pageBytes

// FreePages counts the pages that are ready to hold more segments.
func (a *Assembler) FreePages() (pages int) {
	for page := a.held.free; page != nil; page = page.next {
		pages++
	}
	return pages
}
