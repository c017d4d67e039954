package pcapio

import (
	"bytes"
	"errors"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/capsplit/capsplit/internal/testcap"
)

func TestLengthsThatRunPastTheEndAreDamage(t *testing.T) {
	testcap.CheckProperty(t, func(r *rapid.T) {
		packets := messages(rapid.IntRange(2, 30).Draw(r, "count"), 48)
		if rapid.Bool().Draw(r, "not IP") {
			for i := range packets {
				packets[i].Frame = bytes.Repeat([]byte{0xaa}, len(packets[i].Frame))
			}
		}
		if rapid.Bool().Draw(r, "years apart") {
			for i := range packets {
				packets[i].Time = packets[i].Time.AddDate(i*7%5, 0, 0)
			}
		}
		record, length := rapid.IntRange(0, len(packets)-2).Draw(r, "record"), rapid.Uint32Range(4000, 200_000).Draw(r, "length")&^3
		encode := testcap.Format{SnapLength: rapid.SampledFrom([]uint32{65535, usualSnapLength}).Draw(r, "snap")}.Pcap
		isPcapng := rapid.Bool().Draw(r, "pcapng")
		if isPcapng {
			encode = testcap.Pcapng
		}
		start, end, data := len(encode(packets[:record])), len(encode(packets[:record+1])), encode(packets)
		if !isPcapng {
			data = patched(data, start+classicCaptured, little.Words(length, length))
		} else {
			data = patched(data, start+blockSize, little.Words(length+smallestPacketBlock))
			if rapid.Bool().Draw(r, "frame lengths too") {
				data = patched(data, start+packetCaptured, little.Words(length, length))
			}
			if rapid.Bool().Draw(r, "closing length too") {
				data = patched(data, end-blockTrailer, little.Words(length+smallestPacketBlock))
			}
		}
		for way, got := range readEveryWay(t, data, 300) {
			damage, damaged := errors.AsType[*DamageError](got.err)
			if !damaged || damage.Offset != int64(start) || len(got.packets) != record || !strings.Contains(damage.Cause, "--salvage") {
				r.Fatalf("%s: %d packets, %v", way, len(got.packets), got.err)
			}
		}
		got, holes := salvage(t, data, 300)
		if got.err != nil || len(holes) != 1 || !bytes.Equal(got.bytes, slices.Concat(data[:start], data[end:])) {
			r.Fatalf("salvaged: %d packets, %v, %v", len(got.packets), holes, got.err)
		}
	})
}

func TestACutRecordThatCarriesACaptureIsCut(t *testing.T) {
	for _, encode := range []func([]testcap.Packet) []byte{testcap.Pcap, testcap.Pcapng} {
		inner := messages(8, 20)
		for i := range inner {
			inner[i].Time = inner[i].Time.Add(time.Second)
		}
		header := len(encode(nil))
		for name, frame := range map[string][]byte{
			"a whole file":          testcap.UDP("10.0.0.1:1", "10.0.0.2:2", encode(inner)),
			"later records":         testcap.UDP("10.0.0.1:1", "10.0.0.2:2", encode(inner)[header:]),
			"later records in IPv6": testcap.UDP("[2001:db8::1]:1", "[2001:db8::2]:2", encode(inner)[header:]),
			"a file without IP":     append(make([]byte, 200), encode(inner)...),
		} {
			outer := append(messages(3, 20), testcap.Packet{Time: testcap.Start.Add(time.Second / 2), Frame: frame, WireLength: len(frame), LinkType: testcap.Ethernet})
			data := encode(outer)
			for size := len(encode(outer[:3])) + 1; size < len(data); size++ {
				got, _ := listen(t, data[:size], ExtendedOptions{})
				if _, isCut := errors.AsType[*CutError](got.err); !isCut || len(got.packets) != 3 {
					t.Fatalf("%s, at %d of %d bytes: %d packets, %v", name, size, len(data), len(got.packets), got.err)
				}
			}
		}
	}
}
