package capsplit_test

import (
	"bytes"
	"context"
	"encoding/binary"
	"encoding/csv"
	"errors"
	"fmt"
	"log/slog"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/gopacket"
	"github.com/google/gopacket/layers"

	"github.com/capsplit/capsplit"
	"github.com/capsplit/capsplit/internal/testcap"
)

// A built dataset is one as it was read back.
type built struct {
	summary       *capsplit.Summary
	dir           string
	x, y, lengths []byte
	rows          []map[string]string
}

func buildDataset(t *testing.T, o capsplit.Options, d capsplit.DatasetOptions, inputs ...string) built {
	t.Helper()
	b := built{dir: t.TempDir()}
	var err error
	o.Logger = slog.New(slog.DiscardHandler)
	if b.summary, err = capsplit.Files(inputs...).Dataset(t.Context(), b.dir, d, o); err != nil {
		t.Fatal(err)
	}
	if s := b.summary; s.Read != s.Written+s.Filtered+s.Unclassified {
		t.Errorf("the packets do not add up: %s", s)
	}
	read := func(name string) []byte {
		data, err := os.ReadFile(filepath.Join(b.summary.Output, name))
		if err != nil {
			t.Fatal(err)
		}
		return data
	}
	const header = 128
	b.x, b.y, b.lengths = read("x.npy")[header:], read("y.npy")[header:], read("lengths.npy")[header:]
	table, err := csv.NewReader(bytes.NewReader(read("rows.csv"))).ReadAll()
	if err != nil {
		t.Fatal(err)
	}
	for i, cells := range table[1:] {
		row := map[string]string{}
		for column, name := range table[0] {
			row[name] = cells[column]
		}
		if class := b.summary.Dataset.Classes[binary.LittleEndian.Uint32(b.y[4*i:])]; class != row["label"] {
			t.Fatalf("row %d has the class %s and the label %s", i, class, row["label"])
		}
		b.rows = append(b.rows, row)
	}
	return b
}

func (b *built) equals(other *built) bool {
	return bytes.Equal(b.x, other.x) && bytes.Equal(b.y, other.y) && bytes.Equal(b.lengths, other.lengths) && fmt.Sprint(b.rows) == fmt.Sprint(other.rows)
}

func savePackets(t *testing.T, path string, packets []testcap.Packet) string {
	t.Helper()
	if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o777), os.WriteFile(path, testcap.Pcap(packets), 0o666)); err != nil {
		t.Fatal(err)
	}
	return path
}

// A decoded packet is what gopacket makes of one.
type decoded struct {
	testcap.Packet
	sender           string
	headers, payload []byte
	tcp              layers.TCP
}

// decodeSessions returns the TCP and UDP sessions in order of first packet.
func decodeSessions(packets []testcap.Packet) (sessions [][]decoded) {
	places := map[string]int{}
	for _, p := range packets {
		parsed := gopacket.NewPacket(p.Frame, layers.LayerTypeEthernet, gopacket.Default)
		network, transport := parsed.NetworkLayer(), parsed.TransportLayer()
		if transport == nil {
			continue
		}
		hosts, ports := network.NetworkFlow(), transport.TransportFlow()
		from, to := fmt.Sprint(hosts.Src(), " ", ports.Src()), fmt.Sprint(hosts.Dst(), " ", ports.Dst())
		key := fmt.Sprint(transport.LayerType(), min(from, to), "/", max(from, to))
		if _, ok := places[key]; !ok {
			places[key], sessions = len(sessions), append(sessions, nil)
		}
		d := decoded{Packet: p, sender: from, headers: slices.Concat(network.LayerContents(), transport.LayerContents()), payload: transport.LayerPayload()}
		if tcp, ok := transport.(*layers.TCP); ok {
			d.tcp = *tcp
		}
		sessions[places[key]] = append(sessions[places[key]], d)
	}
	return sessions
}

func padded(data []byte, size int) []byte {
	return append(slices.Clone(data), make([]byte, size)...)[:size]
}

func appendFloats(dst []byte, values ...float64) []byte {
	for _, value := range values {
		dst = binary.LittleEndian.AppendUint32(dst, math.Float32bits(float32(value)))
	}
	return dst
}

