package step

import (
	"github.com/capsplit/capsplit/internal/bucket"
	internal "github.com/capsplit/capsplit/internal/dissect"
	"github.com/capsplit/capsplit/internal/step"
	"github.com/capsplit/capsplit/pcapio/dissect" //nolint:staticcheck // Mask keeps its released type
)

// Edit replaces the packets that have an entry with edited copies, which live
// until the window is released. Keys and wire lengths stay as they were.
type Edit struct {
	// SnapLength is the most bytes kept of each frame; 0 keeps all.
	SnapLength int
	// Mask is the fields to zero. With MaskIP, name resolution blocks are
	// dropped too, because they list addresses.
	Mask dissect.Fields

	edit step.Edit
}

// Apply edits the window's packets.
func (e *Edit) Apply(window *bucket.Window) {
	e.edit.SnapLength = e.SnapLength
	e.edit.Mask = internal.Fields(e.Mask & (dissect.MaskMAC | dissect.MaskIP | dissect.MaskPort))
	e.edit.Apply(window)
}
