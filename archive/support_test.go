package archive

import (
	"bytes"
	"errors"
	"fmt"
	"math/rand/v2"
	"net"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/google/gopacket"
	"github.com/google/gopacket/layers"

	"github.com/capsplit/capsplit/internal/testcap"
	"github.com/capsplit/capsplit/pcapio"
	"github.com/capsplit/capsplit/split"
	"github.com/capsplit/capsplit/split/session"
)

// tiny makes many segments, parts and runs of a few hundred packets.
var tiny = sizes{segmentBytes: 6000, partBytes: 700, runPostings: 90}

func must[T any](value T, err error) func(testing.TB) T {
	return func(t testing.TB) T {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
		return value
	}
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func pipe(data []byte) *pcapio.Input { return pcapio.NewInput("pipe", bytes.NewReader(data)) }

func save(t testing.TB, name string, data []byte) string {
	path := filepath.Join(t.TempDir(), name)
	check(t, os.WriteFile(path, data, 0o644))
	return path
}

func input(t testing.TB, path string) *pcapio.Input { return must(pcapio.OpenInput(path))(t) }

// fill runs a capture into a writer, in batches of this size.
func fill(t testing.TB, w *Writer, capture []byte, batchBytes int) error {
	reader := must(pcapio.NewReader(t.Context(), pipe(capture), pcapio.ReadOptions{BatchBytes: batchBytes}))(t)
	defer reader.Close()
	_, err := w.Run(t.Context(), reader, split.Options{})
	return err
}

func store(t testing.TB, capture []byte, o Options) []byte {
	var archive bytes.Buffer
	w := NewWriter(&archive, o)
	check(t, errors.Join(fill(t, w, capture, 0), w.Commit(), w.Close()))
	return archive.Bytes()
}

func indexed(t testing.TB, capture []byte, o SidecarOptions) (path string) {
	path = save(t, "x.pcap", capture)
	check(t, writeSidecarOf(t, input(t, path), o))
	return path
}

func writeSidecarOf(t testing.TB, in *pcapio.Input, o SidecarOptions) error {
	_, _, err := WriteSidecar(t.Context(), in, o)
	return err
}

// A transcript is a sink that keeps all by which two splits could differ.
type transcript struct {
	capture []byte
	keys    []session.Key
	numbers []uint64

	account  split.Account
	narrowed bool
	warning  error
}

func (r *transcript) Write(w *session.Batch) error {
	blocks := w.Blocks
	for _, entry := range w.Entries {
		for ; len(blocks) > 0 && blocks[0].Before <= int(entry.Index); blocks = blocks[1:] {
			r.capture = append(r.capture, blocks[0].Bytes...)
		}
		r.capture = append(r.capture, w.Packets[entry.Index].Record...)
		r.keys, r.numbers = append(r.keys, entry.Key), append(r.numbers, w.Number(int(entry.Index)))
	}
	for _, block := range blocks {
		r.capture = append(r.capture, block.Bytes...)
	}
	return nil
}

func (*transcript) Flush() error  { return nil }
func (*transcript) Finish() error { return nil }

func (r *transcript) differsFrom(want *transcript) error {
	same := bytes.Equal(r.capture, want.capture) && slices.Equal(r.keys, want.keys) && slices.Equal(r.numbers, want.numbers)
	if !same || r.account.Read != want.account.Read || r.account.Filtered != want.account.Filtered {
		return fmt.Errorf("got packets %v and %+v, want %v and %+v", r.numbers, r.account, want.numbers, want.account)
	}
	return nil
}

// query returns what a split gets of an input, up to an error.
func query(t testing.TB, in *pcapio.Input, q Query) (*transcript, error) {
	r := new(transcript)
	c, err := Open(t.Context(), in, q)
	if err != nil {
		return r, err
	}
	r.narrowed, r.warning = c.narrowed, c.Warning
	r.account, err = split.Run(t.Context(), c, split.Options{Selection: c.Selection, Tunnel: q.Tunnel}, r)
	return r, errors.Join(err, c.Close())
}

func salvage(t testing.TB, in *pcapio.Input) (capture []byte, losses []Loss, err error) {
	s, err := Salvage(t.Context(), in)
	if err != nil {
		return nil, nil, err
	}
	defer s.Close()
	var r transcript
	if _, err = split.Run(t.Context(), s, split.Options{}, &r); err != nil {
		return nil, nil, err
	}
	return r.capture, s.Losses(), nil
}

// A storedSegment is where a segment lies in an archive, and its packets in the capture.
type storedSegment struct {
	start, end, firstPacket, endPacket int
}

func segmentsOf(t testing.TB, archive []byte) (segments []storedSegment) {
	for at := 0; at < len(archive); {
		e, intact := parseEnvelope(archive[at:])
		if !intact {
			t.Fatalf("no envelope at %d", at)
		}
		end := at + int(e.size())
		if h, ok := decodeHead(e); ok {
			end += h.storedBytes()
			segments = append(segments, storedSegment{at, end, int(h.firstPacket), int(h.firstPacket) + h.packets()})
		}
		at = end
	}
	return segments
}

// tunnelled wraps an IPv4 frame in GRE, or in VXLAN.
func tunnelled(frame []byte, host byte, vxlan bool) []byte {
	if vxlan {
		return testcap.UDP(fmt.Sprintf("172.16.0.%d:999", host), "172.16.1.1:4789", append([]byte{8, 0, 0, 0, 0, 0, 7, 0}, frame...))
	}
	return testcap.Serialize(
		&layers.Ethernet{SrcMAC: make(net.HardwareAddr, 6), DstMAC: make(net.HardwareAddr, 6), EthernetType: layers.EthernetTypeIPv4},
		&layers.IPv4{Version: 4, TTL: 9, Protocol: layers.IPProtocolGRE, SrcIP: net.IP{172, 16, 0, host}, DstIP: net.IP{172, 16, 1, 1}},
		gopacket.Payload(append([]byte{0, 0, 8, 0}, testcap.RawIP(frame)...)))
}

// awkward returns packets with all that narrowing must mind: tunnels, fragments
// that are early, lost or numbered alike, and time that runs backwards.
func awkward(seed uint64, count int) []testcap.Packet {
	r := rand.New(rand.NewPCG(seed, 0))
	packets := testcap.Random(seed, count, count/2)
	for range count / 25 {
		frame := testcap.UDP(fmt.Sprintf("10.9.0.%d:%d", r.IntN(2), 7000+r.IntN(8)), "10.9.1.1:2049", make([]byte, 90))
		if r.IntN(2) == 0 {
			frame = tunnelled(frame, byte(r.IntN(3)), r.IntN(3) == 0)
		}
		pieces := [][]byte{frame}
		if r.IntN(3) > 0 {
			pieces = testcap.Fragment(frame, r.Uint32N(3), 64)
		}
		for _, piece := range pieces {
			if r.IntN(6) > 0 {
				packets = slices.Insert(packets, r.IntN(len(packets)), testcap.Packet{Frame: piece})
			}
		}
	}
	for i := range packets {
		packets[i].Time = testcap.Start.Add(time.Duration(i) * 211 * time.Millisecond)
		if r.IntN(200) == 0 {
			packets[i].Time = packets[r.IntN(i+1)].Time
		}
	}
	return packets
}

// richPcapng has two sections, with blocks of each kind among the packets.
func richPcapng(packets []testcap.Packet) (capture []byte) {
	for section, some := range [][]testcap.Packet{packets[:len(packets)/2], packets[len(packets)/2:]} {
		f := testcap.Format{BigEndian: section == 1, Nanos: section == 1}
		capture = append(append(capture, f.SectionBlock(f.Option(1, []byte("a comment")))...), f.InterfaceBlock(testcap.Ethernet)...)
		for i, packet := range some {
			switch i {
			case len(some) / 4:
				capture = append(capture, f.SecretsBlock("CLIENT_RANDOM 00 11\n")...)
			case len(some) / 2:
				capture = append(capture, f.InterfaceBlock(testcap.Ethernet, f.Option(2, []byte("late0")))...)
			case len(some) * 3 / 4:
				capture = append(capture, f.Block(0x7777, []byte("unknown"))...)
			}
			if i >= len(some)/2 && i%2 == 0 {
				packet.Interface, packet.Comments = 1, []string{"seen late"}
			}
			capture = append(capture, f.PacketBlock(packet)...)
		}
		const ifDrop = 5
		drops := f.Order().AppendUint64(nil, uint64(3+section))
		capture = append(capture, f.Block(uint32(pcapio.StatisticsBlock), f.Words(0, 0, 0), f.Option(ifDrop, drops))...)
	}
	return capture
}
