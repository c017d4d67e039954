package session

import "sync/atomic"

const (
	pageBits = 9
	pageRows = 1 << pageBits
)

// A Row is a session's place in its shard. Rows count from 0 without gaps.
type Row uint32

// A Column holds a value for each row of a shard. It grows by pages, so values
// never move and memory does not spike. The zero Column is empty.
//
// One goroutine may add rows while others read the rows that it has told them of.
type Column[T any] struct {
	pages atomic.Pointer[[]*[pageRows]T]
}

// At returns a row's value, which is zero at first.
func (c *Column[T]) At(row Row) *T {
	if pages := c.pages.Load(); pages != nil && int(row>>pageBits) < len(*pages) {
		if page := (*pages)[row>>pageBits]; page != nil {
			return &page[row%pageRows]
		}
	}
	return c.add(row)
}

func (c *Column[T]) add(row Row) *T {
	number := int(row >> pageBits)
	pages := c.pages.Load()
	if pages == nil || number >= len(*pages) {
		larger := make([]*[pageRows]T, 2*number+4)
		if pages != nil {
			copy(larger, *pages)
		}
		pages = &larger
		c.pages.Store(pages)
	}
	(*pages)[number] = new([pageRows]T)
	return &(*pages)[number][row%pageRows]
}

// Clear makes every value zero, and keeps the memory.
func (c *Column[T]) Clear() {
	if pages := c.pages.Load(); pages != nil {
		for _, page := range *pages {
			if page != nil {
				clear(page[:])
			}
		}
	}
}
