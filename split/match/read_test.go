package match

import (
	"errors"
	"slices"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/capsplit/capsplit/internal/testcap"
	"github.com/capsplit/capsplit/pcapio"
	"github.com/capsplit/capsplit/pcapio/dissect"
	"github.com/capsplit/capsplit/split/names"
)

func sessionOf(frame []byte, list ...string) *Session {
	var layers dissect.Layers
	dissect.Dissect(testcap.Ethernet, frame, dissect.TunnelDefault, &layers)
	ja4, _ := names.ParseJA4(testcap.ExampleJA4)
	s := &Session{Flow: &layers.Flow, Names: names.Names{JA4: ja4, List: list}}
	s.setSpan(1700000000, 1700000100)
	return s
}

// setSpan makes the session one connection of three packets.
func (s *Session) setSpan(first, last int64) {
	s.Connections = []Connection{{Span: Span{pcapio.Time{Seconds: first}, pcapio.Time{Seconds: last}}, Packets: 3}}
}

var (
	web  = sessionOf(testcap.TCP("10.0.0.1:40000", "192.0.2.7:443", testcap.Segment{}), "www.example.com", "xn--bcher-kva.example", "wpad")
	ping = sessionOf(testcap.ICMP("2001:db8::1", "2001:db8::2", 128, 0, nil))
)

// hits returns the indicators of a list that a session hits.
func hits(t *testing.T, list string, session *Session) (texts []string) {
	t.Helper()
	var s Set
	if _, err := s.Read(strings.NewReader(list)); err != nil || s.Len() == 0 {
		t.Errorf("%q gives %d indicators: %v", list, s.Len(), err)
	}
	for _, number := range selecting(&s, session) {
		texts = append(texts, s.texts[number])
	}
	return texts
}

func eve(fields string) string {
	return `{"event_type":"alert","src_ip":"192.0.2.7","src_port":443,"dest_ip":"10.0.0.1","dest_port":40000,` + fields + `}`
}

func TestKindsOfIndicator(t *testing.T) {
	id := web.Flow.CommunityID().String()
	const zeekHeader = "#separator \\x09\n#fields\tid.resp_h\tid.resp_p\tid.orig_h\tid.orig_p\tts\tcommunity_id\n"
	for _, line := range []string{
		"192.0.2.7", "192[.]0[.]2[.]7", "10.0.0.0/8", "10.0.0.0/255.0.0.0", "10.0.0.0 - 10.0.0.5", "192.0.2.7:443", "::ffff:10.0.0.1",
		"hxxp://192.0.2[.]7:8080/a", "192.0.2.7/gate.php",
		"example.com", "WWW.Example.COM.", ".com", "*.example.com", "w*.ex?mple.*", "wpad.", "Bücher.example", "example.com:443",
		"hxxps://user@www.example[.]com/a?b=c,d", "example(dot)com/a", "0.0.0.0 example.com", "example.com # seen twice",
		id, strings.ToUpper(testcap.ExampleJA4), `{"community_id":"` + strings.ReplaceAll(id, "/", `\/`) + `"}`,
		`{"src_ip":"192.0.2.7","dest_ip":"10.0.0.1","proto":"6"}`,
		eve(`"proto":"TCP","timestamp":"2023-11-14T23:13:30.000001+0100"`),
		eve(`"timestamp":"2020-01-01T00:00:00Z","community_id":"` + id + `"`),
		eve(`"event_type":"flow","timestamp":"2024-01-01T00:00:00Z","flow":{"start":"2023-11-14T22:13:20+0000"}`),
		strings.ReplaceAll("[\n"+eve(`"note":"}\""`)+"\n]", ",", ",\n  "), `["example.com"]`,
		`{"ts":1700000159.5,"id.orig_h":"10.0.0.1","id.orig_p":40000,"id.resp_h":"192.0.2.7","id.resp_p":443}`,
		zeekHeader + "192.0.2.7\t443\t10.0.0.1\t40000\t1700000000.5\t-",
		"1700000000.5\tCx1\t10.0.0.1\t40000\t192.0.2.7\t443\ttcp\tssl",
	} {
		if got := hits(t, line, web); len(got) != 1 {
			t.Errorf("%q has the hits %q", line, got)
		}
	}
	for _, line := range []string{
		"192.0.2.8", "11.0.0.0/8", "192.0.2.7:80", "::/0", "ample.com", "a.www.example.com", "*.www.example.com", "www.example", "*.exa",
		ping.Flow.CommunityID().String(), "q" + testcap.ExampleJA4[1:],
		eve(`"proto":"UDP"`), eve(`"src_port":444`), eve(`"timestamp":"2023-11-14T22:13:30-0100"`),
		zeekHeader + "192.0.2.7\t443\t10.0.0.1\t40000\t1700000161\t-",
	} {
		if got := hits(t, line, web); len(got) != 0 {
			t.Errorf("%q has the hits %q", line, got)
		}
	}
	list := "[2001:db8::2]\n2001:DB8::/32\nhttp://[2001:db8::1]:80/\n1700000000\tCx\t2001:db8::2\t129\t2001:db8::1\t128\ticmp\n" +
		`{"src_ip":"2001:0db8:0000:0000:0000:0000:0000:0001","src_port":0,"dest_ip":"2001:db8::2","dest_port":0,"proto":"IPv6-ICMP"}`
	if got := hits(t, list, ping); len(got) != 5 {
		t.Errorf("ICMPv6 has the hits %q", got)
	}
}

