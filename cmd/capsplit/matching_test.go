package main

import (
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/capsplit/capsplit/internal/testcap"
)

func gzipOf(content string) []byte {
	var out bytes.Buffer
	w := gzip.NewWriter(&out)
	_, _ = w.Write([]byte(content))
	_ = w.Close()
	return out.Bytes()
}

func gzipResponse(client, content string) [][]byte {
	body := gzipOf(content)
	response := fmt.Appendf(nil, "HTTP/1.1 200 OK\r\nContent-Encoding: gzip\r\nContent-Length: %d\r\n\r\n%s", len(body), body)
	return append(testcap.Handshake(client, "192.0.2.1:80"), testcap.Segments("192.0.2.1:80", client, response, 1400)...)
}

func TestMatchingBodiesAndLogs(t *testing.T) {
	const a, b = "10.0.0.7", "192.0.2.80"
	files := map[string][]byte{
		"gzip.pcap": testcap.Pcap(testcap.Packets(slices.Concat(
			gzipResponse(a+":40000", strings.Repeat("<p>invoice-73519</p>", 20)),
			gzipResponse(a+":40001", strings.Repeat("-", 3<<20)+"invoice-73519"))...)),
		"hosts.pcap": testcap.Pcap(testcap.Packets(
			testcap.TCP(a+":40000", b+":80", testcap.Segment{Flags: "S"}),
			testcap.UDP(a+":40001", b+":53", testcap.DNSQuery("xn--bcher-kva.example")),
			testcap.IP(a, b, 50, make([]byte, 32)),
			testcap.ICMP(a, b, 8, 0, nil))),
	}
	commands := scriptCommands()
	commands["gzip"] = func(ts *testscript.TestScript, _ bool, args []string) {
		ts.Check(os.WriteFile(ts.MkAbs(args[0]+".gz"), gzipOf(ts.ReadFile(args[0])), 0o666))
	}
	testscript.Run(t, testscript.Params{Dir: "testdata/matching", Cmds: commands, Setup: func(env *testscript.Env) error {
		err := setUpScript(env)
		for name, content := range files {
			err = errors.Join(err, os.WriteFile(filepath.Join(env.WorkDir, name), content, 0o666))
		}
		return err
	}})
}
