package dataset

import (
	"fmt"
	"net/netip"
	"strings"
	"testing"
	"time"
	_ "time/tzdata"

	"golang.org/x/text/encoding/unicode"
	"pgregory.net/rapid"

	"github.com/capsplit/capsplit/internal/notice"
	"github.com/capsplit/capsplit/internal/testcap"
	"github.com/capsplit/capsplit/internal/units"
	"github.com/capsplit/capsplit/pcapio"
	"github.com/capsplit/capsplit/pcapio/dissect"
)

func flowOf(protocol uint8, from, to string) dissect.Flow {
	a, b := netip.MustParseAddrPort(from), netip.MustParseAddrPort(to)
	f := dissect.Flow{SrcPort: a.Port(), DstPort: b.Port(), Version: 6, Protocol: protocol, Ports: dissect.RealPorts}
	if a.Addr().Is4() {
		f.Version = 4
	}
	copy(f.Src[:], a.Addr().AsSlice())
	copy(f.Dst[:], b.Addr().AsSlice())
	return f
}

func at(text string) pcapio.Time {
	moment, err := time.Parse(time.RFC3339Nano, text)
	if err != nil {
		panic(err)
	}
	return pcapio.Time{Seconds: moment.Unix(), Nanos: int32(moment.Nanosecond())}
}

// heard collects notes and warnings.
type heard struct{ strings.Builder }

func (h *heard) Note(message string)    { h.WriteString("note: " + message + "\n") }
func (h *heard) Warning(message string) { h.WriteString("warning: " + message + "\n") }

func read(t *testing.T, text string, o TruthOptions) (*Truth, string, error) {
	var h heard
	table, err := readTruth(notice.With(t.Context(), &h), strings.NewReader(text), "truth.csv", o)
	return table, h.String(), err
}

var (
	attack  = flowOf(dissect.TCP, "10.0.0.7:49152", "192.0.2.1:80")
	halifax = time.FixedZone("", -3*3600)
)

func TestEverySpellingGivesTheSameRule(t *testing.T) {
	const head, ends = "label,src,dst,sport,dport,proto,start,end\n", "DoS,10.0.0.7,192.0.2.1,49152,80,tcp,"
	const plain = head + ends + "2017-07-03T13:00:00Z,2017-07-03T13:10:00Z\n"
	utf16, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(strings.ReplaceAll(plain, ",", "\t"))
	for name, c := range map[string]struct {
		text    string
		options TruthOptions
	}{
		"plain":               {text: plain},
		"semicolons":          {text: "sep=;\n" + strings.ReplaceAll(plain, ",", ";")},
		"Unicode text":        {text: utf16},
		"Windows":             {text: "\ufeff" + strings.ReplaceAll(plain, "\n", "\r\n")},
		"Macintosh":           {text: strings.ReplaceAll(plain, "\n", "\r")},
		"a title and blanks":  {text: "Attacks of Monday,,,\n,,,\n\n" + plain + ",,,,,,,\n# the end\n"},
		"units and exponents": {text: head + "-,-,-,,,,,\n" + strings.Replace(plain[len(head):], "49152", "4.9152E+04", 1)},
		"joined files":        {text: plain + plain},
		"padded and quoted":   {text: ` "LABEL", Src ,DST,SPort,D_Port, Proto,Start , End,` + "\n" + `"DoS", 10.0.0.7 ,192.0.2.1,"49,152",80.0,6,1499086800,1499087400,`},
		"other direction":     {text: head + "DoS,192.0.2.0/24,10.0.0.7,0x50,49000-50000,*,2017-07-03 10:00-03:00,2017/07/03 15:10 UTC+2\n"},
		"month names":         {head + ends + `3-Jul-17 10:00 AM,"Monday, July 3rd, 2017 10:10"`, TruthOptions{Zone: halifax}},
		"day first, as told":  {head + ends + "03.07.17 13:00,3/7/2017 1:10:00 PM", TruthOptions{Zone: time.UTC, Dates: DayFirst}},
		"a later date shows":  {head + ends + "7/3/2017 13:00,7/3/2017 13:10\n" + ends + "7/13/2017,7/13/2017", TruthOptions{Zone: time.UTC}},
		"UNSW-NB15 flows":     {"srcip,sport,dstip,dsport,proto,Stime,Ltime,attack_cat,Label\n10.0.0.7,49152,192.0.2.1,80,tcp,1499086800,1499087400, DoS ,1", TruthOptions{Column: "attack_cat"}},
		"UNSW-NB15 events":    {text: "Start time,Last time,Attack category,Protocol,Source IP,Source Port,Destination IP,Destination Port,.\n1499086800,1499087400,DoS,tcp,10.0.0.7,49152,192.0.2.1,80,.\n1,2,Generic,unas,10.0.0.7,0,192.0.2.1,0,."},
		"CIC-IDS2017":         {"Flow ID, Source IP, Source Port, Destination IP, Destination Port, Protocol, Timestamp, Flow Duration, Label\nx,10.0.0.7,49152,192.0.2.1,80,6,3/7/2017 1:00,541000000,DoS", TruthOptions{Zone: time.UTC, Dates: DayFirst, PMBefore: 8}},
	} {
		table, _, err := read(t, c.text, c.options)
		if err != nil {
			t.Errorf("%s: %v", name, err)
			continue
		}
		for when, want := range map[string]string{"12:59:59.999": "", "13:00:00": "DoS", "13:10:00.999": "DoS", "13:10:01": ""} {
			if got := table.label(attack, at("2017-07-03T"+when+"Z")); got != want {
				t.Errorf("%s: the label at %s is %q, want %q", name, when, got, want)
			}
		}
		if got := table.label(flowOf(dissect.TCP, "10.0.0.8:49152", "192.0.2.1:80"), at("2017-07-03T13:05:00Z")); got != "" {
			t.Errorf("%s: another client has the label %q", name, got)
		}
	}
}

