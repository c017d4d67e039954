package store_test

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/capsplit/capsplit"
	"github.com/capsplit/capsplit/archive"
	"github.com/capsplit/capsplit/archive/store"
	"github.com/capsplit/capsplit/internal/testcap"
	"github.com/capsplit/capsplit/pcapio"
	"github.com/capsplit/capsplit/split/filter"
)

// drawQueries takes its addresses, ports and times from the capture.
func drawQueries(t *testing.T, random *rand.Rand, capture testcap.Varied) []capsplit.Options {
	t.Helper()
	var rows bytes.Buffer
	must(t, inMemory(capture.Bytes()).List(t.Context(), capsplit.Options{Stdout: &rows, Format: "json", Logger: new(messages).logger()}))
	type row struct {
		ID          uint64
		Client      string
		ClientPort  int    `json:"client_port"`
		CommunityID string `json:"community_id"`
	}
	var sessions []row
	for line := range bytes.Lines(rows.Bytes()) {
		var r row
		must(t, json.Unmarshal(line, &r))
		if r.Client != "" && r.CommunityID != "" {
			sessions = append(sessions, r)
		}
	}
	packets := capture.Packets()
	queries := []capsplit.Options{{}, {Addresses: []string{"203.0.113.99"}}, {Protocols: []string{"udp"}}}
	for range 2 {
		s, at := sessions[random.IntN(len(sessions))], random.IntN(len(packets))
		since, until := packets[at].Time, packets[at].Time.Add(time.Duration(1+random.IntN(3000))*time.Millisecond)
		queries = append(queries,
			capsplit.Options{Addresses: []string{s.Client}},
			capsplit.Options{Addresses: []string{fmt.Sprintf("%s/%d", s.Client, 12+random.IntN(20))}},
			capsplit.Options{Ports: []string{strconv.Itoa(s.ClientPort)}},
			capsplit.Options{Filters: []string{"host " + s.Client}},
			capsplit.Options{CommunityIDs: []string{s.CommunityID}},
			capsplit.Options{IDs: []uint64{s.ID}},
			capsplit.Options{Frames: []string{fmt.Sprintf("%d-%d", at+1, at+20)}, Protocols: []string{"udp"}},
			capsplit.Options{Since: since, Until: until, Ports: []string{"1-65535"}},
			capsplit.Options{Since: since, Until: until, WholeSessions: true},
			capsplit.Options{Since: since, Ports: []string{"1-65535"}, Tunnel: "inner"},
		)
	}
	return queries
}

func TestAStoreAnswersAsItsCaptureDoes(t *testing.T) {
	for seed := range uint64(4) {
		t.Run(strconv.FormatUint(seed, 10), func(t *testing.T) {
			random := rand.New(rand.NewPCG(seed, 16))
			capture, dir := testcap.NewVaried(random, 25), t.TempDir()
			whole := capture.Bytes()
			record(t, dir, whole, capsplit.RecordOptions{RotateBytes: 2000 + random.Uint64N(8000), RotateTime: time.Second})
			if seed%4 == 3 {
				for _, cache := range glob(t, dir, ".capsplit-*") {
					must(t, os.Remove(cache))
				}
			}
			for _, o := range drawQueries(t, random, capture) {
				want, wantSummary := query(t, inMemory(whole), o)
				got, gotSummary := query(t, capsplit.Files(dir), o)
				a, b := testcap.Read(t, got), testcap.Read(t, want)
				if !reflect.DeepEqual(a.Packets, b.Packets) || a.Secrets != b.Secrets || gotSummary.Read != wantSummary.Read {
					t.Errorf("%+v: the store gives %v, and the capture %v", o, gotSummary, wantSummary)
				}
				if reflect.DeepEqual(o, capsplit.Options{}) && !bytes.Equal(got, want) {
					t.Error("the store as a whole differs from the capture")
				}
			}
		})
	}
}

