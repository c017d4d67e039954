package main

import (
	"errors"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/capsplit/capsplit/internal/testcap"
)

// meteredPackets has a TCP connection that outlasts the flow timeout, and a flow of each other kind.
func meteredPackets() []testcap.Packet {
	const client, server = "10.0.0.2:5000", "10.0.0.1:6000"
	var s testcap.Script
	s.Connect("", client, server)
	s.Send("", client, server, "question")
	s.Datagram("", "127.0.0.1:4000", "127.0.0.1:53", "ask")
	s.Datagram("", "127.0.0.1:53", "127.0.0.1:4000", "reply")
	s.Add("", testcap.ICMP("10.0.0.2", "10.0.0.1", 8, 0, nil), testcap.ICMP("10.0.0.1", "10.0.0.2", 0, 0, nil))
	s.Add("", testcap.ARP("10.0.0.2", "10.0.0.1"), testcap.IP("10.0.0.2", "10.0.0.1", 50, make([]byte, 20)))
	s.Wait(time.Microsecond)
	s.Datagram("", "[2001:db8::1]:4000", "[2001:db8::2]:53", "six")
	s.Wait(3 * time.Minute)
	s.Send("", server, client, "late", "and long answer")
	s.Wait(20 * time.Second)
	s.Send("", client, server, "thanks")
	return s.Packets
}

func TestFlowFeatures(t *testing.T) {
	testscript.Run(t, testscript.Params{Dir: "testdata/cic", Cmds: scriptCommands(), Setup: func(env *testscript.Env) error {
		return errors.Join(setUpScript(env), os.WriteFile(filepath.Join(env.WorkDir, "flows.pcap"), testcap.Pcap(meteredPackets()), 0o666))
	}})
}