func TestWhatIsUnclearIsRefusedWithItsCause(t *testing.T) {
	berlin, err := units.Zone("Europe/Berlin")
	if err != nil {
		t.Fatal(err)
	}
	for text, want := range map[string]string{
		"":                               "no line of headings",
		"10.0.0.7,DoS\n":                 "no line of headings",
		"PK\x03\x04":                     "save it as CSV",
		"src,dst,class\n":                "--label-column",
		"attacker,label\n10.0.0.7,a":     "would fit every session",
		"src,Source IP,label\n":          `"Source IP" means the same`,
		"src,label\n":                    "no row",
		"title\nsrc,label\n10.0.0.777,a": `line 3: under src, "10.0.0.777" is not an address`,
		"dport,label\n65536,a":           "is not a port",
		"dport,label\n80.5,a":            "is not a port",
		"dport,label\n4.92E+04,a":        "is not a port",
		"proto,label\ntcp/udp,a":         "is not a protocol",
		"dport,label\n80,a,b":            "3 cells under 2 headings",
		"dport,label\n80,D\xe9ni":        `line 2: under label, "D\xe9ni" is not in UTF-8; save`,
		"label,dport\na":                 "1 cell under 2 headings",
		"dport,label\n80,\"a\n81,b\n":    "quote is not closed",

		"start,label\n03/07/2017,a":                   "line 2: in \"03/07/2017\", the day or the month could come first",
		"start,label\n13/07/2017,a\n07/13/2017,b":     "the other way round than 13/07/2017",
		"start,label\n17-07-13,a":                     "year of two digits",
		"start,label\n2017-02-30,a":                   "does not exist",
		"start,label\n2017-07-03 25:00,a":             "does not exist",
		"start,label\n2017-07-03 10:00 CST,a":         "could mean several",
		"start,label\n2017-10-29 02:30,a":             "twice or never",
		"start,label\n2017-03-26 02:30,a":             "twice or never",
		"start,label\n42919.5,a":                      "a date as a number",
		"start,label\n20170703,a":                     "2017-07-03 or @20170703",
		"start,label\n1.49909E+09,a":                  "all their digits",
		"start,label\n1499086800000,a":                "milliseconds",
		"start,label\n10:00,a":                        "is not a time",
		"start,end,label\n2017-07-04,2017-07-03,a":    "before it starts",
		"timestamp,flow duration,label\n1000,long,a ": "not a duration",
	} {
		if _, _, err := read(t, text, TruthOptions{Zone: berlin}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q gave %v, want %s", text, err, want)
		}
	}
	if _, _, err := read(t, "start,label\n2017-07-03 10:00,a", TruthOptions{}); err == nil || !strings.Contains(err.Error(), "--label-zone") {
		t.Errorf("a time without a zone gave %v", err)
	}
}

