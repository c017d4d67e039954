package main

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/capsplit/capsplit/internal/testcap"
)

// nestedFrames are the packets of testdata/depths. Their numbers there count from 0.
func nestedFrames() [][]byte {
	const gre = 47
	inGRE := func(src, dst string, frame []byte) []byte {
		return testcap.IP(src, dst, gre, append([]byte{0, 0}, frame[12:]...))
	}
	mirrored := func(frame []byte) []byte { return testcap.InVXLAN("192.0.2.1:50000", frame) }
	request := func(client, host string) []byte {
		return testcap.TCP(client, "10.20.0.80:80", testcap.Segment{Flags: "PA", Payload: testcap.HTTPRequest(host)})
	}
	cutInside := testcap.Fragment(testcap.UDP("10.20.0.9:7000", "10.20.0.53:7001", make([]byte, 100)), 1, 64)
	return slices.Concat([][]byte{
		mirrored(request("10.20.0.7:1000", "one.example")),
		mirrored(request("10.20.0.8:1001", "two.example")),
		mirrored(testcap.TCP("10.20.0.80:80", "10.20.0.7:1000", testcap.Segment{Flags: "A"})),
		mirrored(testcap.ICMP("10.20.0.7", "10.20.0.80", 8, 0, nil)),
		request("10.0.0.1:1002", "one.example"),
		inGRE("172.16.0.1", "172.16.0.2", inGRE("172.17.0.1", "172.17.0.2", request("10.30.0.1:1003", "three.example"))),
		testcap.InVXLAN("192.0.2.1:50001", cutInside[1]),
		testcap.InVXLAN("192.0.2.1:50002", cutInside[0]),
	}, testcap.Fragment(mirrored(testcap.UDP("10.20.0.10:7002", "10.20.0.53:7003", make([]byte, 200))), 2, 160))
}

func TestSelectionsAtEveryDepth(t *testing.T) {
	packets := testcap.Packets(nestedFrames()...)
	for i := range packets {
		packets[i].Time = testcap.Start.Add(time.Duration(i) * time.Second)
	}
	for name, store := range map[string][]string{
		"capture": nil, "sidecar": {"index", "nested"}, "archive": {"nested", "--archive", "stored"}, "store": {"record", "stored", "nested", "--rotate", "2s"},
	} {
		t.Run(name, func(t *testing.T) {
			testscript.Run(t, testscript.Params{Dir: "testdata/depths", Cmds: scriptCommands(), Setup: func(env *testscript.Env) error {
				env.Setenv("IN", "nested")
				if slices.Contains(store, "stored") {
					env.Setenv("IN", "stored")
				}
				err := os.WriteFile(filepath.Join(env.WorkDir, "nested"), testcap.Pcap(packets), 0o666)
				if store != nil {
					command := exec.Command("capsplit", store...)
					command.Dir = env.WorkDir
					output(t, command)
				}
				return errors.Join(err, setUpScript(env))
			}})
		})
	}
}
