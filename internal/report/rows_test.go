package report

import (
	"cmp"
	"encoding/csv"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math"
	"slices"
	"strings"
	"testing"
	"unicode"

	"pgregory.net/rapid"

	"github.com/capsplit/capsplit/index"
	"github.com/capsplit/capsplit/internal/testcap"
	"github.com/capsplit/capsplit/internal/text"
	"github.com/capsplit/capsplit/pcapio"
	"github.com/capsplit/capsplit/pcapio/dissect"
	"github.com/capsplit/capsplit/split/names"
)

// web is the example flow of the Community ID specification.
var web = index.Session{
	ID: 7,
	Flow: dissect.Flow{
		Src: dissect.Addr{128, 232, 110, 120}, Dst: dissect.Addr{66, 35, 250, 204}, SrcPort: 34855, DstPort: 80,
		Version: 4, Protocol: dissect.TCP, Ports: dissect.RealPorts,
	},
	First: pcapio.Time{Seconds: 1_700_000_000, Nanos: 1000}, Last: pcapio.Time{Seconds: 1_700_000_001, Nanos: 120_000_003},
	ToServer: index.Traffic{Packets: 2, Bytes: 120}, ToClient: index.Traffic{Packets: 1, Bytes: 1500}, TCPFlags: 0x12,
}

func layoutOf(shape Shape, choice string) Layout {
	layout, err := NewLayout(shape, choice)
	if err != nil {
		panic(err)
	}
	return layout
}

func render(layout Layout, rows ...Row) string {
	var out strings.Builder
	w := NewWriter(&out, layout)
	for _, row := range rows {
		row.Names = cmp.Or(row.Names, new(names.Names))
		_ = w.Write(row) // a Builder never fails
	}
	_ = w.Flush()
	return out.String()
}

func TestRowsInEachFormat(t *testing.T) {
	const epoch = "1970-01-01T00:00:00.000000Z"
	for format, want := range map[Format]string{
		CSV: "id,proto,client,client_port,server,server_port,first,last,packets,bytes,client_packets,client_bytes,server_packets,server_bytes,tcp_flags,community_id\n" +
			"7,TCP,128.232.110.120,34855,66.35.250.204,80,2023-11-14T22:13:20.000001Z,2023-11-14T22:13:21.120000003Z,3,1620,2,120,1,1500,SA,1:LQU9qZlK+B5F3KDmev6m5PMibrg=\n" +
			"0,Other,,,,," + epoch + "," + epoch + ",0,0,0,0,0,0,,\n",
		JSON: `{"id":7,"proto":"TCP","client":"128.232.110.120","client_port":34855,"server":"66.35.250.204","server_port":80,` +
			`"first":"2023-11-14T22:13:20.000001Z","last":"2023-11-14T22:13:21.120000003Z","packets":3,"bytes":1620,"client_packets":2,` +
			`"client_bytes":120,"server_packets":1,"server_bytes":1500,"tcp_flags":"SA","community_id":"1:LQU9qZlK+B5F3KDmev6m5PMibrg="}` + "\n" +
			`{"id":0,"proto":"Other","client":null,"client_port":null,"server":null,"server_port":null,"first":"` + epoch + `","last":"` + epoch +
			`","packets":0,"bytes":0,"client_packets":0,"client_bytes":0,"server_packets":0,"server_bytes":0,"tcp_flags":null,"community_id":null}` + "\n",
	} {
		if got := render(layoutOf(Shape{Format: format}, ""), Row{Session: web}, Row{}); got != want {
			t.Errorf("%v:\n%swant\n%s", format, got, want)
		}
	}
}

func TestTableIsAlignedAndWhole(t *testing.T) {
	for _, count := range []int{0, 1, rowsPerGroup / 2, rowsPerGroup} {
		rows := slices.Repeat([]Row{{File: "x"}, {Session: web, File: "x"}}, count)
		lines := slices.Collect(strings.Lines(render(layoutOf(Shape{Files: true}, ""), rows...)))
		if len(lines) != 1+len(rows) {
			t.Fatalf("%d lines for %d rows", len(lines), len(rows))
		}
		for _, line := range lines[1:] {
			if strings.Index(line, "x") != strings.Index(lines[0], "file") || len(strings.Fields(line)) != len(strings.Fields(lines[0])) {
				t.Fatalf("a row does not line up:\n%s%s", lines[0], line)
			}
		}
	}
}

func TestManyRowsKeepTheirOrderAndWidenATableFromThereOn(t *testing.T) {
	rows := make([]Row, (maxGroupsAhead+3)*rowsPerGroup+7)
	for i := range rows {
		rows[i].ID = uint64(i)
	}
	for _, format := range []Format{Table, CSV, JSON} {
		var want strings.Builder
		want.WriteString(map[Format]string{Table: " id\n", CSV: "id\n"}[format])
		for i := range rows {
			fmt.Fprintf(&want, map[Format]string{Table: "%3d\n", CSV: "%d\n", JSON: "{\"id\":%d}\n"}[format], i)
		}
		if render(layoutOf(Shape{Format: format}, "id"), rows...) != want.String() {
			t.Errorf("format %v: the lines are not those of the rows", format)
		}
	}
}

