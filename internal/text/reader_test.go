package text

import (
	"io"
	"strings"
	"testing"
	"testing/iotest"
)

func TestNewReader(t *testing.T) {
	for file, want := range map[string]string{
		"é\n\nb":                       "é\n\nb",
		"\ufeffé\r\n\r\nb\r\n":         "é\n\nb\n",
		"a\r\rb\r":                     "a\n\nb\n",
		"\xff\xfe\xe9\x00\r\x00\n\x00": "é\n",
		"\xfe\xff\x00\xe9\x00\r\x00\n": "é\n",
		"caf\xe9":                      "caf\xe9",
	} {
		for _, in := range []io.Reader{strings.NewReader(file), iotest.OneByteReader(strings.NewReader(file))} {
			if got, err := io.ReadAll(NewReader(in)); string(got) != want || err != nil {
				t.Errorf("%q gave %q and %v, want %q", file, got, err, want)
			}
		}
	}
}
