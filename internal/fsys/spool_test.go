package fsys_test

import (
	"bytes"
	"io"
	"math/rand/v2"
	"testing"
	"testing/iotest"

	"pgregory.net/rapid"

	"github.com/capsplit/capsplit/internal/fsys"
	"github.com/capsplit/capsplit/internal/testcap"
)

func TestReadsBackWhatWasWritten(t *testing.T) {
	testcap.CheckProperty(t, func(r *rapid.T) {
		s, want := fsys.NewSpool("a test", rapid.IntRange(1, 50).Draw(r, "memory")), []byte{}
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

func TestSpoolsShareASpace(t *testing.T) {
	var space fsys.ScratchSpace
	defer space.Close()
	random := rand.NewChaCha8([32]byte{})
	spools := []*fsys.Spool{space.NewSpool(), space.NewSpool()}
	want := make([][]byte, len(spools))
	for i := range 30 {
		which := i % len(spools)
		if i == 12 { // the other spool then gets some of its blocks
			if err := spools[which].Close(); err != nil {
				t.Fatal(err)
			}
			want[which] = nil
		}
		part := make([]byte, 10_007*i)
		_, _ = random.Read(part)
		if _, err := spools[which].Write(part); err != nil {
			t.Fatal(err)
		}
		want[which] = append(want[which], part...)
	}
	var reader fsys.SpoolReader
	for which, spool := range spools {
		got := make([]byte, spool.Size())
		for at := 0; at < len(got); at += 999 {
			if err := reader.Read(spool, got[at:min(at+999, len(got))], int64(at)); err != nil {
				t.Fatal(err)
			}
		}
		if !bytes.Equal(got, want[which]) {
			t.Errorf("spool %d does not give back what was written", which)
		}
	}
}
