package archive

import (
	"bytes"
	"errors"
	"os"
	"slices"
	"testing"
	"time"

	"github.com/capsplit/capsplit/index"
	"github.com/capsplit/capsplit/pcapio/dissect"
	"github.com/capsplit/capsplit/split/filter"
)

// The golden files are version 1 as it first was written. They never change: a
// new version adds files of its own.
const (
	goldenCapture = "../testdata/golden/v1.pcapng"
	goldenArchive = "../testdata/golden/v1.capz"
)

// goldenTime is the capture's time of modification, which its sidecar knows.
var goldenTime = time.Unix(1_700_000_000, 0)

func TestVersion1StaysReadable(t *testing.T) {
	capture := must(os.ReadFile(goldenCapture))(t)
	beside := save(t, "v1.pcapng", capture)
	check(t, errors.Join(
		os.Chtimes(beside, goldenTime, goldenTime),
		os.WriteFile(beside+SidecarSuffix, must(os.ReadFile(goldenCapture+SidecarSuffix))(t), 0o644)))
	if got, err := query(t, input(t, goldenArchive), Query{}); err != nil || !bytes.Equal(got.capture, capture) {
		t.Errorf("read %d bytes of %d, error %v", len(got.capture), len(capture), err)
	}

	sessions, summary := describe(t, capture)
	var selections [7]filter.Selection
	check(t, errors.Join(
		selections[0].AddPorts("7002"), selections[1].AddNetworks("172.16.0.1"), selections[2].AddProtocols("gre"),
		selections[3].AddIDs("9"), selections[4].AddPackets("200"), selections[5].SetUntil("1700000003")))
	ipv6 := sessions[slices.IndexFunc(sessions, func(s index.Session) bool { return s.Flow.Version == 6 })].Flow
	selections[6].CommunityIDs = []dissect.CommunityID{ipv6.CommunityID()}
	check(t, selections[6].AddNetworks(ipv6.SrcAddr().String()))
	for _, path := range []string{goldenArchive, beside} {
		for i, selection := range selections {
			got := must(query(t, input(t, path), Query{Selection: selection}))(t)
			if err := got.differsFrom(must(query(t, pipe(capture), Query{Selection: selection}))(t)); err != nil || len(got.numbers) == 0 || got.warning != nil {
				t.Errorf("%s, selection %d: %d packets; %v; warning %v", path, i, len(got.numbers), err, got.warning)
			}
		}
		in := input(t, path)
		ix := must(OpenIndex(t.Context(), in))(t)
		if !slices.Equal(sessionsOf(t, ix, filter.Selection{}), sessions) || must(ix.Summary())(t).Traffic != summary.Traffic {
			t.Errorf("%s: the index does not describe the capture", path)
		}
		check(t, errors.Join(ix.Close(), in.Close()))
	}
}

// The first release did not know PKTAP, so its index has one session without addresses.
func TestAnIndexThatKnewLessIsNotUsed(t *testing.T) {
	const golden = "../testdata/golden/v1-pktap"
	capture := must(os.ReadFile(golden + ".pcap"))(t)
	beside := save(t, "v1-pktap.pcap", capture)
	check(t, errors.Join(
		os.Chtimes(beside, goldenTime, goldenTime),
		os.WriteFile(beside+SidecarSuffix, must(os.ReadFile(golden+".pcap"+SidecarSuffix))(t), 0o644)))
	var selections [3]filter.Selection
	check(t, errors.Join(selections[0].AddPorts("7001"), selections[1].AddNetworks("10.7.0.3"), selections[2].AddIDs("0")))
	for _, path := range []string{golden + ".capz", beside} {
		for i, selection := range selections {
			got := must(query(t, input(t, path), Query{Selection: selection}))(t)
			err := got.differsFrom(must(query(t, pipe(capture), Query{Selection: selection}))(t))
			if err != nil || len(got.numbers) != 4 || !errors.Is(got.warning, index.ErrOutdated) {
				t.Errorf("%s, selection %d: %d packets; %v; warning %v", path, i, len(got.numbers), err, got.warning)
			}
		}
	}
}