// A definition gives a model's row and its lengths in the plainest way.
type definition func(session []decoded, client string) (row []byte, lengths []int)

func slots(slot func(decoded) (data []byte, length int)) definition {
	return func(session []decoded, _ string) (row []byte, lengths []int) {
		for _, p := range append(slices.Clip(session), make([]decoded, 5)...)[:5] {
			data, length := slot(p)
			row, lengths = append(row, data...), append(lengths, length)
		}
		return row, lengths
	}
}

func yatcSlot(p decoded) ([]byte, int) {
	return append(padded(p.headers, 80), padded(p.payload, 240)...), min(len(p.headers), 80) + min(len(p.payload), 240)
}

func sequenceRow(session []decoded, client string) (row []byte, lengths []int) {
	session = slices.DeleteFunc(slices.Clone(session), func(p decoded) bool { return len(p.payload) == 0 })
	for i, p := range session {
		direction := -1.0
		if p.sender == client {
			direction = 1
		}
		row = appendFloats(row, float64(len(p.payload)), direction, float64(p.Time.Sub(session[max(i-1, 0)].Time))/1e6)
	}
	return padded(row, 30*3*4), []int{min(len(session), 30)}
}

func describeSample(values []float64) []float64 {
	if len(values) == 0 {
		return make([]float64, 4)
	}
	var mean, variance float64
	for _, value := range values {
		mean += value / float64(len(values))
	}
	for _, value := range values {
		variance += (value - mean) * (value - mean) / float64(len(values))
	}
	return []float64{slices.Min(values), mean, math.Sqrt(variance), slices.Max(values)}
}

func statsRow(session []decoded, client string) (row []byte, lengths []int) {
	var counts, samples []float64
	flags := make([]float64, 4)
	for _, fromClient := range []bool{true, false} {
		var sizes, gaps []float64
		var total float64
		var previous time.Time
		for _, p := range session {
			if (p.sender == client) != fromClient {
				continue
			}
			if len(sizes) > 0 {
				gaps = append(gaps, p.Time.Sub(previous).Seconds())
			}
			sizes, total, previous = append(sizes, float64(len(p.Frame))), total+float64(len(p.Frame)), p.Time
			for i, set := range []bool{p.tcp.SYN, p.tcp.FIN, p.tcp.RST, p.tcp.PSH} {
				if set {
					flags[i]++
				}
			}
		}
		counts, samples = append(counts, float64(len(sizes)), total), slices.Concat(samples, describeSample(sizes), describeSample(gaps))
	}
	duration := session[len(session)-1].Time.Sub(session[0].Time).Seconds()
	return appendFloats(nil, slices.Concat(counts, []float64{duration}, flags, samples)...), []int{25}
}

func definitions() map[string]definition {
	return map[string]definition{
		"sequence": sequenceRow,
		"stats":    statsRow,
		"yatc":     slots(yatcSlot),
		"ustc": func(session []decoded, _ string) (row []byte, _ []int) {
			for _, p := range session {
				row = append(row, p.payload...)
			}
			return padded(row, 784), []int{min(len(row), 784)}
		},
		"netmamba": slots(func(p decoded) ([]byte, int) {
			data, length := yatcSlot(p)
			if data[0]>>4 == 6 {
				clear(data[8:40])
			} else {
				clear(data[12:20])
			}
			return data, length
		}),
		"etbert": slots(func(p decoded) ([]byte, int) {
			rest := p.Frame[min(38, len(p.Frame)):]
			return padded(rest, 129), min(len(rest), 129)
		}),
	}
}

func nearlyEqual(a, b []byte) bool {
	for i := 0; i < len(a); i += 4 {
		x, y := math.Float32frombits(binary.LittleEndian.Uint32(a[i:])), math.Float32frombits(binary.LittleEndian.Uint32(b[i:]))
		if difference := math.Abs(float64(x - y)); math.IsNaN(difference) || difference > 1e-6*math.Abs(float64(x))+1e-9 {
			return false
		}
	}
	return true
}

