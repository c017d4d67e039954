package units

// Counted returns a number with its noun, as in "1 file" or "2 files".
func Counted(count uint64, noun string) string {
	if count != 1 {
		noun += "s"
	}
	return FormatCount(count) + " " + noun
}
