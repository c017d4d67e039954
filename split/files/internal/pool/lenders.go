package pool

import "unsafe"

const maxLenders = 1 << 8

type lender struct {
	memory  []byte
	release func()
}

// lenders is the memory that a pool has borrowed, in a ring from oldest on.
type lenders struct {
	// current is the latest one's memory, while more may be borrowed from it.
	current        []byte
	oldest, latest uint8
	count          int
	ring           *[maxLenders]lender
}

func (l *lenders) add(memory []byte, release func()) {
	if l.ring == nil {
		l.ring = new([maxLenders]lender)
	}
	l.current, l.latest, l.count = memory, l.oldest+uint8(l.count), l.count+1
	l.ring[l.latest] = lender{memory, release}
}

// age returns how many lenders came before this one.
func (l *lenders) age(lender uint8) int { return int(lender - l.oldest) }

// offsetOf reports whether there is data and it lies in the current lender's memory.
func (l *lenders) offsetOf(data []byte) (offset uintptr, lent bool) {
	offset = uintptr(unsafe.Pointer(unsafe.SliceData(data))) - uintptr(unsafe.Pointer(unsafe.SliceData(l.current)))
	return offset, offset < uintptr(len(l.current)) && len(data) > 0
}

// excess returns how many must go to leave at most so many bytes, and room for
// one more. It is generous, so that the files need not be searched each time.
func (l *lenders) excess(allowed int) (count int) {
	size := 0
	for age := range l.count {
		size += len(l.ring[l.oldest+uint8(age)].memory)
	}
	if size <= allowed && l.count < maxLenders {
		return 0
	}
	for ; size > allowed-allowed/8 || l.count-count > maxLenders/2; count++ {
		size -= len(l.ring[l.oldest+uint8(count)].memory)
	}
	return count
}

// release lets so many of the oldest go. Nothing of theirs may be on loan.
func (l *lenders) release(count int) {
	for range count {
		l.ring[l.oldest].release()
		l.ring[l.oldest], l.oldest, l.count = lender{}, l.oldest+1, l.count-1
	}
	if l.count == 0 {
		l.current = nil
	}
}