func TestEachModelEqualsItsDefinition(t *testing.T) {
	dir := t.TempDir()
	var sessions [][]decoded
	for i, packets := range [][]testcap.Packet{testcap.Sample(), testcap.Random(1, 3000, 60)} {
		savePackets(t, filepath.Join(dir, fmt.Sprint(i, ".pcap")), packets)
		sessions = append(sessions, decodeSessions(packets)...)
	}
	for model, define := range definitions() {
		b := buildDataset(t, capsplit.Options{}, capsplit.DatasetOptions{Model: model}, dir)
		if len(b.rows) != len(sessions) {
			t.Fatalf("%s: %d rows for %d sessions", model, len(b.rows), len(sessions))
		}
		var wantLengths []byte
		for i, session := range sessions {
			want, lengths := define(session, b.rows[i]["client"]+" "+b.rows[i]["client_port"])
			got := b.x[i*len(want):][:len(want)]
			if !bytes.Equal(got, want) && (b.summary.Dataset.Type == "uint8" || !nearlyEqual(got, want)) {
				t.Fatalf("%s: row %d is\n%x, want\n%x", model, i, got, want)
			}
			for _, length := range lengths {
				wantLengths = binary.LittleEndian.AppendUint32(wantLengths, uint32(length))
			}
		}
		if !bytes.Equal(b.lengths, wantLengths) {
			t.Errorf("%s: the lengths are\n%x, want\n%x", model, b.lengths, wantLengths)
		}
	}
}

func TestASequenceHasTheSizesOnTheWire(t *testing.T) {
	dir := t.TempDir()
	whole := savePackets(t, filepath.Join(dir, "whole.pcap"), testcap.Sample())
	want := buildDataset(t, capsplit.Options{}, capsplit.DatasetOptions{}, whole)
	for _, snapLength := range []uint64{74, 96} {
		cut := filepath.Join(dir, "cut.pcap")
		if _, err := capsplit.Files(whole).Write(t.Context(), cut, capsplit.Options{SnapLength: snapLength}); err != nil {
			t.Fatal(err)
		}
		if got := buildDataset(t, capsplit.Options{}, capsplit.DatasetOptions{}, cut); !bytes.Equal(got.x, want.x) {
			t.Errorf("the rows of packets cut to %d bytes differ", snapLength)
		}
	}
}

// dressed returns a TLS session and a DNS query, in which every field that is a shortcut depends on n.
func dressed(n byte) []testcap.Packet {
	ether := func(kind layers.EthernetType) *layers.Ethernet {
		return &layers.Ethernet{SrcMAC: []byte{2, 0, 0, 0, 1, n}, DstMAC: []byte{2, 0, 0, 0, 2, n}, EthernetType: kind}
	}
	name, number := strings.Repeat(string('a'+rune(n)), 5)+".example", uint32(n)*0x01010101
	v4 := &layers.IPv4{Version: 4, TTL: 60 + n, Id: uint16(number), Protocol: layers.IPProtocolTCP, SrcIP: []byte{10, 0, n, 1}, DstIP: []byte{10, 1, n, 2}}
	v6 := &layers.IPv6{Version: 6, HopLimit: 60 + n, FlowLabel: uint32(n), NextHeader: layers.IPProtocolUDP, SrcIP: bytes.Repeat([]byte{n}, 16), DstIP: bytes.Repeat([]byte{n + 8}, 16)}
	tcp := &layers.TCP{SrcPort: 50000 + layers.TCPPort(n), DstPort: 440 + layers.TCPPort(n), Seq: number, Ack: ^number, ACK: true, Window: uint16(number), Options: []layers.TCPOption{
		{OptionType: layers.TCPOptionKindTimestamps, OptionData: bytes.Repeat([]byte{n}, 8)}, {OptionType: layers.TCPOptionKindSACK, OptionData: bytes.Repeat([]byte{n}, 8)},
	}}
	udp := &layers.UDP{SrcPort: 50000 + layers.UDPPort(n), DstPort: 53}
	_, _ = tcp.SetNetworkLayerForChecksum(v4), udp.SetNetworkLayerForChecksum(v6) // both are IP
	return testcap.Packets(
		testcap.Serialize(ether(layers.EthernetTypeIPv4), v4, tcp, gopacket.Payload(testcap.Hello{Name: name}.Record())),
		testcap.Serialize(ether(layers.EthernetTypeIPv6), v6, udp, gopacket.Payload(testcap.DNSQuery(name))))
}

