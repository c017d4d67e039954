package query_test

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/capsplit/capsplit"
	"github.com/capsplit/capsplit/archive"
	"github.com/capsplit/capsplit/archive/store"
	"github.com/capsplit/capsplit/internal/job/open"
	"github.com/capsplit/capsplit/internal/query"
	"github.com/capsplit/capsplit/internal/testcap"
	"github.com/capsplit/capsplit/split"
	"github.com/capsplit/capsplit/split/filter"
	"github.com/capsplit/capsplit/split/match"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// lookup is a DNS query from a client port, which the tests know its session by.
func lookup(port int, name string) []byte {
	return testcap.UDP(fmt.Sprint("10.0.0.1:", port), "10.0.0.2:53", testcap.DNSQuery(name))
}

// record makes a store with an archive for each list of frames.
func record(t *testing.T, archives ...[][]byte) (dir string) {
	var packets []testcap.Packet
	for i, frames := range archives {
		for _, frame := range frames {
			packets = append(packets, testcap.Packet{Time: testcap.Start.Add(time.Duration(i) * 2 * time.Second), Frame: frame})
		}
	}
	dir = t.TempDir()
	input := capsplit.Files(testcap.WriteTemp(t, "in.pcap", testcap.Pcap(packets)))
	_, err := input.Record(t.Context(), dir, capsplit.RecordOptions{RotateTime: time.Second}, capsplit.Options{})
	must(t, err)
	return dir
}

func unseal(t *testing.T, dir string, position int) {
	archives, err := filepath.Glob(filepath.Join(dir, "*.capz"))
	must(t, err)
	must(t, os.Rename(archives[position], archives[position]+archive.PartSuffix))
}

// sourceOf returns a store as a source that notes the sessions which it is asked to read.
func sourceOf(t *testing.T, dir string, read *[]int) *query.Source {
	snapshot, err := store.Open(t.Context(), dir)
	must(t, err)
	s := &query.Source{Inputs: []*open.Input{open.Store(dir, snapshot)}}
	s.Read = func(ctx context.Context, o split.Options) error {
		if len(o.Selection.Required) == 0 {
			t.Error("every session is read")
		}
		*read = clientPorts(o.Selection)
		capture, err := open.Read(ctx, s.Inputs, open.Options{Selection: o.Selection})
		must(t, err)
		o.Selection = capture.Selection
		_, err = split.Run(ctx, capture, o)
		return errors.Join(err, capture.Close())
	}
	return s
}

func clientPorts(selection filter.Selection) (ports []int) {
	if len(selection.Required) == 0 {
		return nil
	}
	for _, flow := range selection.Required[len(selection.Required)-1].Flows() {
		ports = append(ports, int(max(flow.SrcPort, flow.DstPort)))
	}
	slices.Sort(ports)
	return ports
}

func TestOnlySessionsInDoubtAreRead(t *testing.T) {
	const wanted, other = "wanted.example", "other.example"
	var names match.Set
	must(t, names.AddNames(wanted))
	text, err := match.TextPattern("wanted")
	must(t, err)
	byName := query.Indicators(&names)
	fragments := testcap.Fragment(lookup(1005, wanted), 1, 24)
	whole := [][]byte{lookup(1001, wanted), lookup(1002, other)}
	many := [][]byte{lookup(1004, wanted)}
	for i := range 1000 { // names that do not compress
		many = append(many, lookup(1004, fmt.Sprintf("%x.example", sha256.Sum224([]byte(fmt.Sprint(i))))))
	}

	for name, c := range map[string]struct {
		second, third    [][]byte
		thirdUnfinished  bool
		condition        query.Condition
		wantRead, wanted []int
	}{
		"each in one archive": {
			second: [][]byte{lookup(1003, wanted)}, condition: byName,
			wanted: []int{1001, 1003},
		},
		"in two archives": {
			second: [][]byte{lookup(1003, other), lookup(1004, other)}, third: [][]byte{lookup(1003, wanted), lookup(1004, other)}, condition: byName,
			wantRead: []int{1003, 1004}, wanted: []int{1001, 1003},
		},
		"fragments in two archives": {
			second: fragments[:1], third: fragments[1:], condition: byName,
			wantRead: []int{0, 1005}, wanted: []int{1001, 1005}, // the index took the later fragments for a session without ports
		},
		"an unfinished archive": {
			second: [][]byte{lookup(1003, other)}, third: [][]byte{lookup(1004, wanted)}, thirdUnfinished: true, condition: byName,
			wanted: []int{1001, 1004},
		},
		"an unfinished archive that is most of the store": {
			second: [][]byte{lookup(1003, other)}, third: many, thirdUnfinished: true, condition: byName,
			wantRead: []int{1004}, wanted: []int{1001, 1004},
		},
		"payloads": {
			second: [][]byte{lookup(1003, other)}, condition: query.All(byName, query.Content([]match.Pattern{text})),
			wantRead: []int{1001}, wanted: []int{1001},
		},
	} {
		t.Run(name, func(t *testing.T) {
			dir := record(t, whole, c.second, c.third)
			if c.thirdUnfinished {
				unseal(t, dir, 2)
			}
			var read []int
			plan, err := sourceOf(t, dir, &read).Plan(t.Context(), query.Query{Sessions: c.condition})
			must(t, err)
			selection, err := plan.Resolve(t.Context())
			must(t, err)
			if got := clientPorts(selection); !slices.Equal(got, c.wanted) || !slices.Equal(read, c.wantRead) {
				t.Errorf("found %v by reading %v, want %v by reading %v", got, read, c.wanted, c.wantRead)
			}
		})
	}
}

