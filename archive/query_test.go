package archive

import (
	"bytes"
	"context"
	"fmt"
	"net/netip"
	"reflect"
	"slices"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/capsplit/capsplit/index"
	"github.com/capsplit/capsplit/internal/testcap"
	"github.com/capsplit/capsplit/pcapio"
	"github.com/capsplit/capsplit/pcapio/dissect"
	"github.com/capsplit/capsplit/pcapio/repair"
	"github.com/capsplit/capsplit/split"
	"github.com/capsplit/capsplit/split/filter"
	"github.com/capsplit/capsplit/split/session"
)

// describe returns the sessions and the summary that a scan finds.
func describe(t testing.TB, capture []byte) (sessions []index.Session, summary *index.Summary) {
	tracker := session.New(session.Options{Threads: 1, Keyless: true})
	analysis := session.NewAnalysis(tracker)
	counter := session.Attach(analysis, func() *session.Counter { return new(session.Counter) })[0]
	summary = new(index.Summary)
	reader := must(pcapio.NewReader(t.Context(), pipe(capture), pcapio.ReadOptions{}))(t)
	defer reader.Close()
	must(split.Run(t.Context(), reader, split.Options{Steps: []split.Step{tracker, analysis}}, summary))(t)
	for id, ref := range tracker.All() {
		sessions = append(sessions, index.SessionOf(uint64(id), tracker.Flow(ref), counter.At(ref.Row)))
	}
	return sessions, summary
}

// withIndexes returns the capture as archives and as files with sidecars.
func withIndexes(t testing.TB, capture []byte) []string {
	return []string{
		save(t, "a.capz", store(t, capture, Options{sizes: tiny})),
		save(t, "b.capz", store(t, capture, Options{sizes: tiny, NoSecondaryIndex: true})),
		indexed(t, capture, SidecarOptions{sizes: tiny}),
		indexed(t, capture, SidecarOptions{sizes: tiny, NoSecondaryIndex: true}),
	}
}

// drawSelection takes its values from sessions, so that most selections match.
func drawSelection(t *rapid.T, sessions []index.Session) (s filter.Selection) {
	awkwardOnes := slices.DeleteFunc(slices.Clone(sessions), func(s index.Session) bool { return s.Flow.Src[1] != 9 && s.Flow.Src[0] != 172 })
	session := rapid.OneOf(rapid.SampledFrom(sessions), rapid.SampledFrom(awkwardOnes))
	one := session.Draw(t, "session")
	for range rapid.IntRange(1, 3).Draw(t, "criteria") {
		if rapid.IntRange(0, 3).Draw(t, "another") == 3 {
			one = session.Draw(t, "session")
		}
		address := one.Flow.SrcAddr()
		if !address.IsValid() || rapid.IntRange(0, 5).Draw(t, "tunnel end") == 5 {
			address = netip.MustParseAddr("172.16.0.1")
		}
		switch rapid.IntRange(0, 9).Draw(t, "criterion") {
		case 0:
			bits := address.BitLen() - rapid.SampledFrom([]int{0, 1, 8, address.BitLen() * 3 / 4}).Draw(t, "host bits")
			s.Networks = append(s.Networks, netip.PrefixFrom(address, bits).Masked())
		case 1:
			s.Ports = append(s.Ports, filter.PortRange{First: one.Flow.SrcPort &^ rapid.Uint16Max(3).Draw(t, "range"), Last: one.Flow.SrcPort})
		case 2:
			s.Protocols = append(s.Protocols, rapid.SampledFrom([]uint8{one.Flow.Protocol, 47, 1}).Draw(t, "protocol"))
		case 3:
			s.CommunityIDs = append(s.CommunityIDs, one.Flow.CommunityID())
		case 4:
			s.IDs = append(s.IDs, rapid.SampledFrom([]uint64{one.ID, one.ID, 1 << 40}).Draw(t, "id"))
		case 5:
			s.Sessions = filter.NewSessionSet(append(s.Sessions.Flows(), one.Flow)...)
		case 6:
			first := rapid.Uint64Max(1000).Draw(t, "frame")
			s.Packets = append(s.Packets, filter.PacketRange{First: first, Last: first + rapid.Uint64Max(80).Draw(t, "frames")})
		case 7:
			since := one.First
			s.Since, s.Until = &since, &pcapio.Time{Seconds: since.Seconds + rapid.Int64Range(0, 20).Draw(t, "seconds"), Nanos: 5e8}
		case 8:
			until := one.Last
			s.Until = &until
		case 9:
			form := rapid.SampledFrom([]string{
				"host %[1]s", "port %[2]d", "udp and src port %[2]d", "host %[1]s or port %[2]d", "host %[1]s and not port %[2]d", "icmp or port %[2]d",
			}).Draw(t, "expression")
			if err := s.SetExpression(fmt.Sprintf(form, address, one.Flow.SrcPort)); err != nil {
				t.Fatal(err)
			}
		}
	}
	return s
}