func TestMaskingShortcutsLeavesNothingOfThem(t *testing.T) {
	one, other := savePackets(t, filepath.Join(t.TempDir(), "1.pcap"), dressed(1)), savePackets(t, filepath.Join(t.TempDir(), "2.pcap"), dressed(2))
	for model := range definitions() {
		d, masked := capsplit.DatasetOptions{Model: model, Label: "name"}, capsplit.Options{Mask: []string{"shortcuts"}}
		a, b := buildDataset(t, masked, d, one), buildDataset(t, masked, d, other)
		if !bytes.Equal(a.x, b.x) || len(a.rows) != 2 || a.rows[0]["label"] != "bbbbb.example" {
			t.Errorf("%s: the rows %v are\n%x and\n%x", model, a.rows, a.x, b.x)
		}
		a, b = buildDataset(t, capsplit.Options{}, d, one), buildDataset(t, capsplit.Options{}, d, other)
		if bytes.Equal(a.x, b.x) != (a.summary.Dataset.Type == "float32") {
			t.Errorf("%s: the captures do not differ as they should without the mask", model)
		}
	}
}

// classFolders returns a directory of three classes, with four captures each. Their
// sessions share clients and servers, some have equal bytes, and each has a pause.
func classFolders(t *testing.T) string {
	dir := t.TempDir()
	for file := range 12 {
		var frames [][]byte
		for i := range 100 {
			session := i % 50
			client, server := fmt.Sprintf("10.0.0.%d:%d", (session*7+file)%23, 40000+session), fmt.Sprintf("10.1.0.%d:53", (session*session+file)%31)
			frames = append(frames, testcap.UDP(client, server, fmt.Append(nil, file%3, session*(file+1)%170)))
		}
		packets := testcap.Packets(frames...)
		for i := range packets[50:] {
			packets[50+i].Time = packets[50+i].Time.Add(time.Hour)
		}
		savePackets(t, filepath.Join(dir, fmt.Sprint("class", file%3), fmt.Sprint(file, ".pcap")), packets)
	}
	return dir
}

func TestNoUnitSpansTwoSplits(t *testing.T) {
	dir := classFolders(t)
	for unit, columns := range map[string][2]string{"session": {"input", "id"}, "client": {"client"}, "server": {"server"}, "file": {"input"}} {
		b := buildDataset(t, capsplit.Options{Recursive: true, Idle: time.Minute}, capsplit.DatasetOptions{Model: "ustc", Split: "50/25/25", SplitBy: unit}, dir)
		splits, trained := map[string]string{}, map[string]bool{}
		bytesOf := func(i int) string { return string(b.x[i*784:][:784]) }
		for i, row := range b.rows {
			key := row[columns[0]] + " " + row[columns[1]]
			if earlier, ok := splits[key]; ok && earlier != row["split"] {
				t.Fatalf("the %s %s is in %s and in %s", unit, key, earlier, row["split"])
			}
			splits[key] = row["split"]
			if row["split"] == "train" {
				trained[bytesOf(i)], trained[row["server"]] = true, true
			}
		}
		var twins, servers int
		for i, row := range b.rows {
			if row["split"] == "test" && trained[bytesOf(i)] {
				twins++
			}
			if row["split"] == "test" && trained[row["server"]] {
				servers++
			}
		}
		d := b.summary.Dataset
		if d.Leaks.Twins != twins || d.Leaks.Servers != servers || twins > 0 || (servers == 0) != (unit == "server") {
			t.Errorf("by %s: the leaks are %+v, want %d and %d", unit, d.Leaks, twins, servers)
		}
		for _, class := range d.Classes {
			if rows := d.RowsBySplit["test"][class]; rows < 20 || rows > 110 || unit == "session" && rows < 90 {
				t.Errorf("by %s: %s has %d test rows of 400", unit, class, rows)
			}
		}
	}
}

