package filter

import (
	"fmt"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/capsplit/capsplit/pcapio/dissect"
)

// set applies an option to s by its name on the command line.
func set(s *Selection, option, text string) error {
	return map[string]func(string) error{
		"ip": s.AddNetworks, "port": s.AddPorts, "proto": s.AddProtocols, "community-id": s.AddCommunityIDs,
		"id": s.AddIDs, "packet": s.AddPackets, "since": s.SetSince, "until": s.SetUntil, "f": s.SetExpression,
	}[option](text)
}

// selection returns what options such as "port 80; ip 10.0.0.1" select.
func selection(t testing.TB, options string) *Selection {
	t.Helper()
	s := new(Selection)
	for part := range strings.SplitSeq(options, "; ") {
		option, text, _ := strings.Cut(part, " ")
		if err := set(s, option, text); err != nil {
			t.Fatalf("%s: %v", part, err)
		}
	}
	return s
}

func TestSpellings(t *testing.T) {
	for options, want := range map[string]string{
		"ip 10.0.0.1":                           "[10.0.0.1/32]",
		"ip \ufeff10.1.2.3/8 ,\u00a0::1,\r\n":   "[10.0.0.0/8 ::1/128]",
		"ip 192.168.1.0/255.255.255.0":          "[192.168.1.0/24]",
		"ip [2001:DB8::1]; ip fe80::1%eth0":     "[2001:db8::1/128 fe80::1/128]",
		"ip fe80::1%br-lan":                     "[fe80::1/128]",
		"ip 10.0.0.5 - 10.0.0.9":                "[10.0.0.5/32 10.0.0.6/31 10.0.0.8/31]",
		"ip 0.0.0.0-255.255.255.255":            "[0.0.0.0/0]",
		"port 0,080, 8000-8100,1–2,HTTPS":       "[{0 0} {80 80} {8000 8100} {1 2} {443 443}]",
		"port ftp-data":                         "[{20 20}]",
		"proto TCP,udp,ICMPv6,icmp6,gre,0,IP50": "[6 17 58 58 47 0 50]",
		"id 0,7":                                "[0 7]",
		"packet 1,10-1k,5-":                     "[{0 0} {9 999} {4 18446744073709551614}]",
	} {
		s := selection(t, options)
		got := strings.ReplaceAll(fmt.Sprintf("%v%v%v%v%v", s.Networks, s.Ports, s.Protocols, s.IDs, s.Packets), "[]", "")
		if got != want || s.IsEmpty() {
			t.Errorf("%q: got %s, want %s", options, got, want)
		}
	}
}

func TestMistakesNameTheirCause(t *testing.T) {
	for option, cause := range map[string]string{
		"ip ":                       "empty",
		"ip 10.0.0.1,example.org":   "not looked up",
		"ip 10.0.0.256":             "not an IP address",
		"ip 010.0.0.1":              "not an IP address",
		"ip 10.0.0.1-::1":           "not an IP address",
		"ip 10.0.0.0/33":            "from 0 to 32",
		"ip 10.0.0.0/255.0.255.0":   "from 0 to 32",
		"ip 2001:db8::/255.255.0.0": "from 0 to 128",
		"ip 10.0.0.9-10.0.0.1":      "backwards",
		"ip \x1b[2J":                `\x1b`,
		"port 65536":                "0 to 65535",
		"port 80 443":               "not a port",
		"port 9-1":                  "backwards",
		"proto 256":                 "0 to 255",
		"proto ip6":                 "use -f",
		"proto dns":                 "-port dns",
		"community-id abc":          "Community ID",
		"id -1":                     "session number",
		"packet 0":                  "count from 1",
		"packet -5":                 "frame number",
		"packet 9-1":                "backwards",
		"packet 1,000":              "count from 1",
		"packet 1,050":              "thousands",
		"id 12,034":                 "thousands",
		"since 01/02/2024":          "year first",
		"since 2024-05-01 12:00 ET": "offset",
		"since 2024-02-30":          "day",
		"since 2024-05-01 25:00":    "not a time",
		"since 20240501":            "2024-05-01 or @20240501",
		"until 1714564800123":       "milliseconds",
		"until 1.5.2024":            "not a time",
		"until ":                    "not a time",
	} {
		var s Selection
		name, text, _ := strings.Cut(option, " ")
		if err := set(&s, name, text); err == nil || !strings.Contains(err.Error(), cause) || !s.IsEmpty() {
			t.Errorf("%q: got %+v and %v, want an error with %q", option, s, err, cause)
		}
	}
	if err := selection(t, "since 20").SetUntil("10"); err == nil {
		t.Error("a time range that runs backwards was taken")
	}
}

// A field that is overlooked here is matched against packets that were never dissected.
func TestOnlyTimesAndNumbersIgnoreHeaders(t *testing.T) {
	sessions := NewSessionSet(dissect.Flow{Protocol: dissect.UDP})
	withField := map[string]*Selection{
		"Networks": selection(t, "ip 10.0.0.1"), "Ports": selection(t, "port 80"), "Protocols": selection(t, "proto udp"),
		"IDs": selection(t, "id 1"), "Expression": selection(t, "f tcp"), "CommunityIDs": {CommunityIDs: sessions.CommunityIDs()},
		"Sessions": {Sessions: sessions}, "Required": {Required: []*SessionSet{sessions}}, "Added": {Added: sessions}, "Excluded": {Excluded: sessions},
		"Since": selection(t, "since 2020-01-01T00:00:00Z"), "Until": selection(t, "until 2020-01-01T00:00:00Z"), "Packets": selection(t, "packet 1"),
		"Shallow": {Shallow: true},
	}
	for _, field := range reflect.VisibleFields(reflect.TypeFor[Selection]()) {
		s, want := withField[field.Name], slices.Contains([]string{"Since", "Until", "Packets", "Shallow"}, field.Name)
		if s == nil {
			t.Errorf("no selection here has the field %s", field.Name)
		} else if s.IgnoresHeaders() != want {
			t.Errorf("with %s, IgnoresHeaders is %v", field.Name, !want)
		}
	}
}
