package edit_test

import (
	"bytes"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/capsplit/capsplit/internal/testcap"
	"github.com/capsplit/capsplit/pcapio"
	"github.com/capsplit/capsplit/pcapio/dissect"
	"github.com/capsplit/capsplit/split"
	"github.com/capsplit/capsplit/split/edit"
	"github.com/capsplit/capsplit/split/session"
	"github.com/capsplit/capsplit/split/splittest"
)

var key = dissect.NewPseudonymKey([dissect.PseudonymKeySize]byte{7})

func TestPseudonymizeLeavesNoTextInAnyBlock(t *testing.T) {
	const comment, flags, name, resolution, drops = 1, 2, 2, 9, 5
	for _, f := range []testcap.Format{{}, {BigEndian: true}} {
		secret := func(code uint16) []byte { return f.Option(code, []byte("secret")) }
		frame, end := testcap.UDP(client, server, []byte("x")), make([]byte, 4)
		packet := func(options ...[]byte) []byte {
			size := uint32(len(frame))
			return f.Block(6, slices.Concat([][]byte{f.Words(0, 0, 7, size, size), frame}, options)...)
		}
		capture := slices.Concat(
			f.SectionBlock(secret(comment), secret(3)),
			f.InterfaceBlock(ethernet, secret(name), f.Option(resolution, []byte{3}), secret(11)),
			f.Block(uint32(pcapio.NamesBlock), f.Option(1, []byte("\x0a\x00\x00\x01secret\x00")), end),
			f.SecretsBlock("secret"), f.Block(0xbad, f.Words(1), []byte("secret")), f.Block(9, []byte("secret")),
			packet(secret(comment), f.Option(flags, f.Words(1)), secret(2988), end), packet(),
			f.Block(uint32(pcapio.StatisticsBlock), f.Words(0, 0, 0), secret(comment), f.Option(drops, f.Words(9, 9)), end))
		var before, after []byte
		var declared *pcapio.Interface
		job := splittest.Job{Capture: capture, Steps: []split.Step{&edit.Pseudonymize{Key: key}}}
		job.Run(t, splittest.Watch(func(batch *session.Batch) {
			for _, block := range batch.Blocks {
				if _, known := block.Drops(); known {
					after = append(after, block.Bytes...)
				} else {
					before, declared = append(before, block.Bytes...), block.Interface
				}
			}
			for _, packet := range batch.Packets {
				before = append(before, packet.Record...)
				if packet.Interface != declared || packet.Interface.Name() != "" {
					t.Errorf("a packet has the interface %+v, and not the declared one", packet.Interface)
				}
			}
		}))
		bare := slices.Concat(before, after)
		got, want := testcap.Read(t, bare).Packets, testcap.Read(t, capture).Packets
		if bytes.Contains(bare, []byte("secret")) || len(after) == 0 || !bytes.Contains(bare, f.Option(flags, f.Words(1))) {
			t.Errorf("text is left, or numbers are lost: %q", bare)
		}
		if len(got) != 2 || !got[0].Time.Equal(want[0].Time) || len(got[0].Frame) != len(frame) {
			t.Errorf("got the packets %v", got)
		}
	}
}

func TestLaterFragmentsGetThePseudonymsOfTheirFirst(t *testing.T) {
	tunnelled := testcap.IP("192.0.2.1", "192.0.2.2", 4, testcap.RawIP(testcap.UDP(client, server, make([]byte, 200))))
	job := splittest.Job{Capture: testcap.Pcap(testcap.Packets(testcap.Fragment(tunnelled, 1, 80)...)), Steps: []split.Step{&edit.Pseudonymize{Key: key}}}
	var flows []dissect.Flow
	var first dissect.Layers
	job.Run(t, splittest.Watch(func(batch *session.Batch) {
		for i, packet := range batch.Packets {
			flows = append(flows, batch.Layers[i].Flow)
			if len(flows) == 1 {
				dissect.Dissect(ethernet, packet.Frame(), dissect.TunnelDefault, &first)
			}
		}
	}))
	if !slices.Equal(flows, slices.Repeat([]dissect.Flow{first.Flow}, 3)) || strings.HasPrefix(client, first.Flow.SrcAddr().String()) {
		t.Errorf("the fragments have the flows %v, and the first frame %v", flows, first.Flow)
	}
}

func TestWindowsMayBeRewrittenAtOnce(t *testing.T) {
	packets := append(testcap.Random(1, 60, 9), testcap.Packet{Time: testcap.Start, Frame: append(make([]byte, 12), "\x88\xb5unknown"...)})
	var whole session.Batch
	splittest.Job{Capture: testcap.Pcapng(packets)}.Run(t, splittest.Watch(func(batch *session.Batch) {
		for i, packet := range batch.Packets {
			packet.Record = slices.Clone(packet.Record)
			index := uint32(len(whole.Packets))
			whole.Packets, whole.Layers = append(whole.Packets, packet), append(whole.Layers, batch.Layers[i])
			whole.Selected, whole.Entries = append(whole.Selected, index), append(whole.Entries, session.Entry{Index: index})
		}
	}))
	pseudonymize, change := &edit.Pseudonymize{Key: key}, &edit.Edit{Mask: dissect.MaskTTL}
	results := make([][]byte, 8)
	var all sync.WaitGroup
	for i := range results {
		all.Go(func() {
			batch := session.Batch{Layers: slices.Clone(whole.Layers), Selected: whole.Selected, Entries: whole.Entries}
			batch.Packets = slices.Clone(whole.Packets)
			pseudonymize.Apply(&batch)
			change.Apply(&batch)
			for _, packet := range batch.Packets {
				results[i] = append(results[i], packet.Record...)
			}
			batch.Release()
		})
	}
	all.Wait()
	if len(slices.CompactFunc(results, bytes.Equal)) != 1 || pseudonymize.Unmasked.Packets() != 8 || change.Unmasked.Packets() != 8 {
		t.Errorf("the results differ, or %d and %d packets were counted", pseudonymize.Unmasked.Packets(), change.Unmasked.Packets())
	}
}

func BenchmarkPseudonymize(b *testing.B) {
	pseudonymize := &edit.Pseudonymize{Key: key}
	splittest.Benchmark(b, "session", func() func(*session.Batch) { return pseudonymize.Apply })
}
