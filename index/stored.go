package index

import (
	"iter"
	"slices"

	"github.com/capsplit/capsplit/index/internal/sorted"
	"github.com/capsplit/capsplit/split/filter"
)

// This file reads the tables of spans and chunks.

// A storedSpan is a row of the span table.
type storedSpan struct {
	firstChunk, endChunk   uint64
	firstPacket, endPacket uint64
	earliest, latest       int64
	flags                  uint64
}

func (s *storedSpan) hasTimes(selection *filter.Selection) bool {
	return (selection.Since == nil || s.latest >= selection.Since.Seconds) &&
		(selection.Until == nil || s.earliest <= selection.Until.Seconds)
}

func (s *storedSpan) hasNumbers(numbers sorted.Ranges) bool {
	next, found := numbers.From(s.firstPacket)
	return len(numbers) == 0 || found && next < s.endPacket
}

func (ix *Index) spans() iter.Seq[storedSpan] {
	return func(yield func(storedSpan) bool) {
		row := ix.pages.Cursor(ix.root.refs[spanSection], spanSchema())
		var s storedSpan
		for more := row.Seek(); more; more = row.Next() {
			if row.At(spanFirstChunk) != s.endChunk || row.At(spanChunks) > ix.root.chunks-s.endChunk {
				row.Fail()
				return
			}
			s = storedSpan{
				firstChunk: s.endChunk, endChunk: s.endChunk + row.At(spanChunks),
				firstPacket: row.At(spanFirstPacket), endPacket: row.At(spanFirstPacket) + row.At(spanPackets),
				earliest: int64(row.At(spanEarliest)), latest: int64(row.At(spanLatest)),
				flags: row.At(spanFlags),
			}
			if !yield(s) {
				return
			}
		}
	}
}

func (ix *Index) locate(numbers *sorted.Set) []Chunk {
	chunks := slices.Grow([]Chunk(nil), int(numbers.Len()))
	root := ix.root.refs[chunkSection]
	row := ix.pages.Cursor(root, chunkSchema())
	for number := range numbers.All() {
		if !row.Seek(number) || row.At(chunkNumber) != number {
			ix.pages.Fail(root, "a chunk is missing from the index")
			return nil
		}
		chunks = append(chunks, chunkAt(row))
	}
	return chunks
}
