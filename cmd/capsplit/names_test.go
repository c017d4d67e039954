package main

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/capsplit/capsplit/internal/testcap"
)

// namedFrames are five sessions: TLS in 5 packets, HTTP in 7, and QUIC, DNS and one without a name in 1 each.
func namedFrames() [][]byte {
	const client, secure, plain = "10.0.0.7:40000", "192.0.2.1:8443", "192.0.2.2:80"
	hello := testcap.Segments(client, secure, testcap.Hello{Name: "WWW.example.com", Padding: 1500}.Record(), 1400)
	reply := testcap.Segments(plain, client, []byte("HTTP/1.1 200 OK\r\nSet-Cookie: id=\xff42\r\n\r\n"), 20)
	initial := testcap.QUICInitial{Version: 1, Connection: []byte("original"), Frames: testcap.CryptoFrame(0, testcap.Hello{Name: "video.example.xyz"}.Message())}
	return slices.Concat(
		testcap.Handshake(client, secure), testcap.Handshake(client, plain),
		[][]byte{hello[1], hello[0], hello[1]},
		testcap.Segments(client, plain, slices.Concat(testcap.HTTPRequest("example.org:80"), testcap.HTTPRequest("cdn.example.com")), 60),
		[][]byte{
			reply[1], reply[0], reply[0],
			testcap.UDP(client, "192.0.2.3:443", initial.Packet()),
			testcap.UDP(client, "10.0.0.1:53", testcap.DNSQuery("=/./\x1b_2")),
			testcap.UDP(client, "192.0.2.4:9", []byte("no name")),
		})
}

func TestNamesAndContent(t *testing.T) {
	testscript.Run(t, testscript.Params{Dir: "testdata/names", Cmds: scriptCommands(), Setup: func(env *testscript.Env) error {
		return errors.Join(setUpScript(env), os.WriteFile(filepath.Join(env.WorkDir, "named.pcap"), testcap.Pcap(testcap.Packets(namedFrames()...)), 0o666))
	}})
}

// cutNames returns a capture with a session for each way to cut a name, and how many those are.
// A whole session with another name lies in each pause.
func cutNames() (capture []byte, sessions int) {
	var packets []testcap.Packet
	now := testcap.Start
	send := func(frames ...[]byte) {
		for _, frame := range frames {
			packets = append(packets, testcap.Packet{Time: now, Frame: frame})
		}
	}
	sessions = len(testcap.CutNames("10.0.0.1:1", "10.0.0.2:2", "cut.example"))
	for i := range sessions {
		client := fmt.Sprint("10.0.0.7:", 40000+i)
		cut := testcap.CutNames(client, "192.0.2.1:53", "www.cut.example")[i]
		send(cut.Before...)
		send(testcap.UDP(client, "192.0.2.2:53", testcap.DNSQuery("whole.example")))
		now = now.Add(cut.Pause)
		send(cut.After...)
	}
	return testcap.Pcap(packets), sessions
}

func TestNamesThatARotationCutAreFound(t *testing.T) {
	t.Parallel()
	capture, sessions := cutNames()
	file := testcap.WriteTemp(t, "in.pcap", capture)
	store := filepath.Join(t.TempDir(), "store")
	succeed(t, "record", store, file, "--rotate", "1s")
	archives, err := filepath.Glob(filepath.Join(store, "*.capz"))
	if err != nil || len(archives) != sessions+1 {
		t.Fatalf("got the archives %v, want a rotation in each of %d pauses: %v", archives, sessions, err)
	}
	feed := testcap.WriteTemp(t, "feed.txt", []byte("cut.example\n192.0.2.2\n"))

	listed := succeed(t, "list", file, "--name", "cut.example", "--format", "csv")
	if rows := bytes.Count(listed, []byte("\n")) - 1; rows != sessions {
		t.Fatalf("a scan finds %d sessions, want %d", rows, sessions)
	}
	for _, args := range [][]string{
		{"list", "--name", "cut.example", "--format", "csv"},
		{"list", "--name", "whole.example", "--format", "csv"},
		{"--name", "cut.example", "-w", "-"},
		{"--name", "cut.example", "--since", testcap.Start.Add(time.Minute).Format(time.RFC3339), "-w", "-"},
		{"--match", feed, "--hits", "-", "-w", os.DevNull},
	} {
		want := succeed(t, append(args, file)...)
		for source, inputs := range map[string][]string{"the store": {store}, "its archives": append([]string{"--merge"}, archives...)} {
			if got := succeed(t, slices.Concat(args, inputs)...); !bytes.Equal(got, want) {
				t.Errorf("%v gives %d bytes from %s, and %d from the file", args, len(got), source, len(want))
			}
		}
	}

	// Without the fragments, the indexes give all of an overview but the cut names.
	type overview struct {
		TopNames json.RawMessage `json:"top_names"`
	}
	var got, want overview
	err = errors.Join(
		json.Unmarshal(succeed(t, append([]string{"info", "--format", "json", "--merge"}, archives[:sessions]...)...), &got),
		json.Unmarshal(succeed(t, "info", "--format", "json", file, "--packet", fmt.Sprint("1-", len(testcap.Read(t, capture).Packets)-1)), &want))
	if err != nil || !bytes.Contains(want.TopNames, []byte("www.cut.example")) || !bytes.Equal(got.TopNames, want.TopNames) {
		t.Errorf("the archives' names are %s, and the file's %s: %v", got.TopNames, want.TopNames, err)
	}
}
