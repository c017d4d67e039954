package units

import (
	"slices"
	"strings"
)

// maxNamed is how many items of a list a message gives.
const maxNamed = 8

// ListSome joins the first few items for a message, and counts the rest.
func ListSome(items []string) string {
	if len(items) > maxNamed {
		items = append(slices.Clip(items[:maxNamed]), "and "+FormatCount(uint64(len(items)-maxNamed))+" more")
	}
	return strings.Join(items, ", ")
}
