package container

// A List is a doubly linked list of IDs. It keeps the elements of a table in order
// of age or of last use.
type List struct {
	// links is a ring. Its element 0 is the sentinel, and an ID's is at ID+1.
	links []link
}

type link struct{ previous, next ID }

// Front returns the first ID, unless the list is empty.
func (l *List) Front() (id ID, found bool) {
	if len(l.links) == 0 {
		return 0, false
	}
	first := l.links[0].next
	return first - 1, first != 0
}

// PushBack adds an ID that is not in the list.
func (l *List) PushBack(id ID) {
	at := id + 1
	for int(at) >= len(l.links) {
		l.links = append(l.links, link{})
	}
	last := l.links[0].previous
	l.links[at] = link{previous: last}
	l.links[last].next = at
	l.links[0].previous = at
}

// MoveToBack moves an ID that is in the list.
func (l *List) MoveToBack(id ID) {
	if l.links[id+1].next != 0 {
		l.Remove(id)
		l.PushBack(id)
	}
}

// Remove removes an ID that is in the list.
func (l *List) Remove(id ID) {
	removed := l.links[id+1]
	l.links[removed.previous].next = removed.next
	l.links[removed.next].previous = removed.previous
}
