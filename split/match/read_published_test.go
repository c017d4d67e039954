package match

import (
	"slices"
	"strings"
	"testing"

	"github.com/capsplit/capsplit/internal/testcap"
)

const md5 = "d41d8cd98f00b204e9800998ecf8427e"

// published are lists of bad.example and 192.0.2.7, with the number of their indicators that no packet can match.
var published = map[string]int{
	"; a list\n; ip; name\nbad.example ; REF1\n; more\n192.0.2.7 ; REF2\n;EOF":                                                                            0,
	"127.0.0.1\tlocalhost local\n::1 ip6-loopback\nfe80::1%lo0 localhost\nff02::1\tip6-allnodes\n0.0.0.0 0.0.0.0\n0.0.0.0\tbad.example # a, b\n192.0.2.7": 0,
	"# Terms: a, b\n# id,dateadded,url,url_status,urlhaus_link,reporter\n1,2023-11-01,bad.example,online,https://a.example/1,j.doe\n2,,192.0.2.7,,,":      0,
	"# \"first_seen_utc\",\"ioc_value\",\"ioc_type\",\"reference\"\n\"2023\", \"bad.example\", \"domain\", \"http://a.example/a,b\"\n" +
		"\"2023\", \"" + md5 + "\", \"md5_hash\", \"\"\n\"2023\", \"192.0.2.7\", \"ip\", \"\"\n# 3 entries": 1,
	"uuid,category,type,value,comment\nu,c,filename,a.exe,\nu,c,link,https://a.example/,\nu,c,domain|ip,bad.example|192.0.2.7,b.example\nu,c,btc,1xyz,": 3,
	"#fields\tindicator\tindicator_type\tmeta.url\nbad.example\tIntel::DOMAIN\thttp://a.example\na.exe\tIntel::FILE_NAME\t-\n192.0.2.7\tIntel::ADDR\t-": 1,
	"Our list\nAs of 1 May, 2024\n\n;Reporter;Seen;Domain;IP\n;j.doe;01.05.2024;bad.example;\n;j.doe;02.05.2024;;192.0.2.7":                             0,
	"reporter\tdomain\tip\nj.doe\tbad.example\n\t\t192.0.2.7":                                                                                           0,
	"Datum;Ziel\n01.05.2024;bad.example\n02.05.2024;192.0.2.7":                                                                                          0,
	"domain,bad.example\nip,192.0.2.7":                                                       0,
	"seen,domain\n2024,bad.example\nip,seen\n192.0.2.7,2024":                                 0,
	md5 + "\nbad.example\nme@a.example\nCVE-2021-44228\nSHA256:" + md5 + md5 + "\n192.0.2.7": 4,
	"# ja3_md5,Firstseen\n" + md5 + ",2017\nbad.example\n192.0.2.7":                          1,
}

func TestListsAsTheyArePublished(t *testing.T) {
	for list, unmatchable := range published {
		for _, saved := range []string{list, strings.ToUpper(list), strings.ReplaceAll(list, "\n", "\r\n"), compressed("gzip", "\ufeff"+list)} {
			var s Set
			passed, err := s.Read(strings.NewReader(saved))
			if got := strings.ToLower(strings.Join(s.texts, " ")); err != nil || got != "bad.example 192.0.2.7" || passed.Unmatchable != unmatchable {
				t.Errorf("%q gives %q, %+v and %v", saved, got, passed, err)
			}
		}
	}
}

func TestAmbiguousListsAreRefusedWithTheCause(t *testing.T) {
	for list, cause := range map[string]string{
		"2024,j.doe,192.0.2.7":                        `column 2 ("j.doe") or in column 3`,
		"seen,c2_ip,resolved_ip\n2024,192.0.2.7,::1":  `column 2 ("c2_ip") or in column 3`,
		"seen,reporter\n2024,j.doe":                   "no column has an indicator",
		"192.0.2.7\tbad.example":                      "hosts file",
		"type,value\ndomain,a..example":               "is not an address",
		"src_ip,dest_ip,ts\n::1,::2,2024-05-01 12:00": "with a zone",
		"PK\x03\x04\x14\x00":                          "zip",
		compressed("gzip", "bad.example")[:20]:        "ends early",
	} {
		if _, err := new(Set).Read(strings.NewReader(list)); err == nil || !strings.Contains(err.Error(), cause) {
			t.Errorf("%q gives %v", list, err)
		}
	}
}

func TestNamesAreComparedAsIDNADoes(t *testing.T) {
	unencoded := sessionOf(testcap.UDP(client, server, nil), "bücher.example")
	for _, name := range []string{"bu\u0308cher.example", "BÜCHER.example.", "ｂücher。example", "bü\u00adcher.example", "XN--BCHER-KVA.example", "bu\u0308cher.*"} {
		var s Set
		if err := s.AddNames(name); err != nil {
			t.Fatal(err)
		}
		for _, session := range []*Session{web, unencoded} {
			if len(selecting(&s, session)) != 1 || len(hits(t, name, session)) != 1 {
				t.Errorf("%q does not find %q", name, session.List)
			}
		}
	}
}

