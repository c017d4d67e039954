package archive

import (
	"context"
	"io"

	"github.com/capsplit/capsplit/internal/index"
	"github.com/capsplit/capsplit/internal/pcapio"
)

// An Index is that of an archive, or the sidecar of a capture.
type Index struct {
	*index.Index
	// sidecar is nil for an archive, whose file belongs to the input.
	sidecar io.Closer
	// indexed is how many bytes of the capture a sidecar covers.
	indexed int64
}

// OpenIndex returns an input's index, or nil if it has none, as a stream or an
// unfinished archive has not. An error says why an index cannot be used; the
// input may still be scanned. The input stays open and unread, and must outlive
// the index.
func OpenIndex(ctx context.Context, in *pcapio.Input) (*Index, error) {
	if in.File() == nil {
		return nil, nil
	}
	if archive, _ := isArchive(ctx, in); !archive {
		return sidecarIndex(ctx, in)
	}
	m, _, err := openHeader(ctx, in)
	if err != nil {
		return nil, nil // Open reports it, and goes no further
	}
	return archiveIndex(m)
}

// Close frees the index.
func (ix *Index) Close() error {
	if ix.sidecar == nil {
		return nil
	}
	return ix.sidecar.Close()
}

// archiveIndex returns nil without a sound tail. A scan then tells what is wrong.
func archiveIndex(m *medium) (*Index, error) {
	at := max(m.size-tailBytes, 0)
	e, _ := m.envelope(at)
	t, ok := decodeTail(e)
	if !ok || t.offset != uint64(at) {
		return nil, nil
	}
	ix, err := index.Open(m.name, m.file, m.size, t.root)
	if err != nil {
		return nil, unusable(err)
	}
	return &Index{Index: ix}, nil
}