func TestSelectionsEqualAPlainScan(t *testing.T) {
	t.Parallel()
	for name, capture := range map[string][]byte{"pcap": testcap.Pcap(awkward(5, 900)), "pcapng": richPcapng(awkward(6, 900))} {
		sessions, _ := describe(t, capture)
		paths, narrowed, all := withIndexes(t, capture), 0, 0
		testcap.CheckProperty(t, func(r *rapid.T) {
			q := Query{Selection: drawSelection(r, sessions), Read: pcapio.ReadOptions{BatchBytes: 3000}}
			q.Tunnel = rapid.SampledFrom([]dissect.Tunnel{{}, {}, {}, {}, {}, {}, dissect.TunnelInner, dissect.TunnelOuter}).Draw(r, "tunnel")
			want := must(query(t, pipe(capture), q))(t)
			for _, path := range paths {
				got := must(query(t, input(t, path), q))(t)
				if err := got.differsFrom(want); err != nil || got.warning != nil {
					r.Fatalf("%s in %s, %+v: %v; warning %v", name, path, q.Selection, err, got.warning)
				}
				all++
				if got.narrowed {
					narrowed++
				}
			}
		})
		if narrowed < all/4 {
			t.Errorf("%s: only %d of %d queries used the index", name, narrowed, all)
		}
	}
}

func TestSelectionsOfAMergeEqualAPlainScan(t *testing.T) {
	t.Parallel()
	// The captures overlap in time, and share their datagrams.
	packets := slices.DeleteFunc(awkward(9, 900), func(p testcap.Packet) bool { return p.Frame[12] == 8 && p.Frame[21] != 0 })
	pieces := testcap.Fragment(testcap.UDP("10.9.0.1:7", "10.9.1.1:9", make([]byte, 90)), 77, 64)
	halves := [2][]testcap.Packet{}
	for i, packet := range packets {
		if i/2 == 4 {
			packet.Frame = pieces[i-8]
		}
		halves[i%2] = append(halves[i%2], packet)
	}
	var plain, stored []string
	for _, half := range halves {
		plain = append(plain, save(t, "x.pcap", testcap.Pcap(half)))
		stored = append(stored, save(t, "a.capz", store(t, testcap.Pcap(half), Options{sizes: sizes{segmentBytes: 1500, partBytes: 400}})))
	}
	narrowed := 0
	merge := func(paths []string, selection filter.Selection) (r transcript) {
		var openers []repair.Opener
		for _, path := range paths {
			openers = append(openers, func(ctx context.Context, _ repair.Allowance) (pcapio.Source, error) {
				c := must(Open(ctx, input(t, path), Query{Selection: selection, Merged: true}))(t)
				if c.narrowed {
					narrowed++
				}
				return c, nil
			})
		}
		merged := must(repair.Merge(t.Context(), openers, 64<<20))(t)
		defer merged.Close()
		r.account = must(split.Run(t.Context(), merged, split.Options{Selection: selection}, &r))(t)
		r.numbers = nil // a merge numbers only what it is given
		return r
	}
	sessions, _ := describe(t, testcap.Pcap(slices.Concat(halves[:]...)))
	testcap.CheckProperty(t, func(r *rapid.T) {
		selection := drawSelection(r, sessions)
		got, want := merge(stored, selection), merge(plain, selection)
		if err := got.differsFrom(&want); err != nil {
			r.Fatalf("%+v: %v", selection, err)
		}
	})
	if narrowed < 40 {
		t.Errorf("an index was used only %d times", narrowed)
	}
}

// In a scan, the first fragment is too many bytes behind the later one to be waited for.
func TestAFragmentOutOfReachStaysOutOfReach(t *testing.T) {
	t.Parallel()
	pieces := testcap.Fragment(testcap.UDP("10.0.0.1:7", "10.0.0.2:9", make([]byte, 90)), 1, 64)
	filler := testcap.UDP("10.0.0.3:1", "10.0.0.4:1", make([]byte, 60_000))
	capture := testcap.Pcap(testcap.Packets(slices.Concat(pieces[1:], slices.Repeat([][]byte{filler}, 600), pieces[:1])...))
	q := Query{Selection: filter.Selection{Ports: []filter.PortRange{{First: 7, Last: 7}}}}
	got := must(query(t, input(t, save(t, "a.capz", store(t, capture, Options{}))), q))(t)
	check(t, got.differsFrom(must(query(t, pipe(capture), q))(t)))
}

