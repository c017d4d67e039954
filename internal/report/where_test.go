package report

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"unicode"

	"pgregory.net/rapid"

	"github.com/capsplit/capsplit/index"
	"github.com/capsplit/capsplit/internal/testcap"
	"github.com/capsplit/capsplit/pcapio"
	"github.com/capsplit/capsplit/pcapio/dissect"
	"github.com/capsplit/capsplit/split/names"
	"github.com/capsplit/capsplit/split/session"
)

// testedRows are a web session, a bucket of several IPv6 sessions, and the session of all that is not IP.
func testedRows() []Row {
	rows := []Row{{Session: web}, {Session: index.Session{
		Flow:  dissect.Flow{Src: dissect.Addr{15: 1}, Dst: dissect.Addr{0x20, 1, 0xd, 0xb8, 15: 2}, DstPort: 443, Version: 6, Protocol: dissect.UDP, Ports: dissect.RealPorts},
		First: pcapio.Time{Seconds: 1_700_000_100}, Last: pcapio.Time{Seconds: 1_700_001_000}, ToServer: index.Traffic{Packets: 20_000, Bytes: 1 << 20},
	}, Mixed: session.Identity | session.ClientPort, Intervals: Intervals{59, 15, 0.1 + 0.2}}, {}}
	for i := range rows {
		rows[i].Number, rows[i].Names, rows[i].Statistics, rows[i].Origin = uint64(i), new(names.Names), new(session.Statistics), &Origin{Input: "a dir/in.pcap"}
	}
	rows[0].Names = &names.Names{App: names.HTTP, List: []string{"www.example.com", "xn--bcher-kva.example"}}
	rows[0].Statistics.Sent[0].Gaps = session.Sample{Count: 1, Min: -1.5}
	rows[0].Statistics.Sent[0].Sizes = session.Sample{Count: 2, Mean: 60.5}
	return rows
}

// meeting returns the numbers of the tested rows that meet some expressions, as in "02".
func meeting(expressions ...string) (numbers string, _ error) {
	var where Where
	for _, expression := range expressions {
		if err := where.Add(expression); err != nil {
			return "", err
		}
	}
	for row, err := range where.Filter(func(yield func(Row, error) bool) {
		for _, row := range testedRows() {
			yield(row, nil)
		}
	}) {
		if err != nil {
			return "", err
		}
		numbers += fmt.Sprint(row.Number)
	}
	return numbers, nil
}

var expressions = map[string][]string{
	"0": {
		"id=7", "ID == 7", "7 eq id", "proto = tcp", "proto == 6", "server_port == http", "server-port < https && server_port >= 80",
		"client == 128.232.0.0/16", "client in 128.232.110.100-128.232.110.200", "app == HTTP", "app is not empty", `app != ""`, "app in {ssh http}",
		"name == WWW.example.com.", "name == *.example.com", "name == 'www.*'", "names == bücher.example", "name == “www.example.com”",
		"tcp_flags == as", "tcp_flags == *S*", "community_id == 1:LQU9qZlK+B5F3KDmev6m5PMibrg=", "(community_id=1:LQU9qZlK+B5F3KDmev6m5PMibrg=)",
		"duration == 1.119999003", "bytes == 1,620", "bytes = 1.62 KB and packets = 3", "server_bytes > client_bytes", "client_port > server_port",
		"first == 2023-11-14T22:13:20.000001Z", "first > 2023-11-14 22:00 UTC AND last < 2023-11-14 23:14+01:00",
		"client_gap_min < -1s", "client_size_mean == 60.5", "id\u00a0≥\u00a07\n",
	},
	"1": {
		"duration > 10m and client_bytes >= 1M and app != tls", "10m < duration", "duration > 10 min", "packets >= 10k", "server == 2001:db8::/32", "client in [::1]",
		"client in [[::1], 10.0.0.1]", "server_port in (22, 400-500)", "sessions > 50 and interval_std < 2s", "interval_std == 300ms", "id == null",
		"interval_mean <= 15", "!(proto == tcp || proto == other)",
	},
	"2":   {"proto == other", "server_port == -", "server_port not in 80,443", "not server_port < 1000", "not not client == ''"},
	"12":  {"app != http", "app is null", "name <> www.example.com", "client_port != 34855", "not client_port > 0", "tcp_flags == empty"},
	"02":  {"sessions == 1", "interval_mean == empty", "proto == other or proto == tcp and id == 7", "id in (0, 7)"},
	"012": {"part == 1", `input == "a dir/*"`, "first <= last", "[id == 7 or id != 7]"},
	"":    {"name == example.com", "name == bücher.example", "tcp_flags == S", "proto == 0", "client_port == 0", "interval_std < 0", "(proto == other or proto == udp) and id == 7"},
}

