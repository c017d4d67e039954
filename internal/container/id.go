package container

// An ID is a small integer that names an element until the element is deleted.
type ID uint32

// An IDPool hands out IDs. Until one is freed, they count from 0.
type IDPool struct {
	limit ID
	free  []ID
}

// Take returns an ID that is not in use.
func (p *IDPool) Take() ID {
	if last := len(p.free) - 1; last >= 0 {
		id := p.free[last]
		p.free = p.free[:last]
		return id
	}
	p.limit++
	return p.limit - 1
}

// Free lets Take return an ID again.
func (p *IDPool) Free(id ID) { p.free = append(p.free, id) }

// Limit returns the lowest ID that has never been taken.
func (p *IDPool) Limit() ID { return p.limit }
