package text

import (
	"bytes"
	"compress/gzip"
	"io"
	"testing"
)

func TestOpenDecompressesAndDecodes(t *testing.T) {
	var file bytes.Buffer
	w := gzip.NewWriter(&file)
	if _, err := io.WriteString(w, "\ufefflabel\r\na\r\n"); err != nil || w.Close() != nil {
		t.Fatal("cannot compress")
	}
	content, err := Open(&file)
	if err != nil {
		t.Fatal(err)
	}
	defer content.Close()
	if got, err := io.ReadAll(content); err != nil || string(got) != "label\na\n" {
		t.Errorf("read %q, %v", got, err)
	}
}
