package dissect

import "testing"

func TestRedact(t *testing.T) {
	r := NewPseudonymKey([PseudonymKeySize]byte{1}).NewRedactor([]string{"printer", "a"})
	for text, want := range map[string]string{
		"day.pcap.TCP_10-0-0-7_80_10-0-0-8_5000.pcap":        "day.pcap.TCP_#_80_#_5000.pcap",
		"day.pcap.UDP_fe80--f1e4-9cfd_1900_ff02--c_19.pcap":  "day.pcap.UDP_#_1900_#_19.pcap",
		"day.pcap.MAC_001122334455.pcap.gz":                  "day.pcap.MAC_#.pcap.gz",
		"day.pcap.Name_intranet.pcap":                        "day.pcap.Name_#.pcap",
		"day.pcap.Name_www.example.com.pcapng":               "day.pcap.Name_#.pcapng",
		"/srv/10.0.0.7/host_10_0_0_7.pcap":                   "/srv/#/host_#.pcap",
		"010.000.000.007.05000-010.000.000.008.00080":        "#-#",
		"host 2001:db8::1, ::ffff:10.0.0.7 or 1:2:3:4:5:6:7": "host #, # or #",
		"x_02:a1:b2:c3:d4:01 02a1.b2c3.d401 02A1B2C3D401":    "x_# # #",
		"cases/bücher.example/EXAMPLE.COM.pcap":              "cases/#/#.pcap",
		"1:LQU9qZlK+B5F3KDmev6m5PMibrg=":                     "#",
		"the-Printer.pcap":                                   "the-#.pcap",
		"2024-05-01-10.0.0.7.pcap":                           "2024-05-01-#.pcap",
	} {
		if got := patterns().tag.ReplaceAllString(r.Redact(text), "#"); got != want {
			t.Errorf("%s became %s, want %s", text, got, want)
		}
	}
	for _, text := range []string{
		"day.pcap", "mon.eth0.pcapng.zst", "log.pcap.1714557600", "dump-2024-11-12-13-14-15.pcap", "trace_2024_05_01_12_00.pcap", "202405011200.pcap",
		"/tmp/tmp.Xk3bQa/out.shard2.pcap", "--dedup=5ms", "2024-05-01T12:00:00Z", "damage at byte 1,024; use --salvage", "case.key", "",
	} {
		if got := r.Redact(text); got != text || HasTag(got) {
			t.Errorf("%s became %s", text, got)
		}
	}
}

func TestTagsDependOnTheTextAndTheKey(t *testing.T) {
	one, other := NewPseudonymKey([PseudonymKeySize]byte{1}).NewRedactor(nil), NewPseudonymKey([PseudonymKeySize]byte{2}).NewRedactor(nil)
	tag := one.Redact("10.0.0.7")
	if !HasTag(tag) || tag != one.Tag("10.0.0.7") || tag == one.Redact("10.0.0.8") || tag == other.Redact("10.0.0.7") {
		t.Errorf("the tag is %s", tag)
	}
}