func TestFilesAsPeopleSaveThem(t *testing.T) {
	utf16, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String("example.com\r\n10.0.0.1\r\n")
	for _, list := range []string{
		utf16, "\ufeffexample.com\r\n10.0.0.1", "example.com\r10.0.0.1\r", "# two\n\n  example.com\u00a0\n\t10.0.0.1\t\n\x1a",
		"Indicator\n\"example.com\"\n'10.0.0.1'\n", "sep=;\nIOC;Seen on\nexample.com;a.b\n;\n10.0.0.1;\n",
		"ioc,note\nexample.com,\"two \"\"odd\"\"\nlines\"\n\"10.0.0.1\",5\" disk\n", "#fields\tindicator\ttype\nexample.com\tDOMAIN\n10.0.0.1\tADDR\n",
		"\"example.com\" , padded\n“10.0.0.1”,\"a\" b\n", "ioc;caf\xe9\n\"example.com\";\"a,b\"\n10.0.0.1|\"c\n\nd\"", "[\n  \"example.com\"\n]\n10.0.0.1",
		"example.com\n{\"event_type\":\"stats\"}\n10.0.0.1",
	} {
		if got := hits(t, list, web); !slices.Equal(got, []string{"example.com", "10.0.0.1"}) {
			t.Errorf("%q has the hits %q", list, got)
		}
	}
}

func TestALineThatMeansNothingIsAnError(t *testing.T) {
	for _, line := range []string{
		"word", "two words", "a.example b.example", "10.0.0.256", "10.0.0", "10.0.0.*", "10.0.0.0/33", "1:short", "a..b", "http://",
		"d41d8cd98f00b204", ",word", "0.0.0.0\ta.example b..example", "192.0.2.1\ta.example", `{"a":1}`, `{"src_ip":"10.0.`, "[{", eve(`"timestamp":"noon"`), eve(`"src_port":65536`),
		`["a.example"] b.example`, eve(`"a":1`) + eve(`"a":2`),
		"a.example,\"open\nb.example", "b\xfccher.example",
	} {
		var wrong *LineError
		if _, err := new(Set).Read(strings.NewReader("example.com\r\n\r\n" + line + "\r\n")); !errors.As(err, &wrong) || wrong.Line != 3 {
			t.Errorf("%q gives %v", line, err)
		}
	}
	for _, line := range []string{"10.0.0.256", "this is not a heading", "a..example"} {
		if _, err := new(Set).Read(strings.NewReader(line + "\nexample.com")); err == nil {
			t.Errorf("%q was taken for a heading", line)
		}
	}
}

func TestKeysCoverEveryHit(t *testing.T) {
	for list, want := range map[string]string{"A.example.,*.xyz,ad?.cdn*x.net": "a.example net xyz", "a.example,ads.*": "incomplete"} {
		var s Set
		if err := s.AddNames(list); err != nil {
			t.Fatal(err)
		}
		domains, _, complete := s.Keys()
		slices.Sort(domains)
		if complete && strings.Join(domains, " ") != want || complete == (want == "incomplete") {
			t.Errorf("%s has the keys %q, complete %v", list, domains, complete)
		}
	}
}

func FuzzRead(f *testing.F) {
	f.Add("IOC,x\r\nhxxp://a[.]b/c,\"d\ne\"\n10.0.0.0/8\n[::1]:80\n*.é?.c\n" + eve(`"timestamp":"2023-11-14T22:13:30Z"`) + "\n[\"a.b\"]")
	f.Add("#fields\tts\tid.orig_h\tid.resp_h\n1.5\t::1\t::2\n1\tC\t10.0.0.1\t1\t10.0.0.2\t2\tudp\n" + testcap.ExampleJA4)
	f.Add("Title\n# id,ioc_value,ioc_type\n1,a.b|80,domain|ip\n;x\n0.0.0.0\ta.b c\n" + `{"_source":{"source":{"ip":["::1"]},"destination.ip":"::2"}}`)
	f.Fuzz(func(t *testing.T, list string) {
		var s Set
		if _, err := s.Read(strings.NewReader(list)); err != nil {
			return
		}
		for _, number := range append(selecting(&s, web), selecting(&s, ping)...) {
			if int(number) >= s.Len() {
				t.Errorf("indicator %d of %d hit", number, s.Len())
			}
		}
	})
}

func selecting(s *Set, session *Session) []int32 {
	var m Match
	if !s.Test(session, &m) {
		return nil
	}
	numbers := s.indicators(m.keys)
	for c := range m.choices {
		numbers = append(numbers, c.indicator)
	}
	slices.Sort(numbers)
	return slices.Compact(numbers)
}
