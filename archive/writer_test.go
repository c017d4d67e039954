package archive_test

import (
	"bytes"
	"errors"
	"testing"

	"github.com/capsplit/capsplit/archive"
	"github.com/capsplit/capsplit/internal/testcap"
	"github.com/capsplit/capsplit/pcapio"
	"github.com/capsplit/capsplit/pcapio/dissect"
	"github.com/capsplit/capsplit/split"
	"github.com/capsplit/capsplit/split/group"
)

func store(t *testing.T, data []byte, o split.Options) []byte {
	t.Helper()
	source, err := archive.Open(t.Context(), pcapio.NewInput("test", bytes.NewReader(data)), archive.Query{})
	if err != nil {
		t.Fatal(err)
	}
	var stored bytes.Buffer
	w := archive.NewWriter(&stored, archive.Options{})
	_, err = split.Run(t.Context(), source, o, w)
	if err = errors.Join(err, source.Close(), w.Commit(), w.Close()); err != nil {
		t.Fatal(err)
	}
	return stored.Bytes()
}

// An archive that is stored again with the defaults has the right index, so the
// two must be equal.
func TestTheIndexIsRightWhateverTheSplit(t *testing.T) {
	inner := testcap.UDP("10.0.0.1:7", "10.0.0.2:9", make([]byte, 90))
	vxlan := testcap.UDP("172.16.0.1:999", "172.16.1.1:4789", append([]byte{8, 0, 0, 0, 0, 0, 7, 0}, inner...))
	capture := testcap.Pcap(append(testcap.Random(1, 300, 40), testcap.Packets(append(testcap.Fragment(inner, 1, 64), vxlan)...)...))
	options := map[string]split.Options{"tunnel": {Tunnel: dissect.TunnelInner}}
	for _, name := range []string{"nosplit", "host", "session"} {
		g, err := group.Parse(name, group.Options{})
		if err != nil {
			t.Fatal(err)
		}
		options[name] = split.Options{Group: g}
	}
	var withoutFirstFragment split.Options
	if err := withoutFirstFragment.Selection.AddPackets("1-300,302-"); err != nil {
		t.Fatal(err)
	}
	options["selection"] = withoutFirstFragment
	for name, o := range options {
		if stored := store(t, capture, o); len(stored) < 1000 || !bytes.Equal(stored, store(t, stored, split.Options{})) {
			t.Errorf("%s: the archive of %d bytes changes when it is stored again", name, len(stored))
		}
	}
}
