package main

import (
	"encoding/json"
	"fmt"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/capsplit/capsplit/internal/testcap"
)

// infoFindings are the fields of info's JSON that do not depend on how the packets are stored.
type infoFindings struct {
	Rate       float64 `json:"bits_per_second"`
	Unanswered int     `json:"sessions_unanswered"`
	Tunnelled  infoTunnelled
	Apps       []infoRow
	Services   []infoRow `json:"top_services"`
	Talkers    []infoRow `json:"top_talkers"`
	Names      []infoRow `json:"top_names"`
}

type infoTunnelled struct {
	Packets, Bytes int
	HiddenPackets  int `json:"hidden_packets"`
	HiddenBytes    int `json:"hidden_bytes"`
}

type infoRow struct {
	App, Address, Name string
	Port, Sessions     int
}

func infoOf(t *testing.T, args ...string) (found infoFindings) {
	t.Helper()
	if err := json.Unmarshal(succeed(t, append([]string{"info", "--format", "json"}, args...)...), &found); err != nil {
		t.Fatal(err)
	}
	return found
}

// analystsCapture has a packet each second: 20 lookups and 3 connections that get no answer,
// HTTP on port 22, 2 packets in VXLAN and 1 in IP.
func analystsCapture() []byte {
	syn := func(server string) []byte { return testcap.TCP("10.0.0.1:40000", server, testcap.Segment{Flags: "S"}) }
	inner := testcap.UDP("10.9.0.1:5000", "10.9.0.2:5001", []byte("inside"))
	frames := slices.Concat(testcap.Handshake("10.0.0.1:40000", "10.0.0.2:22"), [][]byte{
		syn("10.0.0.3:80"), syn("10.0.0.4:80"), syn("10.0.0.4:80"), syn("10.0.0.5:80"), syn("10.0.0.6:80"),
		testcap.InVXLAN("192.0.2.1:50000", inner), testcap.InVXLAN("192.0.2.1:50000", inner),
		testcap.IP("192.0.2.1", "192.0.2.2", 4, testcap.RawIP(inner)),
	})
	for i := range 20 {
		frames = append(frames, testcap.UDP("10.0.0.1:40000", fmt.Sprintf("10.0.1.%d:53", i+1), testcap.DNSQuery(fmt.Sprint(i, ".example"))))
	}
	frames = append(frames, testcap.TCP("10.0.0.6:80", "10.0.0.1:40000", testcap.Segment{Flags: "RA"}))
	frames = append(frames, testcap.Segments("10.0.0.1:40000", "10.0.0.2:22", testcap.HTTPRequest("www.example"), 1400)...)
	packets := testcap.Packets(frames...)
	for i := range packets {
		packets[i].Time = testcap.Start.Add(time.Duration(i) * time.Second)
	}
	return testcap.Pcap(packets)
}

func TestInfoFindsTheSameInEverySource(t *testing.T) {
	t.Parallel()
	file := testcap.WriteTemp(t, "in.pcap", analystsCapture())
	want := infoOf(t, file)
	if want.Unanswered != 23 || len(want.Names) != 21 || len(want.Talkers) <= 20 || want.Tunnelled.Packets != 3 || want.Tunnelled.HiddenPackets != 2 ||
		!slices.Equal(want.Apps, []infoRow{{App: "dns", Sessions: 20}, {App: "http", Sessions: 1}}) ||
		!slices.Contains(want.Services, infoRow{Port: 22, App: "http", Sessions: 1}) || !slices.Contains(want.Services, infoRow{Port: 80, Sessions: 4}) {
		t.Fatalf("the file gives %+v", want)
	}

	dir := t.TempDir()
	archive, store := filepath.Join(dir, "in.capz"), filepath.Join(dir, "store")
	succeed(t, file, "--archive", archive)
	succeed(t, "record", store, file, "--rotate", "9s")
	succeed(t, "index", file)
	pieces, _ := filepath.Glob(filepath.Join(store, "*.capz"))
	for _, inputs := range [][]string{{file}, {archive}, append(pieces, "--merge"), {store, "--since", "2000-01-01"}} {
		if got := infoOf(t, inputs...); !reflect.DeepEqual(got, want) {
			t.Errorf("%v gives %+v, want %+v", inputs, got, want)
		}
	}
	if got := infoOf(t, store).Tunnelled; got != want.Tunnelled {
		t.Errorf("the store's own overview has %+v in tunnels, want %+v", got, want.Tunnelled)
	}
}

func TestInfoNamesTheDepthThatShowsMore(t *testing.T) {
	t.Parallel()
	file := testcap.WriteTemp(t, "in.pcap", analystsCapture())
	for depth, want := range map[string]string{
		"":               "--tunnel inner shows the sessions inside 2 of those packets\n",
		"--tunnel outer": "--tunnel inner shows the sessions inside\n",
		"--tunnel inner": "of the traffic\n  First",
	} {
		page := string(succeed(t, append(strings.Fields("info "+depth), file)...))
		if !strings.Contains(page, "Tunnels   3 packets") || !strings.Contains(page, want) {
			t.Errorf("with %q, the overview lacks %q:\n%s", depth, want, page)
		}
	}
}

func TestInfoOfAnOldIndexIsThatOfAScan(t *testing.T) {
	t.Parallel()
	const golden = "../../testdata/golden/v1-names/"
	want := infoOf(t, testcap.WriteTemp(t, "in.pcap", testcap.FileBytes(t, golden+"in.pcap")))
	for _, input := range []string{"in.pcap", "fast.capz"} {
		if got := infoOf(t, golden+input); !reflect.DeepEqual(got, want) {
			t.Errorf("%s gives %+v, want %+v", input, got, want)
		}
	}
}