func TestASpanningSessionIsReadOnlyIfItsNamesMayGoOn(t *testing.T) {
	const client, server, wanted, other = "10.0.0.1:1001", "10.0.0.2:443", "wanted.example", "other.example"
	var names match.Set
	must(t, names.AddNames(wanted))
	from := func(src, dst string, seq int, payload []byte) [][]byte {
		return [][]byte{testcap.TCP(src, dst, testcap.Segment{Seq: uint32(seq), Ack: 1, Flags: "A", Payload: payload})}
	}
	hello := func(name string) []byte { return testcap.Hello{Name: name}.Record() }
	exchange := func(request, response []byte) [][]byte {
		return slices.Concat(testcap.Handshake(client, server), from(client, server, 1, request), from(server, client, 1, response))
	}
	encrypted, response := []byte("\x17\x03\x03\x00\x02ab"), []byte("HTTP/1.1 200 OK\r\n\r\n")
	request := testcap.HTTPRequest(other)
	reopened := [][]byte{testcap.TCP(client, server, testcap.Segment{Seq: 1 << 30, Flags: "S"})}

	for name, c := range map[string]struct {
		first, second   [][]byte
		isRead, isFound bool
	}{
		"TLS goes on":                     {exchange(hello(wanted), encrypted), slices.Concat(from(server, client, 8, encrypted), from(client, server, 999, encrypted)), false, true},
		"TLS's data looks like a hello":   {exchange(hello(other), encrypted), from(client, server, 999, hello(wanted)), false, false},
		"a download goes on":              {exchange(testcap.HTTPRequest(wanted), response), slices.Concat(from(server, client, 20, encrypted), from(client, server, 99, nil)), false, true},
		"another request":                 {exchange(request, response), from(client, server, 1+len(request), testcap.HTTPRequest(wanted)), true, true},
		"a request after the server's":    {exchange(request, response), slices.Concat(from(server, client, 20, encrypted), from(client, server, 1+len(request), testcap.HTTPRequest(wanted))), true, true},
		"another connection":              {exchange(hello(other), encrypted), slices.Concat(reopened, from(client, server, 1<<30+1, hello(wanted))), true, true},
		"a hello fills a hole at the end": {slices.Concat(exchange(nil, encrypted), from(client, server, 1+len(hello(wanted)), encrypted)), from(client, server, 1, hello(wanted)), true, true},
	} {
		t.Run(name, func(t *testing.T) {
			var read []int
			plan, err := sourceOf(t, record(t, c.first, c.second), &read).Plan(t.Context(), query.Query{Sessions: query.Indicators(&names)})
			must(t, err)
			selection, err := plan.Resolve(t.Context())
			must(t, err)
			if isRead, isFound := len(read) > 0, len(clientPorts(selection)) > 0; isRead != c.isRead || isFound != c.isFound {
				t.Errorf("read %v and found %v, want %v and %v", isRead, isFound, c.isRead, c.isFound)
			}
		})
	}
}

func TestAnIdentificationMayBeUsedAgainOutOfReach(t *testing.T) {
	datagram := testcap.Fragment(lookup(1001, "a.example"), 1, 24)
	for filler, wantIndexed := range map[int]bool{split.MaxFragmentPackets - 1: false, split.MaxFragmentPackets: true} {
		others := slices.Repeat([][]byte{testcap.ARP("10.0.0.1", "10.0.0.2")}, filler)
		for _, dir := range []string{record(t, slices.Concat(datagram, others), datagram), record(t, datagram, slices.Concat(others, datagram))} {
			if table := sourceOf(t, dir, nil).Table(t.Context(), filter.Selection{}, 0, nil); table != nil != wantIndexed {
				t.Errorf("with %d packets between two datagrams, the indexes answer: %v", filler, !wantIndexed)
			}
		}
	}
}

func TestIndexesListAStoreThatHasCutDatagramsAndAnUnfinishedArchive(t *testing.T) {
	datagram := func(port int, id uint32) [][]byte { return testcap.Fragment(lookup(port, "a.example"), id, 24) }
	cut, whole, early := datagram(1001, 1), datagram(1002, 2), datagram(1003, 3)
	archives := [][][]byte{cut[:1], slices.Concat(cut[1:], whole), early[1:], early[:1]}
	for port := range 20 {
		archives = append(archives, [][]byte{lookup(2000+port, "b.example"), lookup(2000+port, "c.example")})
	}
	dir := record(t, append(archives, [][]byte{lookup(1001, "d.example")})...)
	unseal(t, dir, len(archives))
	table := sourceOf(t, dir, nil).Table(t.Context(), filter.Selection{}, 0, nil)
	if table == nil {
		t.Fatal("the indexes do not answer")
	}
	var got []string
	for row, err := range table.Rows {
		must(t, err)
		got = append(got, fmt.Sprint(row.ID, row.Flow.SrcPort, row.Total().Packets))
	}
	must(t, table.Close(t.Context()))
	want := []string{fmt.Sprint(0, 1001, len(cut)+1), fmt.Sprint(1, 1002, len(whole)), fmt.Sprint(2, 1003, len(early)), "3 2000 2"}
	if len(got) != 23 || !slices.Equal(got[:4], want) {
		t.Errorf("the IDs, ports and packets are %q, want 23 that begin with %q", got, want)
	}
}
