package store_test

import (
	"os"
	"strings"
	"testing"
	"time"

	"github.com/capsplit/capsplit"
	"github.com/capsplit/capsplit/internal/testcap"
)

// The golden store was recorded by commit 707ed56, with --rotate 1m --keep 1G. Its
// packets are the first 60 below: half came from a pcap, and half from a pcapng.
func TestAReleasedStoreIsReadAddedToAndPruned(t *testing.T) {
	dir, packets := t.TempDir(), ticks(epoch, 4*time.Second, 90)
	must(t, os.CopyFS(dir, os.DirFS("../../testdata/golden/v1-store")))
	if own := glob(t, dir, ".capsplit-*"); len(own) != 3 {
		t.Fatalf("the golden store has %v, want its marker, catalogue and hosts", own)
	}
	must(t, capsplit.Files(dir).Verify(t.Context(), capsplit.Options{}))
	checkPackets(t, packetsOf(t, dir), packets[:60])
	found, summary := query(t, capsplit.Files(dir), capsplit.Options{Addresses: []string{"10.1.0.40"}})
	checkPackets(t, testcap.Read(t, found).Packets, packets[40:41])
	if summary.Read != 60 || len(summary.Warnings) > 0 {
		t.Errorf("the query gave %v, with the warnings %q", summary, summary.Warnings)
	}
	var overview strings.Builder
	must(t, capsplit.Files(dir).Info(t.Context(), capsplit.Options{Stdout: &overview}))
	if !strings.Contains(overview.String(), "1.0 GiB") {
		t.Errorf("the budget is missing from:\n%s", &overview)
	}

	record(t, dir, testcap.Pcap(packets[60:75]), capsplit.RecordOptions{KeepTime: day})
	checkPackets(t, packetsOf(t, dir), packets[:75])
	record(t, dir, testcap.Pcap(packets[75:]), capsplit.RecordOptions{KeepBytes: 1})
	checkPackets(t, packetsOf(t, dir), packets[75:])
}
