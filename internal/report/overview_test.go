package report

import (
	"bytes"
	"context"
	"encoding/json"
	"math"
	"slices"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"pgregory.net/rapid"

	"github.com/capsplit/capsplit/index"
	"github.com/capsplit/capsplit/internal/fsys"
	"github.com/capsplit/capsplit/internal/testcap"
	"github.com/capsplit/capsplit/pcapio"
	"github.com/capsplit/capsplit/pcapio/dissect"
	"github.com/capsplit/capsplit/split"
)

// overviewOf counts each packet as a conversation of its own.
func overviewOf(t *rapid.T, packets []testcap.Packet) *Overview {
	ctx := context.Background()
	source, err := pcapio.NewReader(ctx, pcapio.NewInput("test", bytes.NewReader(testcap.Pcapng(packets))), pcapio.ReadOptions{})
	if err != nil {
		t.Fatal(err)
	}
	defer source.Close()
	o := &Overview{Name: "a\x1b[2Jb", Size: -1, Summary: new(index.Summary), Scratch: new(fsys.ScratchSpace)}
	if _, err := split.Run(ctx, source, split.Options{}, o.Summary); err != nil {
		t.Fatal(err)
	}
	if err := o.Count(func(yield func(*Conversation, error) bool) {
		for _, packet := range packets {
			var layers dissect.Layers
			dissect.Dissect(testcap.Ethernet, packet.Frame, dissect.TunnelDefault, &layers)
			yield(&Conversation{Flow: layers.Flow, Exchange: Exchange{Traffic: index.Traffic{Packets: 1, Bytes: uint64(len(packet.Frame))}}}, nil)
		}
	}); err != nil {
		t.Fatal(err)
	}
	if err := o.CountNames(NewCensus(), nil); err != nil {
		t.Fatal(err)
	}
	return o
}

func TestOverviewAddsUpAndFitsATerminal(t *testing.T) {
	testcap.CheckProperty(t, func(t *rapid.T) {
		var packets []testcap.Packet
		var total uint64
		span := rapid.SampledFrom([]time.Duration{0, time.Millisecond, time.Minute, 50 * 24 * time.Hour}).Draw(t, "span")
		for _, offset := range rapid.SliceOf(rapid.Int64Range(0, int64(span))).Draw(t, "times") {
			frame := testcap.UDP(rapid.SampledFrom([]string{"10.0.0.1:1", "10.0.0.2:2"}).Draw(t, "source"), "10.0.0.1:53", make([]byte, offset%900))
			packets = append(packets, testcap.Packet{Time: testcap.Start.Add(time.Duration(offset)), Frame: frame})
			total += uint64(len(frame))
		}
		o := overviewOf(t, packets)

		var page, encoded bytes.Buffer
		if o.WriteText(&page, false) != nil || o.WriteJSON(&encoded) != nil {
			t.Fatal("cannot write to memory")
		}
		for line := range strings.SplitSeq(page.String(), "\n") {
			if utf8.RuneCountInString(line) > 80 || strings.ContainsAny(line, "\x1b") || strings.Contains(line, "NaN") {
				t.Fatalf("a bad line in\n%s", &page)
			}
		}
		var object struct {
			Bytes    uint64
			Timeline []struct{ Bytes uint64 }
			Talkers  []struct {
				Address string
				Bytes   uint64
			} `json:"top_talkers"`
		}
		if err := json.Unmarshal(encoded.Bytes(), &object); err != nil {
			t.Fatal(err)
		}
		var charted uint64
		for _, bin := range object.Timeline {
			charted += bin.Bytes
		}
		// Every packet goes to one address, which counts it once even if it also sent it.
		if object.Bytes != total || charted != total || total > 0 && (object.Talkers[0].Address != "10.0.0.1" || object.Talkers[0].Bytes != total) {
			t.Fatalf("%d bytes were captured, but the report is %s", total, &encoded)
		}
	})
}

func TestStrayTimesDoNotFlattenTheChart(t *testing.T) {
	testcap.CheckProperty(t, func(t *rapid.T) {
		chart := func(packets []testcap.Packet) string {
			var p page
			timeline, _, _ := overviewOf(t, packets).Summary.Timeline()
			p.addChart(timeline)
			return p.String()
		}
		frame := testcap.UDP("10.0.0.1:1", "10.0.0.2:2", nil)
		packets := testcap.Packets(slices.Repeat([][]byte{frame}, rapid.IntRange(30, 3000).Draw(t, "packets"))...)
		want := chart(packets)
		for _, seconds := range []int64{0, 86400, 4e9} {
			packets = slices.Insert(packets, rapid.IntRange(0, len(packets)).Draw(t, "at"), testcap.Packet{Time: time.Unix(seconds, 0), Frame: frame})
		}
		if rest, same := strings.CutPrefix(chart(packets), want); !same || !strings.Contains(rest, "not shown: 3 packets") {
			t.Fatalf("got\n%s\nwant\n%s", rest, want)
		}
	})
}

func TestTheRateLeavesOutStrayTimesAndLongGaps(t *testing.T) {
	const day = 24 * 60 * 60
	every := func(step, from, count int) (seconds []int) {
		for i := range count {
			seconds = append(seconds, from+i*step)
		}
		return seconds
	}
	testcap.CheckProperty(t, func(t *rapid.T) {
		c := rapid.SampledFrom([]struct {
			times            []int
			packets, seconds float64
		}{
			{every(1, 0, 101), 101, 100},
			{append(every(1, 0, 101), 900), 102, 900},                            // a late packet
			{every(2*60*60, 0, 50), 50, 49 * 2 * 60 * 60},                        // a beacon
			{append(every(1, 0, 101), -2*60*60), 101, 100},                       // a stray
			{slices.Concat(every(1, -900*day, 51), every(1, 0, 51)), 102, 100},   // joined captures
			{slices.Concat(every(9*day, -900*day, 30), every(1, 0, 51)), 51, 50}, // many wrong times
			{every(9*day, 0, 3), 0, 0},
		}).Draw(t, "case")
		frame := testcap.UDP("10.0.0.1:1", "10.0.0.2:2", nil)
		var packets []testcap.Packet
		for _, second := range rapid.Permutation(c.times).Draw(t, "order") {
			packets = append(packets, testcap.Packet{Time: testcap.Start.Add(time.Duration(second) * time.Second), Frame: frame})
		}
		got := averageRate(overviewOf(t, packets).Summary)
		if float64(got.bytes) != c.packets*float64(len(frame)) || math.Abs(got.seconds-c.seconds) > 0.01 {
			t.Fatalf("got %+v, want %v packets in %v s", got, c.packets, c.seconds)
		}
	})
}

func TestWords(t *testing.T) {
	for _, c := range [][2]string{
		{formatBitRate(124.99), "1 kbit/s"}, {formatBitRate(1_543_000), "12.3 Mbit/s"},
		{formatSeconds(0), "0 s"}, {formatSeconds(0.016), "16 ms"}, {formatSeconds(59.9), "1 min 0 s"}, {formatSeconds(7384), "2 h 3 min"},
		{formatSeconds(secondsBetween(pcapio.Time{}, pcapio.Time{Seconds: math.MaxInt32 * 86400})), "2,147,483,647 d 0 h"},
	} {
		if c[0] != c[1] {
			t.Errorf("got %q, want %q", c[0], c[1])
		}
	}
}
