package truth

import (
	"net/netip"
	"strings"
	"testing"
	"time"
	_ "time/tzdata"

	"golang.org/x/text/encoding/unicode"

	"github.com/capsplit/capsplit/internal/notice"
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

func read(t *testing.T, text string, o Options) (table *Table, told string, err error) {
	var h heard
	ctx := notice.With(t.Context(), &h)
	l := newLoader(o)
	if err = l.read(ctx, strings.NewReader(text), "truth.csv"); err == nil {
		table, err = l.finish(ctx)
	}
	return table, h.String(), err
}

// label returns the label of a connection of one packet, or "conflict".
func (t *Table) label(flow dissect.Flow, first pcapio.Time) string {
	t.BeginInput()
	return t.labelOf(Session{Flow: flow, First: first, Last: first, HasSYN: true})
}

func (t *Table) labelOf(s Session) string {
	label, isConflict := t.Label(&s)
	if isConflict {
		return "conflict"
	}
	return label
}

func labelledBy(heading string) []Column { return []Column{{labelField, heading}} }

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
		options Options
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
		"month names":         {head + ends + `3-Jul-17 10:00 AM,"Monday, July 3rd, 2017 10:10"`, Options{Zone: halifax}},
		"day first, as told":  {head + ends + "03.07.17 13:00,3/7/2017 1:10:00 PM", Options{Zone: time.UTC, Dates: DayFirst}},
		"a later date shows":  {head + ends + "7/3/2017 13:00,7/3/2017 13:10\n" + ends + "7/13/2017,7/13/2017", Options{Zone: time.UTC}},
		"UNSW-NB15 flows":     {"srcip,sport,dstip,dsport,proto,Stime,Ltime,attack_cat,Label\n10.0.0.7,49152,192.0.2.1,80,tcp,1499086800,1499087400, DoS ,1", Options{Columns: labelledBy("attack_cat")}},
		"UNSW-NB15 events":    {text: "Start time,Last time,Attack category,Protocol,Source IP,Source Port,Destination IP,Destination Port,.\n1499086800,1499087400,DoS,tcp,10.0.0.7,49152,192.0.2.1,80,.\n1,2,Generic,unas,10.0.0.7,0,192.0.2.1,0,."},
		"an exact exponent":   {text: "src,FLOW_START_MILLISECONDS,FLOW_END_MILLISECONDS,label\n10.0.0.7,1.499086800000E+12,1499087400999,DoS"},
		"decimal commas":      {text: "src;ts;duration;label\n10.0.0.7;1499086800,000;600,00;DoS"},
		"grouped digits":      {text: "src;proto;ts;duration;label\n10.0.0.7;6.00E+00;1.499.086.800;600;DoS"},
		"added seconds":       {"src,Timestamp,Flow Duration,Label\n10.0.0.7,2017-07-03 13:00:00,\"541,000,000\",DoS", Options{Zone: time.UTC}},
		"other headings":      {"who,since,till,nat,label\n10.0.0.7,1499086800,1499087400,10.0.0.8,DoS", Options{Columns: []Column{{srcField, "Who"}, {startField, "since"}, {endField, "till"}, {ignoredField, "nat"}}}},
		"CIC-IDS2017":         {"Flow ID, Source IP, Source Port, Destination IP, Destination Port, Protocol, Timestamp, Flow Duration, Label\nx,10.0.0.7,49152,192.0.2.1,80,6,3/7/2017 1:00,541000000,DoS", Options{Zone: time.UTC, Dates: DayFirst, PMBefore: 8}},
	} {
		table, _, err := read(t, c.text, c.options)
		if err != nil {
			t.Errorf("%s: %v", name, err)
			continue
		}
		for when, want := range map[string]string{"12:59:59.499": "", "13:00:00": "DoS", "13:10:00.999": "DoS", "13:10:01": ""} {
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

		"start,label\n03/07/2017,a":                        "line 2: in \"03/07/2017\", the day or the month could come first",
		"start,label\n13/07/2017,a\n07/13/2017,b":          "the other way round than 13/07/2017",
		"start,label\n17-07-13,a":                          "year of two digits",
		"start,label\n2017-02-30,a":                        "does not exist",
		"start,label\n2017-07-03 25:00,a":                  "does not exist",
		"start,label\n2017-07-03 10:00 CST,a":              "could mean several",
		"start,label\n2017-10-29 02:30,a":                  "twice or never",
		"start,label\n2017-03-26 02:30,a":                  "twice or never",
		"start,label\n42919.5,a":                           "a date as a number",
		"start,label\n20170703,a":                          "2017-07-03 or @20170703",
		"start,label\n1.49909E+09,a":                       "rounded to scientific notation",
		"start,label\n1499086800000,a":                     "milliseconds",
		"start,label\n10:00,a":                             "is not a time",
		"start,end,label\n2017-07-04,2017-07-03,a":         "before it starts",
		"src,timestamp,flow duration,label\n,1000,long,a ": "not a duration",
		"src,StartTime,Dur,label\n,46:53.1,1,a":            "a spreadsheet has cut it off",
		"src,dst,label\n10.0.0.7,::1,a":                    "between IPv4 and IPv6",

		"proto,label\ntpc,a":                                                                        "is not a protocol",
		"src,sport,dst,dport,ts,label\n::1,1,::2,2,,a":                                              "the flow has no start",
		"#fields\tts\tid.orig_h\tlabel\n#N/A\t::1\ta":                                               "is not a time",
		"10.0.0.7,1\n10.0.0.7,1,10.0.0.8" + strings.Repeat(",0", 46):                                "line 1: this or an earlier row lacks",
		"src,victim,label\n10.0.0.7,,a\n10.0.0.7,10.0.0.8,a":                                        `"victim" holds addresses`,
		"src,dst,nat,label\n10.0.0.7,,10.0.0.8:80,a":                                                `--label-map "ignore=nat"`,
		"src,,label\n10.0.0.7,10.0.0.0/8,a":                                                         "column 2 holds addresses",
		"src,when,label\n10.0.0.7,1499086800,a":                                                     `"when" holds times`,
		"src,day,label\n10.0.0.7,3/7/2017,a":                                                        `"day" holds times`,
		"start,until,label\n2017-07-03 10:00,10:20,a":                                               `"until" holds times`,
		"start,duration,label\n2017-07-03 10:00,20,a":                                               `"duration" holds durations`,
		"src,victim port,label\n10.0.0.7,80,a":                                                      `"victim port" holds ports`,
		"src,l4,label\n10.0.0.7,TCP,a":                                                              `"l4" holds protocols`,
		"Destination Port,Flow Duration,Label\n80,5,a":                                              "no addresses",
		"src,timestamp,label\n10.0.0.7,13/7/2017 2:00,a":                                            "--label-pm-before 8",
		"start,end,label\n2017-07-03 09:00,2017-07-03 10:00,a\n2017-07-03 02:00,2017-07-03 03:00,b": "--label-pm-before 8",
		"#fields\tid.orig_h\tlabel\n#fields\tid.resp_h\tlabel\n":                                    "other fields",
	} {
		if _, _, err := read(t, text, Options{Zone: berlin}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q gave %v, want %s", text, err, want)
		}
	}
	if _, _, err := read(t, "start,label\n2017-07-03 10:00,a", Options{}); err == nil || !strings.Contains(err.Error(), "--label-zone") {
		t.Errorf("a time without a zone gave %v", err)
	}
}

