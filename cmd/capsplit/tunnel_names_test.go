package main

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/capsplit/capsplit/internal/testcap"
)

// tunnelFrames are a DNS session with more names than an index keeps, between two ordinary ones.
func tunnelFrames() [][]byte {
	const names, server = 40_000, "10.0.0.1:53"
	frames := [][]byte{testcap.UDP("10.0.0.7:1000", server, testcap.DNSQuery("www.example.com"))}
	for i := range names {
		name := fmt.Sprint(strings.Repeat("a.", 115), i, ".t.example")
		frames = append(frames, testcap.UDP("10.0.0.8:1000", server, testcap.DNSQuery(name)))
	}
	return append(frames, testcap.UDP("10.0.0.9:1000", server, testcap.DNSQuery("www.example.com")))
}

func TestATunnelThroughDNS(t *testing.T) {
	testscript.Run(t, testscript.Params{Dir: "testdata/tunnel_names", Cmds: scriptCommands(), Setup: func(env *testscript.Env) error {
		return errors.Join(setUpScript(env), os.WriteFile(filepath.Join(env.WorkDir, "tunnel.pcap"), testcap.Pcap(testcap.Packets(tunnelFrames()...)), 0o666))
	}})
}
