package archive

import (
	"bytes"
	"context"

	"github.com/capsplit/capsplit/index"
	"github.com/capsplit/capsplit/pcapio"
	"github.com/capsplit/capsplit/split"
)

// A ScannedIndex is an index in memory, for packets that no stored one describes. It
// tells their sessions and names, but not where they are.
type ScannedIndex struct {
	name  string
	pages bytes.Buffer
	root  index.Root
	// Origin is for the caller to set.
	Origin Origin
}

// Scan reads a source to its end, and indexes it.
func Scan(ctx context.Context, name string, source pcapio.Source, threads int) (*ScannedIndex, error) {
	scanned := &ScannedIndex{name: name}
	// With one chunk to a span, next to no postings are made.
	sink := newChunker(newOutput(name, &scanned.pages), SidecarOptions{Threads: threads, sizes: sizes{segmentBytes: defaultSegmentBytes, partBytes: defaultSegmentBytes}})
	if _, err := split.Run(ctx, source, split.Options{Threads: threads, Redissection: sink.index.Redissection()}, sink); err != nil {
		return nil, err
	}
	scanned.root = sink.index.Finish()
	return scanned, sink.out.flush()
}

// Open returns a reader of the index. Several may be open at once.
func (s *ScannedIndex) Open() (*Index, error) {
	ix, err := index.Open(s.name, bytes.NewReader(s.pages.Bytes()), int64(s.pages.Len()), s.root)
	if err != nil {
		return nil, err
	}
	return &Index{Index: ix, Origin: s.Origin}, nil
}