func TestALoneFragmentCostsNoScan(t *testing.T) {
	t.Parallel()
	pieces := testcap.Fragment(testcap.UDP("10.9.9.1:7", "10.9.9.2:9", make([]byte, 90)), 1, 64)
	capture := testcap.Pcap(slices.Concat(testcap.Packets(pieces[1]), testcap.Random(3, 2000, 100)))
	q := Query{Selection: filter.Selection{Networks: []netip.Prefix{netip.MustParsePrefix("10.9.9.1/32")}}}
	for _, path := range withIndexes(t, capture) {
		got := must(query(t, input(t, path), q))(t)
		check(t, got.differsFrom(must(query(t, pipe(capture), q))(t)))
		if !got.narrowed || got.account.Written != 1 {
			t.Errorf("%s: narrowed is %v, with %+v", path, got.narrowed, got.account)
		}
	}
}

func TestTheIndexDescribesTheCapture(t *testing.T) {
	capture := richPcapng(awkward(7, 900))
	want, wantSummary := describe(t, capture)
	for _, path := range withIndexes(t, capture) {
		in := input(t, path)
		ix := must(OpenIndex(t.Context(), in))(t)
		if got := sessionsOf(t, ix, filter.Selection{}); !slices.Equal(got, want) {
			t.Errorf("%s: %d sessions differ from the %d of a scan", path, len(got), len(want))
		}
		last := want[len(want)-1]
		if got := sessionsOf(t, ix, filter.Selection{CommunityIDs: []dissect.CommunityID{last.Flow.CommunityID()}}); len(got) != 1 || got[0] != last {
			t.Errorf("%s: found %+v, want %+v", path, got, last)
		}
		for _, partial := range []filter.Selection{{Since: &last.First}, {Protocols: []uint8{47}}} {
			if _, whole := ix.Sessions(&partial); whole {
				t.Errorf("%s: whole sessions cannot answer %+v", path, partial)
			}
		}
		got := must(ix.Summary())(t)
		if got.Traffic != wantSummary.Traffic || got.First != wantSummary.First || got.Last != wantSummary.Last || got.Drops != 3+4 ||
			got.CapturedBytes != wantSummary.CapturedBytes || !got.Pcapng || got.SectionCount != 2 || got.InterfaceCount != 4 ||
			!reflect.DeepEqual(got.Interfaces, wantSummary.Interfaces) || !reflect.DeepEqual(got.Histogram, wantSummary.Histogram) {
			t.Errorf("%s: summary %+v, want %+v", path, got, wantSummary)
		}
		check(t, ix.Close())
		check(t, in.Close())
	}
}

func sessionsOf(t testing.TB, ix *Index, selection filter.Selection) (sessions []index.Session) {
	rows, whole := ix.Sessions(&selection)
	if !whole {
		t.Fatalf("whole sessions do not answer %+v", selection)
	}
	for row, err := range rows {
		row.Progress = 0 // which only an index has
		sessions = append(sessions, must(row, err)(t))
	}
	return sessions
}

// sparse is a file whose content begins after a long run of zeros.
type sparse struct {
	gap     int64
	content []byte
	read    int
}

func (s *sparse) ReadAt(buffer []byte, offset int64) (int, error) {
	s.read += len(buffer)
	return bytes.NewReader(s.content).ReadAt(buffer, offset-s.gap)
}

func TestAQueryPastFourGiBReadsLittle(t *testing.T) {
	const gap = 5 << 30
	packets := testcap.Random(8, 20_000, 5000)
	packets[15_000] = testcap.Packet{Time: packets[15_000].Time.Add(time.Microsecond), Frame: testcap.UDP("10.9.9.9:7", "10.9.9.8:7", nil)}
	var content bytes.Buffer
	w := NewWriter(&content, Options{sizes: sizes{segmentBytes: 1 << 16, partBytes: 1 << 12}})
	w.segments.out.offset += gap
	check(t, fill(t, w, testcap.Pcap(packets), 0))

	file := &sparse{gap: gap, content: content.Bytes()}
	m := &randomReader{name: "sparse", file: file, size: w.segments.out.offset}
	ix := must(archiveIndex(t.Context(), m))(t)
	m.file, file.read = file, 0
	plan := must(ix.Narrow(index.Query{Selection: filter.Selection{Networks: []netip.Prefix{netip.MustParsePrefix("10.9.9.9/32")}}}))(t)
	source := newSource(pipe(nil), &partLoader{unpacker: newUnpacker(m, 1), chunks: plan.Chunks, packets: ix.Packets()}, Query{})
	defer source.Close()
	var got transcript
	must(split.Run(t.Context(), source, split.Options{Selection: plan.Selection}, &got))(t)
	if !bytes.Equal(got.capture, testcap.Pcap(packets[15_000:15_001])) || plan.Chunks[0].Offset < gap || file.read > content.Len()/20 {
		t.Errorf("found packets %v in %+v, reading %d bytes of %d", got.numbers, plan.Chunks, file.read, content.Len())
	}
}
