package compat_test

// This file is a program written against the first release. It imports only what
// that release had, so that `make compat` can run it there too, which shows that
// the transcripts in testdata are the release's own.

import (
	"bytes"
	"context"
	"crypto/sha256"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/capsplit/capsplit/archive"
	"github.com/capsplit/capsplit/index"
	"github.com/capsplit/capsplit/internal/testcap"
	"github.com/capsplit/capsplit/pcapio"
	"github.com/capsplit/capsplit/pcapio/dissect"
	"github.com/capsplit/capsplit/split"
	"github.com/capsplit/capsplit/split/bucket"
	"github.com/capsplit/capsplit/split/files"
	"github.com/capsplit/capsplit/split/filter"
	"github.com/capsplit/capsplit/split/group"
	"github.com/capsplit/capsplit/split/npy"
	"github.com/capsplit/capsplit/split/step"
)

var update = flag.Bool("update", false, "write the transcripts; use it only in a checkout of the release")

func TestProgramsPrintWhatTheyDidAtTheRelease(t *testing.T) {
	for name, program := range map[string]func(*transcript){
		"files": writeFiles, "npy": writeArrays, "steps": applySteps, "collector": collectRows, "builder": buildIndex,
		"archive": storeAndQuery, "select": selectAndMerge, "own-sink": useOwnSinkAndStep, "direct": callSinksDirectly,
	} {
		t.Run(name, func(t *testing.T) {
			out := &transcript{T: t}
			program(out)
			path := filepath.Join("testdata", name+".txt")
			if *update {
				out.check(os.WriteFile(path, []byte(strings.Join(out.lines, "\n")+"\n"), 0o666))
			}
			want := strings.Split(strings.TrimSpace(string(must(os.ReadFile(path)))), "\n")
			if len(out.lines) != len(want) {
				t.Errorf("it printed %d lines, and the release %d", len(out.lines), len(want))
			}
			for i := range min(len(want), len(out.lines)) {
				if out.lines[i] != want[i] {
					t.Fatalf("%s:%d:\n got %s\nwant %s", path, i+1, out.lines[i], want[i])
				}
			}
		})
	}
}

