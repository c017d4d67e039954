package fsys_test

import (
	"bytes"
	"io"
	"testing"
	"testing/iotest"

	"pgregory.net/rapid"

	"github.com/capsplit/capsplit/internal/fsys"
	"github.com/capsplit/capsplit/internal/testcap"
)

func TestReadsBackWhatWasWritten(t *testing.T) {
	testcap.CheckProperty(t, func(r *rapid.T) {
		s, want := fsys.NewSpool("a test", rapid.IntRange(0, 50).Draw(r, "memory")), []byte{}
		defer s.Close()
		for _, part := range rapid.SliceOf(rapid.SliceOfN(rapid.Byte(), 0, 60)).Draw(r, "parts") {
			if n, err := s.Write(part); n != len(part) || err != nil {
				r.Fatal(n, err)
			}
			want = append(want, part...)
		}
		if err := iotest.TestReader(io.NewSectionReader(s, 0, s.Size()), want); err != nil {
			r.Fatal(err)
		}
		beyond := make([]byte, len(want)+1)
		if n, err := s.ReadAt(beyond, 0); err != io.EOF || !bytes.Equal(beyond[:n], want) { //nolint:errorlint // io.ReaderAt returns io.EOF itself
			r.Fatal(n, err)
		}
	})
}