func TestFragmentsFindTheirFirstOneInAnotherArchive(t *testing.T) {
	inner := testcap.UDP("10.9.9.9:4000", "10.8.8.8:53", make([]byte, 400))
	for _, order := range [][]int{{0, 1, 2}, {2, 1, 0}, {1, 0, 2}} {
		pieces, dir := testcap.Fragment(testcap.IP("198.51.100.1", "198.51.100.2", 4, testcap.RawIP(inner)), 7, 160), t.TempDir()
		var packets, want []testcap.Packet
		for i, piece := range order {
			start := epoch.Add(time.Duration(i) * 10 * time.Second)
			want = append(want, testcap.Packet{Time: start, Frame: pieces[piece]})
			packets = append(append(packets, want[i]), ticks(start, time.Second, 10)...)
		}
		record(t, dir, testcap.Pcap(packets), capsplit.RecordOptions{RotateTime: 5 * time.Second})
		for _, o := range []capsplit.Options{{Ports: []string{"53"}}, {Addresses: []string{"10.9.9.9"}}} {
			for skipped := range want {
				o.Since = want[skipped].Time
				got, _ := query(t, capsplit.Files(dir), o)
				checkPackets(t, testcap.Read(t, got).Packets, want[skipped:])
			}
		}
	}
}

func TestASessionIsFoundByANameInItsFirstArchive(t *testing.T) {
	const client, server = "10.0.0.7:40000", "192.0.2.9:443"
	hello := testcap.Hello{Name: "www.example.com"}.Record()
	frames := slices.Concat(testcap.Handshake(client, server), testcap.Segments(client, server, append(hello, make([]byte, 1500)...), 200))
	var packets, session []testcap.Packet
	for i, frame := range frames { // each in an archive of its own, so that the hello is cut too
		start := epoch.Add(time.Duration(i) * time.Minute)
		session = append(session, testcap.Packet{Time: start, Frame: frame})
		packets = append(append(packets, session[i]), ticks(start, time.Second, 3)...)
	}
	dir := t.TempDir()
	record(t, dir, testcap.Pcap(packets), capsplit.RecordOptions{RotateTime: time.Minute})
	for _, skipped := range []int{0, len(session) - 2} {
		got, _ := query(t, capsplit.Files(dir), capsplit.Options{Names: []string{"example.com"}, Since: session[skipped].Time})
		checkPackets(t, testcap.Read(t, got).Packets, session[skipped:])
	}
}

// TestTheCatalogueSparesArchives makes the archives that a query should not need unreadable.
func TestTheCatalogueSparesArchives(t *testing.T) {
	dir, packets := t.TempDir(), ticks(epoch, time.Second, 600)
	record(t, dir, testcap.Pcap(packets), capsplit.RecordOptions{RotateTime: time.Minute})
	for i, path := range glob(t, dir, "*.capz") {
		if i != 4 && i != 9 {
			must(t, os.WriteFile(path, make([]byte, sizeOf(t, path)), 0o666))
		}
	}
	for _, test := range []struct {
		o    capsplit.Options
		want []testcap.Packet
	}{
		{capsplit.Options{Since: packets[250].Time, Until: packets[260].Time}, packets[250:260]},
		{capsplit.Options{Addresses: []string{"10.1.1.0"}}, packets[256:257]},
		{capsplit.Options{Filters: []string{"src host 10.1.1.0"}}, packets[256:257]},
		{capsplit.Options{Addresses: []string{"172.16.0.0/12", "2001:db8::1"}}, nil},
	} {
		got, summary := query(t, capsplit.Files(dir), test.o)
		checkPackets(t, testcap.Read(t, got).Packets, test.want)
		if summary.Read != 600 {
			t.Errorf("%d packets are accounted for, want 600", summary.Read)
		}
	}
}

func TestADamagedOrForeignCatalogueChangesNoAnswer(t *testing.T) {
	dir, other, packets := t.TempDir(), t.TempDir(), ticks(epoch, time.Second, 300)
	record(t, dir, testcap.Pcap(packets), capsplit.RecordOptions{RotateTime: time.Minute})
	record(t, other, testcap.Pcap(ticks(epoch, 20*time.Second, 15)), capsplit.RecordOptions{RotateTime: time.Minute})
	check := func() {
		t.Helper()
		got, _ := query(t, capsplit.Files(dir), capsplit.Options{Addresses: []string{"10.1.0.130"}, Since: packets[125].Time})
		checkPackets(t, testcap.Read(t, got).Packets, packets[130:131])
	}
	for _, file := range []string{".capsplit-hosts", ".capsplit-catalogue"} {
		path := filepath.Join(dir, file)
		good, err := os.ReadFile(path)
		must(t, err)
		for at := 0; at < len(good); at += 23 {
			must(t, os.WriteFile(path, slices.Concat(good[:at], make([]byte, 23), good[min(at+23, len(good)):]), 0o666))
			check()
			must(t, os.WriteFile(path, good[:at], 0o666))
			check()
		}
		must(t, os.Rename(filepath.Join(other, file), path))
		check()
	}
}