func TestExpressionsSelectRows(t *testing.T) {
	for want, list := range expressions {
		for _, expression := range list {
			if got, err := meeting(expression); got != want || err != nil {
				t.Errorf("%s: got rows %q and %v, want %q", expression, got, err, want)
			}
		}
	}
	if got, err := meeting("proto != udp", "packets > 0"); got != "0" || err != nil {
		t.Errorf("two expressions: got rows %q and %v", got, err)
	}
}

func TestWrongExpressionsAreExplained(t *testing.T) {
	for expression, want := range map[string]string{
		" ":                       "the value is empty",
		"durration > 1":           `there is no column "durration"; use one of id, proto, client,`,
		"app == shh":              "there is no application protocol",
		"proto == tpc":            "is not an IP protocol",
		"proto == dns":            "write app == dns",
		"tcp_flags == SYN":        "is not a set of TCP flags",
		"server_port == 70000":    "is not a port",
		"server_port > 1-2":       "more than one port",
		"client == example.com":   "is not an IP address",
		"client > 10.0.0.0/8":     "is not one IP address",
		"bytes > 10s":             "is not a size",
		"packets > 1.5":           "is not a count",
		"client_size_mean > nan":  "is not a size",
		"duration > 1K":           "is not a duration",
		"first > 01/02/2024":      "01/02/2024",
		"ja4 == t13":              "is not a JA4",
		"app > http":              "app has no order",
		"bytes > client":          "cannot be compared",
		"name contains example":   "use == with a pattern",
		"name == 'a":              "this quote is not closed",
		"‘id == 1’":               "the quotes are part of the expression",
		"id == 1 bytes > 2":       `expected "and" or "or", not "bytes"`,
		"1 < id < 5":              `expected "and" or "or", not "<"`,
		"id == 1 and":             "ends where a column should be",
		"id >":                    "ends where a value should be",
		"app":                     "ends where ==",
		"(id == 1]":               `or ")", not "]"`,
		"id in ()":                "expected a value",
		"id in (1":                `ends where "," or ")"`,
		strings.Repeat("(", 1000): "nested too deeply",
		strings.Repeat("!", 1e5):  "the limit is 64 KiB",
	} {
		if _, err := meeting(expression); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.40s: got %v, want %q", expression, err, want)
		}
	}
}

func TestEveryColumnSortsAndEqualsWhatItShows(t *testing.T) {
	all, rows := Shape{}.allColumns(), testedRows()
	rows[0].Names.List = rows[0].Names.List[:1]
	for _, c := range slices.Concat(all.single, all.statistics) {
		if _, err := ParseOrder(c.name); err != nil {
			t.Error(err)
		}
		for i := range rows {
			expression := fmt.Sprintf("%s == '%s'", c.name, c.textOf(c.value(nil, &rows[i])))
			if got, err := meeting(expression); !strings.Contains(got, fmt.Sprint(i)) {
				t.Errorf("%s: got rows %q and %v, want row %d among them", expression, got, err, i)
			}
		}
	}
}

func TestIntervalsDoNotDependOnTheOrderOfStarts(t *testing.T) {
	var starts []Start
	for _, second := range []int64{0, 10, 40, 50, 80} {
		starts = append(starts, StartIn(3, pcapio.Time{Seconds: second}), StartIn(uint32(second)+4, pcapio.Time{}))
	}
	testcap.CheckProperty(t, func(t *rapid.T) {
		got := map[uint32]Intervals{}
		MeasureIntervals(rapid.Permutation(starts).Draw(t, "starts"), func(bucket uint32, i Intervals) { got[bucket] = i })
		if len(got) != 6 || got[3] != (Intervals{4, 20, 10}) || got[4] != (Intervals{}) {
			t.Fatalf("got %v", got)
		}
	})
}

func FuzzWhere(f *testing.F) {
	for _, list := range expressions {
		for _, expression := range list {
			f.Add(expression)
		}
	}
	f.Fuzz(func(t *testing.T, expression string) {
		kept, err := meeting(expression)
		if err != nil {
			if strings.ContainsFunc(err.Error(), func(r rune) bool { return r != '\n' && unicode.IsControl(r) }) {
				t.Fatalf("the error has a control character: %q", err)
			}
			return
		}
		// The brackets may take it past a limit.
		if others, err := meeting("not (" + expression + "\n)"); err == nil && (len(kept+others) != len(testedRows()) || strings.ContainsAny(kept, others)) {
			t.Fatalf("it keeps rows %q, and its opposite %q", kept, others)
		}
	})
}
