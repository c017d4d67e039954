package main

import (
	"bytes"
	"encoding/binary"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/capsplit/capsplit/internal/testcap"
)

// datasetFrom makes a dataset of one capture, and returns the values in x.npy and the lines of rows.csv.
func datasetFrom(t *testing.T, capture []byte, options string) (x []byte, rows []string) {
	t.Helper()
	dir := t.TempDir()
	in, out := filepath.Join(dir, "in.pcap"), filepath.Join(dir, "data")
	if err := os.WriteFile(in, capture, 0o666); err != nil {
		t.Fatal(err)
	}
	succeed(t, append([]string{"dataset", in, "-o", out}, strings.Fields(options)...)...)
	_, x, _ = bytes.Cut(testcap.FileBytes(t, filepath.Join(out, "x.npy")), []byte("\n"))
	return x, strings.Split(strings.TrimSpace(string(testcap.FileBytes(t, filepath.Join(out, "rows.csv")))), "\n")[1:]
}

func floatsOf(t *testing.T, x []byte) []float32 {
	values := make([]float32, len(x)/4)
	if _, err := binary.Decode(x, binary.LittleEndian, values); err != nil {
		t.Fatal(err)
	}
	return values
}

func exchangeFrames() [][]byte {
	const client, server = "10.0.0.2:5000", "10.0.0.1:443"
	return append(testcap.Handshake(client, server),
		testcap.TCP(client, server, testcap.Segment{Seq: 1, Flags: "PA", Payload: []byte("hello")}),
		testcap.TCP(server, client, testcap.Segment{Seq: 1, Flags: "PA", Payload: []byte("ok")}))
}

func TestShortcutsHideHowPacketsWereCaptured(t *testing.T) {
	t.Parallel()
	captured := func(linkType uint16, wrap func([]byte) []byte) []byte {
		frames := exchangeFrames()
		for i := range frames {
			frames[i] = wrap(frames[i])
		}
		return testcap.Format{LinkTypes: []uint16{linkType}}.Pcap(testcap.Packets(frames...))
	}
	ways := map[string][]byte{
		"raw IP":    captured(testcap.Raw, testcap.RawIP),
		"a VLAN":    captured(testcap.Ethernet, func(f []byte) []byte { return testcap.Tagged(f, 7) }),
		"a trailer": captured(testcap.Ethernet, func(f []byte) []byte { return append(f, "\x01\x07\x20\x21PlumChat"...) }),
		"ERSPAN":    captured(testcap.Ethernet, func(f []byte) []byte { return testcap.InERSPAN("192.0.2.1", f) }),
	}
	for _, model := range []string{"--model stats", "--model etbert", "--model yatc", "--features length,size", "--first-bytes 300"} {
		want, _ := datasetFrom(t, captured(testcap.Ethernet, slices.Clone), model+" --mask shortcuts")
		for way, capture := range ways {
			if got, _ := datasetFrom(t, capture, model+" --mask shortcuts"); !bytes.Equal(got, want) {
				t.Errorf("%s shows %s:\n%q, not\n%q", model, way, got, want)
			}
		}
	}
}

func TestStatisticsOfASessionsStart(t *testing.T) {
	t.Parallel()
	frames := exchangeFrames()
	want, _ := datasetFrom(t, testcap.Pcap(testcap.Packets(frames[:3]...)), "--model stats")
	got, rows := datasetFrom(t, testcap.Pcap(testcap.Packets(frames...)), "--model stats --first-packets 3")
	if !bytes.Equal(got, want) {
		t.Errorf("got %v, want %v", floatsOf(t, got), floatsOf(t, want))
	}
	if packets := strings.Split(rows[0], ",")[8]; packets != "4" {
		t.Errorf("rows.csv has %s packets, and not those of the whole session", packets)
	}
}

func TestWhatARowDescribes(t *testing.T) {
	t.Parallel()
	again := testcap.TCP("10.0.0.2:5000", "10.0.0.1:443", testcap.Segment{Seq: 9000, Flags: "S"})
	ping := testcap.ICMP("10.0.0.2", "10.0.0.1", 8, 0, []byte("ping"))
	capture := testcap.Pcap(testcap.Packets(append(exchangeFrames(), again, ping, testcap.ARP("10.0.0.2", "10.0.0.1"))...))
	// Each row is given by its protocol, and the packets of its client and of its server.
	for options, want := range map[string]string{
		"":                       "TCP 2 2, TCP 1 0",
		"--reuse=false":          "TCP 3 2",
		"--all":                  "TCP 2 2, TCP 1 0, ICMP 1 0",
		"-s flow":                "TCP 2 0, TCP 0 2, TCP 1 0",
		"-s flow --all":          "TCP 2 0, TCP 0 2, TCP 1 0, ICMP 1 0",
		"--where packets>0":      "TCP 2 2, TCP 1 0",
		"--all --proto icmp":     "ICMP 1 0",
		"--all -s flow -f icmp6": "",
	} {
		_, rows := datasetFrom(t, capture, options)
		for i, row := range rows {
			cells := strings.Split(row, ",")
			rows[i] = cells[1] + " " + cells[10] + " " + cells[12]
		}
		if got := strings.Join(rows, ", "); got != want {
			t.Errorf("%q: got %s, want %s", options, got, want)
		}
	}
	if x, _ := datasetFrom(t, capture, "--all --proto icmp --model ustc"); !bytes.Contains(x, []byte("ping")) {
		t.Error("the row of a ping lacks its payload")
	}
}

func TestAMaskMustNotZeroAFeature(t *testing.T) {
	status, messages := inProcess(t, "dataset", "in.pcap", "--features", "size,window", "--mask", "shortcuts", "-o", t.TempDir())
	if status != wrongUsage || !strings.Contains(messages, "would zero the feature window") {
		t.Errorf("status %d: %s", status, messages)
	}
}