func TestOnlyTheSeedChangesADataset(t *testing.T) {
	dir := classFolders(t)
	savePackets(t, filepath.Join(dir, "class0", "large.pcap"), testcap.Random(2, 20_000, 900))
	d := capsplit.DatasetOptions{Model: "yatc", Split: "80/10/10", Unique: true, MaxPerClass: 150, Seed: 7}
	want := buildDataset(t, capsplit.Options{Recursive: true, Threads: 1}, d, dir)
	if got := buildDataset(t, capsplit.Options{Recursive: true, Threads: 5}, d, dir); !got.equals(&want) || len(got.rows) != 450 {
		t.Errorf("five threads give other rows than one, or not 450: %d", len(got.rows))
	}
	d.Seed++
	if got := buildDataset(t, capsplit.Options{Recursive: true}, d, dir); bytes.Equal(got.x, want.x) {
		t.Error("another seed gives the same sample")
	}
}

func TestKeptRowsStayWithTheirSessions(t *testing.T) {
	dir, o := classFolders(t), capsplit.Options{Recursive: true}
	all := buildDataset(t, o, capsplit.DatasetOptions{Model: "ustc"}, dir)
	rows, distinct := map[string]string{}, map[string]bool{}
	rowOf := func(b *built, i int) string { return string(b.x[i*784:][:784]) + string(b.lengths[i*4:][:4]) }
	for i, row := range all.rows {
		rows[row["input"]+row["id"]], distinct[rowOf(&all, i)] = rowOf(&all, i), true
	}
	some := buildDataset(t, o, capsplit.DatasetOptions{Model: "ustc", Unique: true, MaxPerClass: 40}, dir)
	for i, row := range some.rows {
		if rowOf(&some, i) != rows[row["input"]+row["id"]] {
			t.Fatalf("row %d is not that of its session", i)
		}
	}
	left := some.summary.Dataset.LeftOut
	if len(some.x) != 120*784 || int(left["repeated"]) != 600-len(distinct) || int(left["class_too_large"]) != len(distinct)-120 {
		t.Errorf("%d bytes, and left out %v of 600 rows, of which %d differ", len(some.x), left, len(distinct))
	}
}

func TestJoinedShardsAreTheWholeDataset(t *testing.T) {
	dir := classFolders(t)
	choice := capsplit.DatasetOptions{Split: "60/20/20", SplitBy: "client", Unique: true, MaxPerClass: 100}
	for _, input := range []string{dir, filepath.Join(dir, "class0", "0.pcap")} {
		shards, o := t.TempDir(), capsplit.Options{Recursive: true, Shards: 3, Logger: slog.New(slog.DiscardHandler)}
		for o.Shard = range o.Shards {
			if _, err := capsplit.Files(input).Dataset(t.Context(), shards, capsplit.DatasetOptions{Model: "etbert"}, o); err != nil {
				t.Fatal(err)
			}
		}
		join, whole := choice, choice
		join.Join, whole.Model = true, "etbert"
		got, want := buildDataset(t, capsplit.Options{}, join, shards), buildDataset(t, capsplit.Options{Recursive: true}, whole, input)
		if !got.equals(&want) || got.summary.Written != want.summary.Written {
			t.Errorf("the shards of %s give %d rows, which are not the %d of one run", input, len(got.rows), len(want.rows))
		}
	}
}

func TestAnInterruptedDatasetLeavesTheEarlierOne(t *testing.T) {
	dir := classFolders(t)
	earlier := buildDataset(t, capsplit.Options{Recursive: true}, capsplit.DatasetOptions{}, dir)
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	o := capsplit.Options{Recursive: true, Delete: true, Progress: func(_, _ int64, packets uint64) {
		if packets > 300 {
			cancel()
		}
	}}
	summary, err := capsplit.Files(dir).Dataset(ctx, earlier.dir, capsplit.DatasetOptions{Model: "ustc"}, o)
	x, _ := os.ReadFile(filepath.Join(earlier.dir, "x.npy"))
	if files, _ := os.ReadDir(earlier.dir); !errors.Is(err, context.Canceled) || summary.Written > 0 || len(files) != 5 || !bytes.HasSuffix(x, earlier.x) {
		t.Errorf("the error is %v, after %s, and there are %v", err, summary, files)
	}
}
