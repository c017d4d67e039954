package text

import (
	"slices"
	"strings"
	"testing"
	"unicode"
	"unicode/utf8"
)

func escapedInPieces(t *testing.T, data []byte, size int) string {
	var out strings.Builder
	escaper := NewEscaper(&out)
	for piece := range slices.Chunk(data, size) {
		if n, err := escaper.Write(piece); n != len(piece) || err != nil {
			t.Fatalf("%d of %d bytes were written: %v", n, len(piece), err)
		}
	}
	if err := escaper.Close(); err != nil {
		t.Fatal(err)
	}
	return out.String()
}

func TestEscaperKeepsOnlyText(t *testing.T) {
	for data, want := range map[string]string{
		"":                          "",
		"GET /\r\nA:\tbücher\r\n":   "GET /\r\nA:\tbücher\r\n",
		"\x1b[2J\x00\x7f\xff":       `\x1b[2J\x00\x7f\xff` + "\n",
		"shown\rhidden\r":           `shown\x0dhidden\x0d` + "\n",
		"\u009b\u202e\xe2\x82":      `\xc2\x9b\xe2\x80\xae\xe2\x82` + "\n",
		strings.Repeat("\a", 1<<10): strings.Repeat(`\x07`, 1<<10) + "\n",
	} {
		for _, size := range []int{1, 3, 1 << 20} {
			if got := escapedInPieces(t, []byte(data), size); got != want {
				t.Errorf("%q in pieces of %d gives %q, want %q", data, size, got, want)
			}
		}
	}
}

func FuzzEscaper(f *testing.F) {
	f.Add([]byte("a\r\n\x1b€\xe2\r"), uint8(2))
	f.Fuzz(func(t *testing.T, data []byte, size uint8) {
		got := escapedInPieces(t, data, int(size)+1)
		if whole := escapedInPieces(t, data, len(data)+1); got != whole {
			t.Fatalf("pieces give %q, and the whole gives %q", got, whole)
		}
		rest := strings.NewReplacer("\r\n", "", "\n", "", "\t", "").Replace(got)
		if !utf8.ValidString(got) || strings.ContainsFunc(rest, func(r rune) bool { return !unicode.IsPrint(r) }) {
			t.Fatalf("%q is not printable", got)
		}
	})
}