type transcript struct {
	*testing.T
	lines []string
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func (t *transcript) check(err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func (t *transcript) print(values ...any) {
	t.lines = append(t.lines, strings.TrimSpace(fmt.Sprintln(values...)))
}

func digest(data []byte) string { return fmt.Sprintf("%d bytes %.6x", len(data), sha256.Sum256(data)) }

// traffic has sessions, fragments out of order, a tunnel, a VLAN and reused ports.
func traffic() []testcap.Packet {
	const client, server = "10.2.0.1:40000", "10.2.0.2:80"
	frames := testcap.Fragment(testcap.UDP("10.2.0.1:7000", "10.2.0.2:7001", make([]byte, 100)), 1, 48)
	slices.Reverse(frames)
	frames = append(frames,
		testcap.TCP(client, server, testcap.Segment{Seq: 100, Flags: "S"}),
		testcap.TCP(client, server, testcap.Segment{Seq: 106, Flags: "A", Payload: []byte("world")}),
		testcap.TCP(client, server, testcap.Segment{Seq: 101, Flags: "A", Payload: []byte("hello")}),
		testcap.TCP(server, client, testcap.Segment{Flags: "R"}),
		testcap.TCP(client, server, testcap.Segment{Seq: 900_000, Flags: "S"}),
		testcap.TCP(client, server, testcap.Segment{Seq: 900_001, Flags: "A", Payload: []byte("again")}),
		testcap.InVXLAN("192.0.2.1:50000", testcap.UDP("10.3.0.1:5000", "10.3.0.2:53", []byte("inside"))),
		testcap.Tagged(testcap.UDP("10.3.0.1:5000", "10.3.0.2:53", []byte("tagged")), 7),
	)
	return testcap.Packets(append(frames, testcap.Capture{Packets: testcap.Random(1, 300, 6)}.Frames()...)...)
}

// open reads in small batches, so that state must carry over between windows.
func (t *transcript) open(capture []byte) pcapio.Source {
	reader := must(pcapio.NewReader(t.Context(), pcapio.NewInput("in", bytes.NewReader(capture)), pcapio.ReadOptions{BatchBytes: 4096}))
	t.Cleanup(func() { reader.Close() })
	return reader
}

func (t *transcript) run(source pcapio.Source, o split.Options, sinks ...split.Sink) {
	t.Helper()
	account, err := split.Run(t.Context(), source, o, sinks...)
	t.check(err)
	t.printAccount(account)
}

func (t *transcript) printAccount(a split.Account) {
	t.print("read", a.Read, "written", a.Written, "filtered", a.Filtered, "unclassified", a.Unclassified)
}

func (t *transcript) split(o split.Options, sinks ...split.Sink) {
	t.Helper()
	t.run(t.open(testcap.Pcap(traffic())), o, sinks...)
}

func groupOf(text string) *group.Group { return must(group.Parse(text, group.Options{})) }

func port(text string) (selection filter.Selection) {
	err := selection.AddPorts(text)
	return must(selection, err)
}

// intoFiles gives write the sinks of a set of files, and prints the files.
func (t *transcript) intoFiles(g *group.Group, format files.Format, write func(...split.Sink)) {
	set := files.Set{Dir: t.TempDir(), Prefix: "p", Group: g, Format: format}
	claim := must(set.Claim(t.Context()))
	writer := must(claim.Writer(files.Resources{Threads: 3, OpenFiles: 4}))
	write(writer.Sinks()...)
	t.print("files", must(writer.Close()).Files)
	t.check(claim.Release(true))
	for _, entry := range must(os.ReadDir(set.Dir)) {
		t.print(entry.Name(), digest(must(os.ReadFile(filepath.Join(set.Dir, entry.Name())))))
	}
}

// intoOneFile returns the capture that write gives to the sinks.
func (t *transcript) intoOneFile(write func(...split.Sink)) []byte {
	path := filepath.Join(t.TempDir(), "one.pcap")
	file := must(files.CreateOneFile(t.Context(), path, files.Format{}, false))
	write(file.Sinks()...)
	must(file.Close())
	t.check(file.Release(true))
	return must(os.ReadFile(path))
}

func (t *transcript) copyOf(source pcapio.Source, selection filter.Selection, steps ...split.Step) []byte {
	return t.intoOneFile(func(sinks ...split.Sink) {
		t.run(source, split.Options{Group: groupOf("nosplit"), Selection: selection, Steps: steps}, sinks...)
	})
}

func (t *transcript) intoArray(o npy.Options, write func(...split.Sink)) {
	file := must(os.Create(filepath.Join(t.TempDir(), "x.npy")))
	write(must(npy.NewSink(file, o)))
	t.check(file.Close())
	t.print("array", o, digest(must(os.ReadFile(file.Name()))))
}

func (t *transcript) printRow(s index.Session) {
	t.print(s.ID, s.Flow.Protocol, s.Flow.SrcAddr(), s.Flow.SrcPort, s.Flow.DstAddr(), s.Flow.DstPort, s.First, s.Last, s.ToServer, s.ToClient, s.TCPFlags)
}

func (t *transcript) printRows(g *group.Group, c *index.Collector) {
	for key, row := range c.All() {
		t.print(string(g.AppendName(nil, key)), "generation", key.Generation)
		t.printRow(row)
	}
}

func writeFiles(t *transcript) {
	for _, c := range []struct {
		group  string
		format files.Format
		steps  []split.Step
	}{
		{group: "session"},
		{group: "host", format: files.Format{Type: files.Pcapng}},
		{group: "client", format: files.Format{Compat: true}},
		{group: "service", format: files.Format{Type: files.Payload, MostBytes: 500}},
		{group: "packets 100"},
		{group: "flow", format: files.Format{Type: files.Stream}, steps: []split.Step{step.TCPOnly{}}},
	} {
		t.print(c.group)
		g := groupOf(c.group)
		t.intoFiles(g, c.format, func(sinks ...split.Sink) { t.split(split.Options{Group: g, Steps: c.steps}, sinks...) })
	}
}

func writeArrays(t *transcript) {
	for _, o := range []npy.Options{{Bytes: 784, Layer: npy.Payload}, {Packets: 3, PacketBytes: 60, Layer: npy.IP}} {
		t.intoArray(o, func(sinks ...split.Sink) { t.split(split.Options{Group: groupOf("session")}, sinks...) })
	}
}

func applySteps(t *transcript) {
	g, census := groupOf("session"), &step.Census{MinPackets: 4}
	t.split(split.Options{Group: g}, census)
	t.print("buckets", census.Buckets())
	for _, steps := range [][]split.Step{
		{census},
		{&step.Sessions{Reuse: true}, &step.First{Packets: 2}},
		{&step.Sessions{Idle: 25 * time.Millisecond}, &step.First{Bytes: 300}},
		{bucket.Shard{Index: 1, Count: 2}},
	} {
		var rows index.Collector
		t.split(split.Options{Group: g, Steps: steps}, &rows)
		t.printRows(g, &rows)
	}
	edit := &step.Edit{SnapLength: 80, Mask: dissect.MaskMAC | dissect.MaskIP | dissect.MaskPort}
	t.print("edited", digest(t.copyOf(t.open(testcap.Pcap(traffic())), filter.Selection{}, edit)))
}

func collectRows(t *transcript) {
	for _, g := range []*group.Group{group.Sessions(), groupOf("hostpair"), must(group.Parse("session", group.Options{VLAN: true, VNI: true}))} {
		var rows index.Collector
		var summary index.Summary
		t.split(split.Options{Group: g, Tunnel: dissect.TunnelInner, Threads: 4}, &rows, &summary)
		t.printRows(g, &rows)
		t.print("summary", summary.Traffic, summary.CapturedBytes, summary.First, summary.Last, len(summary.Histogram.Bins))
	}
}

// sinkFunc is a sink of the program's own.
type sinkFunc func(*bucket.Window) error

func (f sinkFunc) Write(w *bucket.Window) error { return f(w) }
func (sinkFunc) Flush() error                   { return nil }
func (sinkFunc) Finish() error                  { return nil }

type pageStore struct{ file []byte }

func (s *pageStore) AppendPage(page []byte) int64 {
	s.file = append(s.file, page...)
	return int64(len(s.file) - len(page))
}

// buildIndex makes a chunk of each packet, with its number as the offset.
func buildIndex(t *transcript) {
	var store pageStore
	builder := index.NewBuilder(&store, index.Options{})
	var span index.Span
	var toClient int
	t.split(split.Options{}, sinkFunc(func(w *bucket.Window) error {
		for i := range w.Blocks {
			builder.AddBlock(&w.Blocks[i])
		}
		builder.Expect(w.Entries)
		for i := range w.Entries {
			entry := &w.Entries[i]
			span.AddChunk(false)
			span.Chunks()[i].Offset = w.Number(int(entry.Index))
			note := builder.AddPacket(&span, w, entry)
			if span.Place(note.Member, w.Layers[entry.Index].Fragment != 0); note.ToClient {
				toClient++
			}
		}
		if len(w.Entries) > 0 {
			builder.Commit(&span)
		}
		return nil
	}))
	root := builder.Finish()
	ix := must(index.Open("index", bytes.NewReader(store.file), int64(len(store.file)), root))
	t.print("packets", ix.Packets(), "to clients", toClient, must(ix.Summary()).Traffic)
	rows, whole := ix.Sessions(&filter.Selection{})
	t.print("whole", whole)
	for row, err := range rows {
		t.printRow(must(row, err))
	}
	for _, chunk := range must(ix.Narrow(index.Query{Selection: port("40000")})).Chunks {
		t.print("chunk", chunk.Offset)
	}
}

// intoArchive returns the path of the archive that write gives to the sink.
func (t *transcript) intoArchive(o archive.Options, write func(...split.Sink)) string {
	path := filepath.Join(t.TempDir(), "a.capz")
	writer := must(archive.Create(path, o))
	write(writer)
	t.check(errors.Join(writer.Commit(), writer.Close()))
	return path
}

func (t *transcript) query(path string) {
	for _, selection := range []filter.Selection{{}, port("7001"), port("53"), {IDs: []uint64{1, 4}}} {
		capture := must(archive.Open(t.Context(), must(pcapio.OpenInput(path)), archive.Query{Selection: selection}))
		t.print("archive", capture.Archive, "group", capture.Group, "warning", capture.Warning, digest(t.copyOf(capture, capture.Selection)))
		t.check(capture.Close())
	}
	ix := must(archive.OpenIndex(t.Context(), must(pcapio.OpenInput(path))))
	defer ix.Close()
	rows, _ := ix.Sessions(&filter.Selection{})
	for row, err := range rows {
		t.printRow(must(row, err))
	}
}

func storeAndQuery(t *transcript) {
	path := t.intoArchive(archive.Options{Group: "host"}, func(sinks ...split.Sink) { t.split(split.Options{}, sinks...) })
	t.query(path)
	t.print("verified", must(archive.Verify(t.Context(), must(pcapio.OpenInput(path)))).Packets)
	_, err := archive.Create(path, archive.Options{})
	_, exists := errors.AsType[*archive.ExistsError](err)
	t.print("exists", exists)

	salvager := must(archive.Salvage(t.Context(), must(pcapio.OpenInput(path))))
	t.print("salvaged", digest(t.copyOf(salvager, filter.Selection{})), "losses", len(salvager.Losses()))
	t.check(salvager.Close())

	plain := filepath.Join(t.TempDir(), "in.pcap")
	t.check(os.WriteFile(plain, testcap.Pcap(traffic()), 0o666))
	t.printAccount(must(archive.WriteSidecar(t.Context(), must(pcapio.OpenInput(plain)), archive.SidecarOptions{})))
	t.query(plain)
}

func selectAndMerge(t *transcript) {
	var halves [2][]testcap.Packet
	for i, packet := range traffic() {
		halves[i%2] = append(halves[i%2], packet)
	}
	var inputs []func(context.Context) (pcapio.Source, error)
	for _, half := range halves {
		inputs = append(inputs, func(ctx context.Context) (pcapio.Source, error) {
			return pcapio.NewReader(ctx, pcapio.NewInput("half", bytes.NewReader(testcap.Pcap(half))), pcapio.ReadOptions{})
		})
	}
	merged := must(pcapio.Merge(t.Context(), inputs))
	t.print("merged as before", bytes.Equal(t.copyOf(merged, filter.Selection{}), testcap.Pcap(traffic())))
	t.check(merged.Close())

	var rows index.Collector
	o := split.Options{Selection: port("53,80,7001"), Steps: []split.Step{&step.First{Packets: 5}}}
	selected := split.Select(t.Context(), t.open(testcap.Pcap(traffic())), o, &rows)
	path := t.intoArchive(archive.Options{}, func(sinks ...split.Sink) { t.run(selected, split.Options{}, sinks...) })
	t.check(selected.Close())
	t.printAccount(selected.Account())
	t.printRows(group.Sessions(), &rows)
	t.query(path)
}

type stepFunc func(*bucket.Window)

func (f stepFunc) Apply(w *bucket.Window) { f(w) }

func useOwnSinkAndStep(t *transcript) {
	// The released steps and sinks must follow keys that the program has changed.
	dropAndRekey := stepFunc(func(w *bucket.Window) {
		w.Entries = slices.DeleteFunc(w.Entries, func(e bucket.Entry) bool { return w.Number(int(e.Index))%5 == 4 })
		for i := range w.Entries {
			entry := &w.Entries[i]
			entry.Key.Generation = uint32(w.Number(int(entry.Index)) / 200)
			entry.Hash = entry.Key.Hash()
		}
	})
	g := groupOf("session")
	var rows index.Collector
	var seen transcript
	own := sinkFunc(func(w *bucket.Window) error {
		for _, e := range w.Entries {
			l, p := &w.Layers[e.Index], w.Packets[e.Index]
			seen.print(w.Number(int(e.Index)), e.Hash == e.Key.Hash(), e.Key.ShardHash(), l.Flow.SrcPort, l.IP, l.Transport, l.Payload, l.End, l.Fragment, l.VLAN, p.Time(), p.WireLength())
		}
		return nil
	})
	t.intoFiles(g, files.Format{}, func(sinks ...split.Sink) {
		t.split(split.Options{Group: g, Steps: []split.Step{dropAndRekey, &step.First{Packets: 3}}}, append(sinks, &rows, own)...)
	})
	t.printRows(g, &rows)
	t.lines = append(t.lines, seen.lines...)

	full := errors.New("full")
	_, err := split.Run(t.Context(), t.open(testcap.Pcap(traffic())), split.Options{}, sinkFunc(func(*bucket.Window) error { return full }))
	t.print("the sink's error is returned", errors.Is(err, full))
	_, err = split.Run(t.Context(), t.open(testcap.Pcap(traffic())[:1000]), split.Options{}, own)
	_, ofSource := errors.AsType[*split.SourceError](err)
	_, cut := errors.AsType[*pcapio.CutError](err)
	t.print("a cut is the source's error", ofSource, cut)
}

// feed does the work of split.Run by hand, with only the fields of a window that
// the release had. It leaves out the fragments, which only a run can place.
func (t *transcript) feed(g *group.Group, steps []split.Step, sinks ...split.Sink) {
	source, assign := t.open(testcap.Pcap(traffic()[3:])), g.Assigner()
	for {
		var w bucket.Window
		err := source.Next(t.Context(), &w.Batch)
		if errors.Is(err, io.EOF) {
			break
		}
		t.check(err)
		w.Layers = make([]dissect.Layers, len(w.Packets))
		for i, packet := range w.Packets {
			dissect.Dissect(packet.Interface.LinkType, packet.Frame(), dissect.TunnelDefault, &w.Layers[i])
			w.Selected = append(w.Selected, uint32(i))
		}
		assign(&w)
		for _, s := range steps {
			s.Apply(&w)
		}
		for _, sink := range sinks {
			t.check(sink.Write(&w))
		}
		w.Release()
	}
	for _, sink := range sinks {
		t.check(errors.Join(sink.Flush(), sink.Finish()))
	}
}

func callSinksDirectly(t *transcript) {
	sessions, flows, servers := groupOf("session"), groupOf("flow"), groupOf("server")
	var rows index.Collector
	census := &step.Census{MinPackets: 2}
	t.feed(sessions, []split.Step{&step.Sessions{Reuse: true}}, census)
	t.intoFiles(sessions, files.Format{Type: files.Pcapng}, func(sinks ...split.Sink) {
		t.feed(sessions, []split.Step{&step.Sessions{Reuse: true}, census, &step.First{Packets: 9}}, append(sinks, &rows)...)
	})
	t.printRows(sessions, &rows)
	t.intoFiles(flows, files.Format{Type: files.Stream}, func(sinks ...split.Sink) { t.feed(flows, []split.Step{step.TCPOnly{}}, sinks...) })
	t.intoFiles(servers, files.Format{}, func(sinks ...split.Sink) { t.feed(servers, nil, sinks...) })
	t.intoArray(npy.Options{Bytes: 100}, func(sinks ...split.Sink) { t.feed(sessions, nil, sinks...) })
	t.query(t.intoArchive(archive.Options{}, func(sinks ...split.Sink) { t.feed(group.Sessions(), nil, sinks...) }))
}
