package index

import "github.com/capsplit/capsplit/index/internal/sorted"

// HasFragments reports whether any packet is an IP fragment, or the index cannot say.
func (ix *Index) HasFragments() bool {
	return ix.chunksOf(sorted.Ranges{only(fragmentList)}).Len() > 0 || ix.pages.Err != nil
}
