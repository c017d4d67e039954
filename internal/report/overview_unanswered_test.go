package report

import (
	"testing"

	"github.com/capsplit/capsplit/internal/testcap"
	"github.com/capsplit/capsplit/pcapio/dissect"
	"github.com/capsplit/capsplit/split/names"
)

func TestWhichSessionsExpectAnAnswer(t *testing.T) {
	tcp := func(flags string) []byte {
		return testcap.TCP("10.0.0.1:5000", "10.0.0.2:80", testcap.Segment{Flags: flags})
	}
	udp := func(server string) []byte { return testcap.UDP("10.0.0.1:5000", server, nil) }
	for name, c := range map[string]struct {
		frame []byte
		app   names.App
		want  bool
	}{
		"a SYN":                  {tcp("S"), names.NoApp, true},
		"one direction of TCP":   {tcp("SPA"), names.HTTP, false},
		"a lone reset":           {tcp("R"), names.NoApp, false},
		"a DNS query":            {udp("10.0.0.2:53"), names.DNS, true},
		"an answer to mDNS":      {udp("10.0.0.2:5353"), names.DNS, false},
		"a multicast":            {udp("224.0.0.252:5355"), names.DNS, false},
		"a broadcast":            {udp("10.0.0.255:123"), names.NTP, false},
		"an SNMP request":        {udp("10.0.0.2:161"), names.SNMP, true},
		"an SNMP trap":           {udp("10.0.0.2:162"), names.SNMP, false},
		"syslog":                 {udp("10.0.0.2:514"), names.Syslog, false},
		"unknown UDP":            {udp("10.0.0.2:2055"), names.NoApp, false},
		"a ping":                 {testcap.ICMP("10.0.0.1", "10.0.0.2", 8, 0, nil), names.NoApp, true},
		"a ping over IPv6":       {testcap.ICMP("2001:db8::1", "2001:db8::2", 128, 0, nil), names.NoApp, true},
		"an ICMP error":          {testcap.ICMP("10.0.0.1", "10.0.0.2", 3, 3, nil), names.NoApp, false},
		"a frame that is not IP": {testcap.ARP("10.0.0.1", "10.0.0.2"), names.NoApp, false},
	} {
		var layers dissect.Layers
		dissect.Dissect(testcap.Ethernet, c.frame, dissect.TunnelDefault, &layers)
		session := Conversation{Flow: layers.Flow, Exchange: Exchange{TCPFlags: layers.TCPFlags}, App: c.app}
		if got := session.isUnanswered(); got != c.want {
			t.Errorf("%s: unanswered is %v", name, got)
		}
		session.ServerSent = true
		if session.isUnanswered() {
			t.Errorf("%s is unanswered even after a packet from the server", name)
		}
	}
}
