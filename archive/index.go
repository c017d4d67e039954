package archive

import (
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/capsplit/capsplit/index"
	"github.com/capsplit/capsplit/pcapio"
	"github.com/capsplit/capsplit/pcapio/dissect"
)

// An Index is that of an archive, or the sidecar of a capture.
type Index struct {
	*index.Index
	// Origin is that of an archive.
	Origin Origin

	// sidecar is nil for an archive, whose file belongs to the input.
	sidecar *pcapio.Input
	// indexed is how many bytes of the capture a sidecar covers.
	indexed int64
	// cut is the *pcapio.CutError with which a scan of that capture ends, or nil.
	cut error
}

// OpenIndex returns an input's index, or nil if it has none, as a stream or an
// unfinished archive has not. An error says why an index cannot be used; the
// input may still be scanned. The input stays open and unread, and must outlive
// the index.
func OpenIndex(ctx context.Context, in *pcapio.Input) (*Index, error) {
	return OpenIndexIn(ctx, in, "")
}

// OpenIndexIn is OpenIndex, and also looks for a sidecar in a directory.
func OpenIndexIn(ctx context.Context, in *pcapio.Input, indexDir string) (*Index, error) {
	if in.ReaderAt() == nil {
		return nil, nil
	}
	if archive, _ := Is(ctx, in); !archive {
		return sidecarIndex(ctx, in, indexDir)
	}
	src, _, err := openHeader(ctx, in)
	if err != nil {
		return nil, nil // Open reports it, and goes no further
	}
	return archiveIndex(ctx, src)
}

// Cut returns the *pcapio.CutError with which a scan would end, if any. A caller
// that answers from the index alone must report it.
func (ix *Index) Cut() error { return ix.cut }

// IsSidecar reports whether the index is that of a plain capture, and not of an archive.
func (ix *Index) IsSidecar() bool { return ix.sidecar != nil }

// Close frees the index.
func (ix *Index) Close() error {
	if ix.sidecar == nil {
		return nil
	}
	return ix.sidecar.Close()
}

// archiveIndex returns nil without a sound tail. A scan then tells what is wrong.
func archiveIndex(ctx context.Context, src *randomReader) (*Index, error) {
	if err := src.keepEnd(); err != nil {
		return nil, unusable(err)
	}
	at := max(src.size-tailBytes, 0)
	e, _ := src.envelope(at)
	t, ok := decodeTail(e)
	if !ok || t.offset != uint64(at) {
		return nil, nil
	}
	ix, err := index.Open(src.name, src.file, src.size, t.root)
	if err == nil {
		err = confirm(ctx, ix, func(chunks []index.Chunk) loader {
			return &partLoader{unpacker: newUnpacker(src, 0), chunks: chunks, packets: ix.Packets()}
		})
	}
	if errors.Is(err, index.ErrOutdated) || errors.Is(err, index.ErrUnreliable) {
		err = fmt.Errorf("%s: %w; capsplit recover makes a copy with a new index", src.name, err)
	}
	if err != nil {
		return nil, unusable(err)
	}
	var origin originSeen
	e, _ = src.envelope(max(at-originBytes, 0))
	origin.add(e)
	return &Index{Index: ix, Origin: origin.get()}, nil
}

// confirm checks an index that an older dissector made. It reads the packets that this
// dissector may see differently, and returns index.ErrOutdated if it does.
func confirm(ctx context.Context, ix *index.Index, open func([]index.Chunk) loader) error {
	chunks, revision, err := ix.ChunksToRecheck()
	if len(chunks) == 0 {
		return err
	}
	var buf recordBuffer
	var layers dissect.Layers
	unknownLinks := false
	for from := open(chunks); ctx.Err() == nil; {
		err := from.load(&buf)
		if _, cut := errors.AsType[*pcapio.CutError](err); cut || errors.Is(err, io.EOF) {
			ix.Confirm(unknownLinks)
			return nil
		} else if err != nil {
			return err
		}
		for _, slot := range buf.slots {
			if slot == 0 {
				continue
			}
			packet := buf.packetIn(slot)
			if dissect.ChangedSince(revision, packet.Interface.LinkType, packet.Frame()) {
				return index.ErrOutdated
			}
			dissect.Dissect(packet.Interface.LinkType, packet.Frame(), dissect.TunnelDefault, &layers)
			unknownLinks = unknownLinks || layers.Stop == dissect.UnknownLink
		}
	}
	return ctx.Err()
}