func TestNamesAreAListInJSONAndTextElsewhere(t *testing.T) {
	row := Row{Names: &names.Names{List: []string{"=a.example", `b"c`}}}
	for format, want := range map[Format]string{JSON: `{"names":["=a.example","b\"c"]}` + "\n", CSV: "names\n" + `"'=a.example b""c"` + "\n"} {
		if got := render(layoutOf(Shape{Format: format}, "names"), row); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func TestUsersTextStaysText(t *testing.T) {
	hostile := rapid.OneOf(rapid.String(), rapid.StringOf(rapid.RuneFrom([]rune("=+-@ \",;\\\t\r\n\x1b\u009b\u00a0\u202eé"))))
	testcap.CheckProperty(t, func(t *rapid.T) {
		row := Row{File: hostile.Draw(t, "file"), Origin: &Origin{Label: hostile.Draw(t, "label")}}
		for format := range formatCount {
			if out := render(layoutOf(Shape{Format: format, Files: true, Arrays: true}, ""), row); strings.Count(out, "\n") > 2 || strings.ContainsFunc(out, func(r rune) bool {
				return r != '\n' && unicode.In(r, unicode.Cc, unicode.Bidi_Control)
			}) {
				t.Fatalf("%v has a control character: %q", format, out)
			}
		}
		var object struct{ File, Label string }
		if err := json.Unmarshal([]byte(render(layoutOf(Shape{Format: JSON, Files: true, Arrays: true}, ""), row)), &object); err != nil || object.File != row.File || object.Label != row.Origin.Label {
			t.Fatalf("JSON gave back %q, %v", object, err)
		}
		records, err := csv.NewReader(strings.NewReader(render(layoutOf(Shape{Format: CSV, Files: true, Arrays: true}, ""), row))).ReadAll()
		if err != nil {
			t.Fatal(err)
		}
		for name, want := range map[string]string{"file": row.File, "label": row.Origin.Label} {
			got := records[1][slices.Index(records[0], name)]
			if !strings.HasSuffix(got, text.Printable(want)) || strings.IndexAny(strings.TrimSpace(got), "=+-@") == 0 {
				t.Fatalf("CSV has %q for %q", got, want)
			}
		}
	})
}

func rowsOf(sessions []index.Session, last error) Rows {
	return func(yield func(Row, error) bool) {
		for session, err := range yieldAll(sessions, last) {
			if !yield(Row{Session: session}, err) {
				return
			}
		}
	}
}

func yieldAll(sessions []index.Session, last error) Sessions {
	return func(yield func(index.Session, error) bool) {
		for _, session := range sessions {
			if !yield(session, nil) {
				return
			}
		}
		if last != nil {
			yield(index.Session{}, last)
		}
	}
}

func TestSortingInPassesEqualsOneSort(t *testing.T) {
	testcap.CheckProperty(t, func(t *rapid.T) {
		var all []index.Session
		for id, bytes := range rapid.SliceOf(rapid.Uint64Range(0, 9)).Draw(t, "bytes") {
			all = append(all, index.Session{ID: uint64(id), ToClient: index.Traffic{Bytes: bytes}})
		}
		key := rapid.SampledFrom([]string{"bytes", "Server-Bytes:DESC", "bytes:asc"}).Draw(t, "key")
		want := slices.Clone(all)
		slices.SortStableFunc(want, func(a, b index.Session) int {
			if key != "bytes:asc" {
				a, b = b, a
			}
			return cmp.Compare(a.ToClient.Bytes, b.ToClient.Bytes)
		})
		order, err := ParseOrder(key)
		if err != nil {
			t.Fatal(err)
		}
		check := func(sessions Rows, want []index.Session) {
			var got []index.Session
			for session, err := range sessions {
				if err != nil {
					t.Fatal(err)
				}
				got = append(got, session.Session)
			}
			if !slices.Equal(got, want) {
				t.Fatalf("got %v, want %v", got, want)
			}
		}
		check(order.sorted(rapid.IntRange(1, 5).Draw(t, "rows in a pass"), rowsOf(all, nil)), want)
		limit := rapid.IntRange(0, 10).Draw(t, "limit")
		check(order.First(uint64(limit), rowsOf(all, nil), rapid.Bool().Draw(t, "once")), want[:min(limit, len(want))])
		check(new(Order).First(uint64(limit), rowsOf(all, nil), rapid.Bool().Draw(t, "once")), all[:min(limit, len(all))])
	})
}

func TestSortingPassesOnAnError(t *testing.T) {
	order, got := ParseOrder("first")
	for _, err := range order.First(math.MaxUint64, rowsOf([]index.Session{web}, io.ErrUnexpectedEOF), false) {
		got = err
	}
	if !errors.Is(got, io.ErrUnexpectedEOF) {
		t.Errorf("the last error is %v", got)
	}
}

func TestUnknownNamesAreRefused(t *testing.T) {
	errs := []error{new(Format).Set("xml")}
	for _, text := range []string{"size", "bytes:up", "stats"} {
		_, err := ParseOrder(text)
		errs = append(errs, err)
	}
	for _, text := range []string{"+", "id,,bytes", "file"} {
		_, err := NewLayout(Shape{}, text)
		errs = append(errs, err)
	}
	for _, err := range errs {
		if err == nil || !strings.Contains(err.Error(), "; use ") {
			t.Errorf("got %v, want an error with a remedy", err)
		}
	}
}

func BenchmarkRow(b *testing.B) {
	for format := range formatCount {
		b.Run(format.String(), func(b *testing.B) {
			w := NewWriter(io.Discard, layoutOf(Shape{Format: format}, ""))
			row := webRow("example.com")
			b.ReportAllocs()
			for b.Loop() {
				_ = w.Write(row)
			}
		})
	}
}
