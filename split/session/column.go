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

// A Row is a session's place in its shard. Rows count from 0 without gaps.
type Row uint32

// A Column holds a value for each row of a shard. It grows by pages, so values
// never move and memory does not spike. The zero Column is empty.
//
// One goroutine may add rows while others read the rows that it has told them of.
type Column[T any] struct {
	pages   atomic.Pointer[[]*[pageRows]T]
	covered Row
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

// Cover makes the first rows Known.
func (c *Column[T]) Cover(rows Row) {
	for ; c.covered < rows; c.covered += pageRows {
		c.At(c.covered)
	}
}

// Known is At for a row that Cover or At has had. It is small enough to be inlined.
func (c *Column[T]) Known(row Row) *T { return &(*c.pages.Load())[row>>pageBits][row%pageRows] }

// lookahead is how many rows are asked for at a time.
const lookahead = 32

// Expect is called before the mark with this place is worked on. Now and then it
// asks for the values of the next ones, so that their cache misses overlap.
func (c *Column[T]) Expect(marks []Mark, place int) {
	if place%lookahead == 0 {
		c.expectMarks(marks[place:min(place+lookahead, len(marks))])
	}
}

func (c *Column[T]) expectMarks(marks []Mark) {
	var rows [lookahead]Row
	for i := range marks {
		rows[i%lookahead] = marks[i].Row
	}
	c.expect(rows[:len(marks)])
}

func (c *Column[T]) expect(rows []Row) {
	pages := c.pages.Load()
	if pages == nil {
		return
	}
	var places [lookahead]unsafe.Pointer
	count := 0
	for _, row := range rows {
		if number := int(row >> pageBits); number < len(*pages) && (*pages)[number] != nil {
			places[count%lookahead] = unsafe.Pointer(&(*pages)[number][row%pageRows])
			count++
		}
	}
	memory.PrefetchLines(places[:count])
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
