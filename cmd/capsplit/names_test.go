package main

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"testing"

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