func TestEventsOfEverySource(t *testing.T) {
	const a, b = "10.0.0.1", "192.0.2.7"
	sessions := map[string]*Session{
		"web":   web,
		"other": sessionOf(testcap.TCP(a+":40001", b+":80", testcap.Segment{})),
		"esp":   sessionOf(testcap.IP(a, b, 50, make([]byte, 20))),
		"pup":   sessionOf(testcap.IP(a, b, 12, nil)),
		"echo":  sessionOf(testcap.ICMP(a, b, 8, 0, nil)),
		"3/1":   sessionOf(testcap.ICMP(a, b, 3, 1, nil)),
		"3/3":   sessionOf(testcap.ICMP(a, b, 3, 3, nil)),
	}
	const zeek = "#fields\tts\tid.orig_h\tid.orig_p\tid.resp_h\tid.resp_p\tproto\tip_proto\n1700000000\tA\t"
	const suricata = `{"timestamp":"1700000000","src_ip":"A","dest_ip":"B",`
	const ecs = `{"@timestamp":"2023-11-14T22:13:20Z","source":{"ip":"A","port":40000},"destination.ip":"B","destination":{"port":443},"network":{"transport":"tcp"}}`
	for list, want := range map[string]string{
		zeek + "0\tB\t0\tunknown_transport\t50":                                                                "esp",
		zeek + "0\tB\t0\tunknown_transport\t-":                                                                 "esp pup",
		zeek + "8\tB\t0\ticmp\t1":                                                                              "echo",
		zeek + "3\tB\t3\ticmp\t1":                                                                              "3/3",
		suricata + `"proto":"PUP"}`:                                                                            "pup",
		suricata + `"proto":"TCP","src_port":40001.0,"dest_port":80.0}`:                                        "other",
		suricata + `"proto":"050"}`:                                                                            "esp",
		suricata + `"proto":"IP-in-IP"}`:                                                                       "",
		suricata + `"proto":"ICMP","icmp_type":3,"icmp_code":1}`:                                               "3/1",
		suricata + `"proto":"ICMP","icmp_type":8,"icmp_code":9}`:                                               "echo",
		suricata + `"proto":"ICMP","src_port":0,"dest_port":0}`:                                                "3/1 3/3 echo",
		suricata + `"proto":"ICMP","src_port":0,"dest_port":2048}`:                                             "echo",
		suricata + `"proto":"ESP","tunnel":{"src_ip":"::1","dest_ip":"::2","proto":"GRE"}}`:                    "esp",
		`{"timestamp":"1700000000","src_ip":"B","dest_ip":"A","proto":"ICMP","icmp_type":0,"icmp_code":0}`:     "echo",
		`{"ts":1700000000,"id_orig_h":"A","id_orig_p":40000,"id_resp_h":"B","id_resp_p":443}`:                  "web",
		`{"ts":1700000000,"id":{"orig_h":"A","orig_p":40000,"resp_h":"B","resp_p":443}}`:                       "web",
		"#fields\tts\tid.orig_h\tid.resp_h\tsrc\tdst\tp\n1700000000\t-\t-\tA\tB\t443":                          "web",
		"#fields\tts\tsrc_addr\tsrc_port\tdst_addr\tdst_port\n1700000000\tA\t40001\tB\t80":                     "other",
		"#fields\tts\tfingerprint\tsan.dns\tsan.ip\n1700000000\t" + md5 + "\twww.example.com\tB":               "",
		"@timestamp;source.ip;source.port;destination.ip;destination.port\n2023-11-14T22:13:20Z;A;40000;B;443": "web",
		ecs: "web",
		`{"_index":"logs","_source":` + ecs + `}`:                                       "web",
		`{"took":1,"hits":{"hits":[{"_source":` + ecs + `}]}}`:                          "web",
		`{"fields":{"source.ip":["A"],"destination.ip":["B"],"destination.port":[80]}}`: "other",
	} {
		list = strings.NewReplacer(`"A"`, `"`+a+`"`, `"B"`, `"`+b+`"`, "\tA", "\t"+a, "\tB", "\t"+b, ";A", ";"+a, ";B", ";"+b).Replace(list)
		s := setOf(t, list)
		var got []string
		for name, session := range sessions {
			if len(selecting(s, session)) > 0 {
				got = append(got, name)
			}
		}
		if slices.Sort(got); strings.Join(got, " ") != want {
			t.Errorf("%q selects %q, want %q", list, got, want)
		}
	}
}