func TestSmallHoursNeedNoOptionOnA24HourClock(t *testing.T) {
	for _, rows := range []string{"2017-07-03 02:00:00,a\n::1,2017-07-03 09:00:00.5,b", "2017-07-03 02:00Z,a", "2017-07-03 02:00,a\n::1,2017-07-03 13:00,b"} {
		if _, _, err := read(t, "src,timestamp,label\n::1,"+rows, Options{Zone: halifax}); err != nil {
			t.Errorf("%q gave %v", rows, err)
		}
	}
}

func TestWhatIsPassedOverIsTold(t *testing.T) {
	table, told, err := read(t, "proto,timestamp,src,reports,label\narp,,,,a\nudp,,,,\ntcp,3/7/2017 2:00,,1,Web \x96 XSS\ntcp,13/7/2017 19:00,,,b", Options{Zone: time.UTC})
	if err != nil {
		t.Fatal(err)
	}
	for _, want := range []string{"1 column not used: reports", "1 row for other traffic than IP", "1 row without a label", "order that 13/7/2017 has"} {
		if !strings.Contains(told, want) {
			t.Errorf("%q is missing from\n%s", want, told)
		}
	}
	if got := table.label(attack, at("2017-07-03T02:00:59Z")); got != "Web – XSS" {
		t.Errorf("the label is %q", got)
	}
}

func FuzzRead(f *testing.F) {
	f.Add("label;src;sport;start;end\nDoS;10.0.0.0/8;1-2;3 Jul 2017 1:00 PM +2;@5.5\n")
	f.Add("src,timestamp,flow duration,label\n::1,13/7/2017 9:00,5,\"a\"")
	for _, l := range publishedLayouts {
		f.Add(l.heading + l.write(&connection{from: netip.MustParseAddrPort("10.0.0.7:49152"), to: netip.MustParseAddrPort("192.0.2.1:80"), protocol: dissect.TCP, start: time.Unix(1499086800, 0), label: "a"}))
	}
	f.Fuzz(func(t *testing.T, text string) {
		if table, _, err := read(t, text, Options{Zone: time.UTC}); err == nil {
			table.label(attack, pcapio.Time{Seconds: 1499086800})
			table.Remark(t.Context())
		} else if !strings.HasPrefix(err.Error(), "truth.csv") {
			t.Errorf("the error does not name the file: %v", err)
		}
	})
}
