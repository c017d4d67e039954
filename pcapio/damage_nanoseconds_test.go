package pcapio

import (
	"bytes"
	"context"
	"errors"
	"math"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/capsplit/capsplit/internal/testcap"
)

// withFractions returns a capture in microseconds, and the same records under a header of nanoseconds.
func withFractions(count int, at func(i int) (seconds, fraction uint32)) (micros, nanos []byte) {
	micros = testcap.Pcap(nil)
	for i := range count {
		seconds, fraction := at(i)
		micros = append(append(micros, little.Words(1_700_000_000+seconds, fraction, 60, 60)...), bytes.Repeat([]byte{'a'}, 60)...)
	}
	return micros, patched(slices.Clone(micros), 0, little.Words(nanoMagic))
}

func every(step time.Duration) func(int) (uint32, uint32) {
	return func(i int) (uint32, uint32) {
		since := time.Duration(i+1) * step
		return uint32(since / time.Second), uint32(since % time.Second)
	}
}

func TestNanosecondsUnderAMicrosecondHeader(t *testing.T) {
	for name, c := range map[string]struct {
		count int
		at    func(int) (uint32, uint32)
	}{
		"one":             {1, every(time.Second / 2)},
		"at once":         {7, every(time.Second / 10)},
		"within a moment": {7, every(time.Millisecond)},
		"after a while":   {12_000, every(time.Microsecond)},
		"after megabytes": {110_000, every(100 * time.Nanosecond)},
		"only the last":   {3, func(i int) (uint32, uint32) { return 0, []uint32{5, 999_999, 700_000_000}[i] }},
		"after seconds":   {9, func(i int) (uint32, uint32) { return uint32(i), 500 + uint32(i/5)*300_000_000 }},
		"after zeros":     {30, func(i int) (uint32, uint32) { return uint32(i), uint32(i/20) * 300_000_000 }},
	} {
		data, repaired := withFractions(c.count, c.at)
		for way, got := range readEveryWay(t, data, 1000) {
			damage, damaged := errors.AsType[*DamageError](got.err)
			if !damaged || len(got.packets) > 0 || !strings.Contains(damage.Cause, "--salvage to read them as nanoseconds") {
				t.Errorf("%s, %s: %d packets, %v", name, way, len(got.packets), got.err)
			}
		}
		got, heard := listen(t, data, ExtendedOptions{ReadOptions: ReadOptions{BatchBytes: 100}, OnHole: func(_ context.Context, h Hole) { t.Error(h) }})
		if got.err != nil || !bytes.Equal(got.bytes, repaired) || len(heard.warnings) > 0 || len(heard.notes) != 1 {
			t.Errorf("%s, salvaged: %v, %q and %q", name, got.err, heard.warnings, heard.notes)
		}
	}
}

func TestAMissedCarryIsNoDamage(t *testing.T) {
	data, _ := withFractions(40, func(i int) (uint32, uint32) {
		return uint32(i / 4), []uint32{1_000_000, 400_000, 1_000_003, 1_020_000}[i%4]
	})
	if got, heard := listen(t, data, ExtendedOptions{}); got.err != nil || !bytes.Equal(got.bytes, data) || len(heard.warnings) > 0 {
		t.Errorf("%v, %q", got.err, heard.warnings)
	}
}

func TestOneLargeFractionCostsOnlyItsRecord(t *testing.T) {
	data, _ := withFractions(20, func(i int) (uint32, uint32) {
		if i == 10 {
			return 0, 1 << 28
		}
		return 0, uint32(i) * 1000
	})
	got, _ := listen(t, data, ExtendedOptions{})
	_ = expectError[*DamageError](t, got.err)
	if len(got.packets) != 10 {
		t.Errorf("%d packets came before the damage", len(got.packets))
	}
	got, holes := salvage(t, data, 0)
	if got.err != nil || len(holes) != 1 || len(got.packets) < 18 || got.packets[len(got.packets)-1].Time().Nanos != 19e6 {
		t.Errorf("%d packets, %v, %v", len(got.packets), holes, got.err)
	}
}

func TestNanosecondsThatFollowMicrosecondsGetASectionOfTheirOwn(t *testing.T) {
	data, _ := withFractions(30, func(i int) (uint32, uint32) { return uint32(i), 500_000 + uint32(i/20)*300_000_000 })
	got, _ := listen(t, data, ExtendedOptions{})
	_ = expectError[*DamageError](t, got.err)
	if len(got.packets) != 20 {
		t.Errorf("%d packets came before the damage", len(got.packets))
	}
	got, _ = salvage(t, data, 0)
	if len(got.packets) != 30 || got.packets[19].Time().Nanos != 500e6 || got.packets[20].Time().Nanos != 300_500_000 {
		t.Errorf("%d packets, %v", len(got.packets), got.err)
	}
}

func TestStoredNanosecondsAreMended(t *testing.T) {
	wrong, right := withFractions(5, every(time.Second/10))
	sound := testcap.Pcap(messages(3, 10))
	data, want := slices.Concat(sound, wrong, sound), slices.Concat(sound, right, sound)
	for _, split := range []int{0, len(sound), len(sound) + classicHeader, len(sound) + len(wrong) - 76} {
		var parser Parser
		var mender TimeUnitFixer
		var got reading
		for _, part := range [][]byte{data[:split], data[split:]} {
			var batch Batch
			parser.skipChecks = true
			if _, err := parser.Parse(part, &batch, math.MaxInt); err != nil {
				t.Fatal(err)
			}
			mender.Fix(&batch)
			got.keep(&batch)
		}
		expectPackets(t, got.packets, slices.Concat(testcap.Read(t, sound).Packets, testcap.Read(t, right).Packets, testcap.Read(t, sound).Packets))
		if split != len(sound)+classicHeader && !bytes.Equal(got.bytes, want) {
			t.Errorf("split at %d: the headers are wrong", split)
		}
	}
}