func TestAQuerySurvivesDeletion(t *testing.T) {
	dir, packets := t.TempDir(), ticks(epoch, time.Second, 240)
	record(t, dir, testcap.Pcap(packets), capsplit.RecordOptions{RotateTime: time.Minute})
	snapshot, err := store.Open(t.Context(), dir)
	must(t, err)
	for _, path := range glob(t, dir, "*.capz")[:2] {
		must(t, os.Remove(path))
	}
	if got := count(t, snapshot); got != 120 {
		t.Errorf("got %d packets, want 120", got)
	}
	_, err = capsplit.Files(dir).Write(t.Context(), "-", capsplit.Options{IDs: []uint64{1}, Stdout: io.Discard})
	if _, refused := errors.AsType[*capsplit.UsageError](err); !refused {
		t.Errorf("--id in a pruned store: %v, want a refusal", err)
	}
}

func count(t *testing.T, snapshot *store.Snapshot) (packets int) {
	t.Helper()
	reader := snapshot.Read(archive.Query{}, false)
	defer reader.Close()
	for batch := new(pcapio.Batch); ; batch.Release() {
		err := reader.Next(t.Context(), batch)
		if errors.Is(err, io.EOF) {
			return packets
		}
		must(t, err)
		packets += len(batch.Packets)
	}
}

func TestADamagedArchiveDoesNotHideTheRest(t *testing.T) {
	dir, packets := t.TempDir(), ticks(epoch, time.Second, 180)
	record(t, dir, testcap.Pcap(packets), capsplit.RecordOptions{RotateTime: time.Minute})
	must(t, os.Truncate(glob(t, dir, "*.capz")[1], 100))
	var out bytes.Buffer
	_, err := capsplit.Files(dir).Write(t.Context(), "-", capsplit.Options{Stdout: &out})
	if !errors.Is(err, capsplit.ErrDamaged) {
		t.Errorf("got %v, want damage", err)
	}
	checkPackets(t, testcap.Read(t, out.Bytes()).Packets, slices.Concat(packets[:60], packets[120:]))
}

func TestArchivesAreThoseThatMayHaveTheSelectedTimes(t *testing.T) {
	dir := t.TempDir()
	record(t, dir, testcap.Pcap(ticks(epoch, time.Second, 600)), capsplit.RecordOptions{RotateTime: time.Minute})
	snapshot, err := store.Open(t.Context(), dir)
	must(t, err)
	var selection filter.Selection
	must(t, selection.SetTimes(epoch.Add(250*time.Second), epoch.Add(310*time.Second)))
	var paths []string
	for _, archive := range snapshot.Archives(selection) {
		paths = append(paths, archive.Path)
	}
	if want := snapshot.Files()[4:6]; !slices.Equal(paths, want) {
		t.Errorf("got %v, want %v", paths, want)
	}
}

func TestCoverageHasGapsAndLeavesStraysOut(t *testing.T) {
	dir := t.TempDir()
	packets := slices.Concat(ticks(epoch, time.Second, 101), ticks(epoch.AddDate(50, 0, 0), 0, 1), ticks(epoch.Add(time.Hour), time.Second, 101))
	record(t, dir, testcap.Pcap(packets), capsplit.RecordOptions{KeepBytes: 1 << 20})
	snapshot, err := store.Open(t.Context(), dir)
	must(t, err)
	c, err := snapshot.Coverage(t.Context())
	must(t, err)
	if c.Packets != 203 || c.Strays != 1 || int(c.Span.Seconds()) != 3700 || len(c.Gaps) != 1 || c.Gaps[0].From.Seconds != epoch.Unix()+100 {
		t.Errorf("got %+v", c)
	}
	if want := 200 * float64(1<<20) / float64(sizeOf(t, glob(t, dir, "*.capz")...)); c.Lasts() < want*0.99 || c.Lasts() > want*1.01 {
		t.Errorf("the budget lasts %v seconds, want %v", c.Lasts(), want)
	}
}
