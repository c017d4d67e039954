package units

import "strconv"

// FormatCount returns n with its digits in groups, as in 1,234,567.
func FormatCount(n uint64) string {
	text := strconv.FormatUint(n, 10)
	for at := len(text) - 3; at > 0; at -= 3 {
		text = text[:at] + "," + text[at:]
	}
	return text
}

// FormatBytes returns a size in the largest binary unit that it fills, as in
// 512 B or 1.5 MiB.
func FormatBytes(n uint64) string {
	if n < 1024 {
		return strconv.FormatUint(n, 10) + " B"
	}
	size, prefix := float64(n)/1024, 0
	for ; size >= 1023.95; prefix++ { // which would be printed as 1024.0
		size /= 1024
	}
	return strconv.FormatFloat(size, 'f', 1, 64) + " " + "KMGTPE"[prefix:prefix+1] + "iB"
}

// Counted returns a number with its noun, as in "1 file" or "2 files".
func Counted(count uint64, noun string) string {
	if count != 1 {
		noun += "s"
	}
	return FormatCount(count) + " " + noun
}