func TestWhatIsPassedOverIsTold(t *testing.T) {
	table, told, err := read(t, "proto,timestamp,victim,label\ntpc,,,a\nicmp,,,a\nudp,,,\ntcp,3/7/2017 2:00,,Web \x96 XSS\ntcp,13/7/2017 9:00,,b", TruthOptions{Zone: time.UTC})
	if err != nil {
		t.Fatal(err)
	}
	for _, want := range []string{"1 column not used: victim", "than TCP and UDP: icmp", "unknown protocol: tpc", "1 row without a label", "order that 13/7/2017 has", "warning: truth.csv: the hours go from 1 to 12"} {
		if !strings.Contains(told, want) {
			t.Errorf("%q is missing from\n%s", want, told)
		}
	}
	if got := table.label(attack, at("2017-07-03T02:00:59Z")); got != "Web – XSS" {
		t.Errorf("the label is %q", got)
	}
}

func TestTheFirstRowThatFitsWins(t *testing.T) {
	addresses := []string{"", "10.0.0.1", "10.0.0.2", "10.0.0.0/31", "0.0.0.0/0", "a00:1::", "a00::/9"}
	ports := map[string][2]uint16{"": {0, 65535}, "1": {1, 1}, "2": {2, 2}, "2-3": {2, 3}}
	testcap.CheckProperty(t, func(outer *rapid.T) {
		type row struct {
			src, dst, sport, dport, proto string
			start, end                    int64
		}
		address, port := rapid.SampledFrom(addresses), rapid.SampledFrom([]string{"", "1", "2", "2-3"})
		rows := rapid.SliceOfN(rapid.Custom(func(t *rapid.T) row {
			start := rapid.Int64Range(0, 20).Draw(t, "start")
			return row{address.Draw(t, "src"), address.Draw(t, "dst"), port.Draw(t, "sport"), port.Draw(t, "dport"),
				rapid.SampledFrom([]string{"", "6", "17"}).Draw(t, "proto"), start, rapid.Int64Range(start, 20).Draw(t, "end")}
		}), 1, 60).Draw(outer, "rows")
		text := "label,src,dst,sport,dport,proto,start,end\n"
		for i, r := range rows {
			text += fmt.Sprintf("%d,%s,%s,%s,%s,%s,%d,%d\n", i, r.src, r.dst, r.sport, r.dport, r.proto, r.start, r.end)
		}
		table, _, err := read(t, text, TruthOptions{})
		if err != nil {
			outer.Fatal(err)
		}
		fits := func(network, port, end string) bool {
			e := netip.MustParseAddrPort(end)
			prefix, _ := netip.ParsePrefix(network)
			return (network == "" || network == e.Addr().String() || prefix.Contains(e.Addr())) && ports[port][0] <= e.Port() && e.Port() <= ports[port][1]
		}
		for _, ends := range [][2]string{{"10.0.0.1:1", "10.0.0.2:2"}, {"10.0.0.2:3", "10.0.0.2:1"}, {"[a00:1::]:2", "[a80::]:4"}} {
			for second := range int64(21) {
				want := ""
				for i, r := range rows {
					forth, back := fits(r.src, r.sport, ends[0]) && fits(r.dst, r.dport, ends[1]), fits(r.src, r.sport, ends[1]) && fits(r.dst, r.dport, ends[0])
					if want == "" && (forth || back) && r.proto != "17" && r.start <= second && second <= r.end {
						want = fmt.Sprint(i)
					}
				}
				if got := table.label(flowOf(dissect.TCP, ends[0], ends[1]), pcapio.Time{Seconds: second, Nanos: 5}); got != want {
					outer.Fatalf("%v at %d has the label %q, want %q, of\n%s", ends, second, got, want, text)
				}
			}
		}
	})
}

func FuzzRead(f *testing.F) {
	f.Add("label;src;sport;start;end\nDoS;10.0.0.0/8;1-2;3 Jul 2017 1:00 PM +2;@5.5\n")
	f.Add("timestamp,flow duration,label\n13/7/2017 9:00,5,\"a\"")
	f.Fuzz(func(t *testing.T, text string) {
		if table, _, err := read(t, text, TruthOptions{Zone: time.UTC}); err == nil {
			table.label(attack, pcapio.Time{})
		} else if !strings.HasPrefix(err.Error(), "truth.csv") {
			t.Errorf("the error does not name the file: %v", err)
		}
	})
}
