package archive

import (
	"context"
	"io"
	"slices"

	"github.com/capsplit/capsplit/pcapio"
)

// hidesDamage reports whether a sidecar was made by a release that took the capture's
// damage for a cut, only warned of it, or did not see it.
func (ix *Index) hidesDamage(ctx context.Context, capture *pcapio.Input, stored *status) bool {
	switch {
	case stored != nil && stored.hasWarnings:
		return true
	case stored == nil && beginsWithDamage(ctx, capture):
		return true
	}
	return ix.cut != nil && !ix.endsInCut(capture)
}

func beginsWithDamage(ctx context.Context, capture *pcapio.Input) bool {
	reader, err := pcapio.NewReader(ctx, pcapio.NewInputAt(capture.Name(), capture.File(), capture.Size()), pcapio.ReadOptions{})
	if err != nil {
		return true
	}
	defer reader.Close()
	for packets := 0; packets == 0 && err == nil; {
		var batch pcapio.Batch
		err = reader.Next(ctx, &batch)
		packets = len(batch.Packets)
		batch.Release()
	}
	return isDamage(err)
}

// endsInCut reports whether the bytes after the last indexed record are a record that is cut off.
func (ix *Index) endsInCut(capture *pcapio.Input) bool {
	const maxRecord = 17 << 20
	rest, err := io.ReadAll(io.NewSectionReader(capture.File(), ix.indexed, min(capture.Size()-ix.indexed, maxRecord)))
	if err != nil {
		return false
	}
	summary, err := ix.Summary()
	if err != nil {
		return false
	}
	var headers []byte
	var section *pcapio.Section
	for _, i := range summary.Interfaces {
		if i.Section != section {
			section = i.Section
			headers = slices.Clone(i.Section.Header)
		}
		headers = append(headers, i.Block...)
	}
	return pcapio.IsCutOff(headers, rest)
}
