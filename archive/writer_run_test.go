package archive

import (
	"bytes"
	"errors"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/capsplit/capsplit/internal/fsys"
	"github.com/capsplit/capsplit/internal/testcap"
	"github.com/capsplit/capsplit/pcapio"
	"github.com/capsplit/capsplit/split"
	"github.com/capsplit/capsplit/split/filter"
)

// runInto stores a capture or an archive.
func runInto(t testing.TB, w *Writer, data []byte, o split.Options) (split.Account, error) {
	c := must(Open(t.Context(), pipe(data), Query{Read: pcapio.ReadOptions{BatchBytes: 2000}}))(t)
	defer c.Close()
	return w.Run(t.Context(), c, o)
}

func TestAfterAFailureOnlyPacketsThatCanBeReadCountAsWritten(t *testing.T) {
	path, capture := filepath.Join(t.TempDir(), "a.capz"), testcap.Pcap(awkward(4, 150))
	var account split.Account
	failEachWrite(t, func() (err error) {
		w := must(Create(path, Options{Replace: true, sizes: tiny}))(t)
		account, err = runInto(t, w, capture, split.Options{})
		return errors.Join(err, w.Close())
	}, func(nth int) {
		readable := 0
		if isRegular(path + PartSuffix) {
			got, _ := query(t, input(t, path+PartSuffix), Query{})
			readable = len(got.numbers)
		}
		if int(account.Written) != readable || account.Written+account.Unconfirmed != account.Read {
			t.Fatalf("write %d: %+v, but %d packets can be read", nth, account, readable)
		}
	})
}

func TestADeletedPartIsAFailure(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("an open file cannot be deleted here")
	}
	path := filepath.Join(t.TempDir(), "a.capz")
	w := must(Create(path, Options{}))(t)
	defer w.Close()
	check(t, os.Remove(path+PartSuffix))
	account, err := runInto(t, w, testcap.Pcap(awkward(1, 30)), split.Options{})
	if !errors.Is(err, fsys.ErrVanished) || account.Written != 0 || w.Commit() == nil || w.Part() != "" {
		t.Errorf("%+v, error %v", account, err)
	}
}

// lyingFile changes a byte of one write, and reports success.
type lyingFile struct {
	fsys.File
	writesLeft *int
}

func (f lyingFile) Write(data []byte) (int, error) {
	*f.writesLeft--
	if *f.writesLeft == 0 {
		data = slices.Clone(data)
		data[len(data)/2]++
	}
	return f.File.Write(data)
}

func TestVerifyKeepsABadArchiveFromItsName(t *testing.T) {
	adopt, capture := fsys.Adopt, testcap.Pcap(awkward(4, 60))
	defer func() { fsys.Adopt = adopt }()
	for nth := 1; ; nth++ {
		left, path := nth, filepath.Join(t.TempDir(), "a.capz")
		fsys.Adopt = func(file *os.File) fsys.File { return lyingFile{adopt(file), &left} }
		w := must(Create(path, Options{Verify: true, sizes: tiny}))(t)
		_, err := runInto(t, w, capture, split.Options{})
		err = errors.Join(err, w.Commit(), w.Close())
		if honest := left > 0; honest != (err == nil) || honest != isRegular(path) || !honest && !strings.Contains(err.Error(), "keep the original") {
			t.Fatalf("write %d: error %v", nth, err)
		} else if honest {
			return
		}
	}
}

func TestAnArchiveRecordsItsOriginAndHandsItOn(t *testing.T) {
	capture := testcap.Pcap(awkward(1, 100))
	storeAs := func(data []byte, o split.Options) []byte {
		var archive bytes.Buffer
		w := NewWriter(&archive, Options{sizes: tiny})
		defer w.Close()
		if _, err := runInto(t, w, data, o); err != nil && len(data) != len(capture)-1 {
			t.Fatal(err)
		}
		return archive.Bytes()
	}
	tcp := split.Options{Selection: filter.Selection{Protocols: []uint8{6}}}
	cut := storeAs(capture[:len(capture)-1], split.Options{})
	for want, archive := range map[Origin][]byte{
		0: storeAs(capture, split.Options{}), FromDamaged: cut,
		FromSelection: storeAs(capture, tcp), FromDamaged | FromSelection: storeAs(cut, tcp),
	} {
		in := input(t, save(t, "a.capz", archive))
		indexed := must(OpenIndexIn(t.Context(), in, ""))(t).Origin
		if verified := must(VerifyArchive(t.Context(), in))(t).Origin; indexed != want || verified != want {
			t.Errorf("the index says %d and Verify %d, want %d", indexed, verified, want)
		}
	}
}
