package session

import (
	"sync/atomic"
	"unsafe"

	"github.com/capsplit/capsplit/internal/memory"
)

const (
	pageBits = 9
	pageRows = 1 << pageBits
)

// A Row is a session's index in the columns of its shard. Rows count from 0 without gaps.
type Row uint32

// A Column holds a value for each row of a shard. It grows by pages, so values
// never move and memory does not spike. The zero Column is empty.
//
// One goroutine may add rows while others read rows that were added before.
type Column[T any] struct {
	pages atomic.Pointer[[]*[pageRows]T]
	// covered is how many rows Cover has allocated.
	covered Row
}

// At returns a row's value, which is zero at first.
func (c *Column[T]) At(row Row) *T {
	if pages := c.pages.Load(); pages != nil && int(row>>pageBits) < len(*pages) {
		if page := (*pages)[row>>pageBits]; page != nil {
			return &page[row%pageRows]
		}
	}
	return c.addPage(row)
}

// Cover allocates the first rows, so that Known may be used for them.
func (c *Column[T]) Cover(rows Row) {
	for ; c.covered < rows; c.covered += pageRows {
		c.At(c.covered)
	}
}

// Known is At for a row that Cover or At has allocated. It is small enough to be inlined.
func (c *Column[T]) Known(row Row) *T { return &(*c.pages.Load())[row>>pageBits][row%pageRows] }

// prefetchRows is how many rows are prefetched at a time.
const prefetchRows = 32

// Prefetch prefetches the values of the marks from marks[i] on, so that their cache misses
// overlap. Call it for each i of a loop over the marks; most calls do nothing.
func (c *Column[T]) Prefetch(marks []Mark, i int) {
	if i%prefetchRows == 0 {
		c.prefetchMarks(marks[i:min(i+prefetchRows, len(marks))])
	}
}

func (c *Column[T]) prefetchMarks(marks []Mark) {
	var rows [prefetchRows]Row
	for i := range marks {
		rows[i%prefetchRows] = marks[i].Row
	}
	c.prefetch(rows[:len(marks)])
}

// prefetch ignores rows that are not allocated.
func (c *Column[T]) prefetch(rows []Row) {
	pages := c.pages.Load()
	if pages == nil {
		return
	}
	var addresses [prefetchRows]unsafe.Pointer
	count := 0
	for _, row := range rows {
		if number := int(row >> pageBits); number < len(*pages) && (*pages)[number] != nil {
			addresses[count%prefetchRows] = unsafe.Pointer(&(*pages)[number][row%pageRows])
			count++
		}
	}
	memory.PrefetchLines(addresses[:count])
}

func (c *Column[T]) addPage(row Row) *T {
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
	(*pages)[number] = (*[pageRows]T)(memory.Zeroed[T](pageRows))
	return &(*pages)[number][row%pageRows]
}

// clear makes every value zero, and keeps the memory.
func (c *Column[T]) clear() {
	if pages := c.pages.Load(); pages != nil {
		for _, page := range *pages {
			if page != nil {
				clear(page[:])
			}
		}
	}
}
