package pcapio

import (
	"bytes"
	"math"
	bigmath "math/big"
	"reflect"
	"slices"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/capsplit/capsplit/internal/testcap"
)

func TestClockAgreesWithExactArithmetic(t *testing.T) {
	testcap.CheckProperty(t, func(t *rapid.T) {
		ticks, offset := rapid.Uint64().Draw(t, "ticks"), rapid.Int64().Draw(t, "offset")
		for code := range int64(256) {
			perSecond := new(bigmath.Int).Exp(bigmath.NewInt([]int64{10, 2}[code>>7]), bigmath.NewInt(code&0x7f), nil)
			nanos := new(bigmath.Int).SetUint64(ticks)
			seconds, fraction := nanos.Mul(nanos, bigmath.NewInt(1e9)).Quo(nanos, perSecond).QuoRem(nanos, bigmath.NewInt(1e9), new(bigmath.Int))
			want := Time{math.MaxInt64, int32(fraction.Int64())}
			if seconds.Add(seconds, bigmath.NewInt(offset)).IsInt64() {
				want.Seconds = seconds.Int64()
			}
			if got := (clock{resolution(code), offset}).time(ticks); got != want {
				t.Fatalf("resolution %#x: %v, want %v", code, got, want)
			}
		}
	})
}

func classicFile(f ClassicFormat, packets []Packet) []byte {
	out := f.Header()
	for _, p := range packets {
		out = f.AppendRecord(out, p)
	}
	return out
}

func TestClassicRecordsConvert(t *testing.T) {
	packets := testcap.Random(1, 20, 3)
	packets[1].WireLength = 2000
	formats := []testcap.Format{{}, {BigEndian: true}, {Nanos: true}, {BigEndian: true, Nanos: true}}
	for _, from := range formats {
		for _, input := range [][]byte{from.Pcap(packets), from.Pcapng(packets)} {
			got := mustRead(t, input).packets
			if own := ClassicFormatOf(got[0].Interface); !bytes.Equal(classicFile(own, got), from.Pcap(packets)) {
				t.Errorf("%+v changed in its own format", from)
			}
			for _, to := range formats {
				f, err := ParseClassicHeader(to.Pcap(nil))
				holds := f.Holds(got[0].Interface)
				if err != nil || holds != (to.Nanos || !from.Nanos) || holds && !bytes.Equal(classicFile(f, got), to.Pcap(packets)) {
					t.Errorf("%+v to %+v: holds %v, %v", from, to, holds, err)
				}
			}
		}
	}
}

func TestWhatAClassicFormatHolds(t *testing.T) {
	of := func(f testcap.Format, linkType uint16, options ...[]byte) *Interface {
		return mustRead(t, slices.Concat(f.SectionBlock(), f.InterfaceBlock(linkType, options...))).blocks[1].Interface
	}
	ticking := func(r byte) *Interface { return of(little, 1, little.Option(9, []byte{r})) }
	for name, c := range map[string]struct {
		first, second *Interface
		holds         bool
	}{
		"another snap length": {of(little, 1), of(testcap.Format{SnapLength: 96}, 1), true},
		"another link":        {of(little, 1), of(little, 101), false},
		"raw IP aliases":      {of(little, 12), of(little, 14), true},
		"milliseconds":        {of(little, 1), ticking(3), true},
		"64ths of a second":   {of(little, 1), ticking(0x86), true},
		"1024ths of a second": {of(little, 1), ticking(0x8a), false},
		"picoseconds":         {ticking(9), ticking(12), true},
		"NFLOG swapped":       {of(little, linkNFLOG), of(big, linkNFLOG), true},
	} {
		if got := ClassicFormatOf(c.first).Holds(c.second); got != c.holds {
			t.Errorf("%s: %v", name, got)
		}
	}
}

func TestCompatFormat(t *testing.T) {
	packet := testcap.Packet{Time: time.Unix(5, 1999), Frame: []byte("frame"), WireLength: 99}
	want := testcap.Format{BigEndian: true, SnapLength: 65535}.Pcap([]testcap.Packet{{Time: time.Unix(5, 1000), Frame: packet.Frame}})
	for _, from := range []testcap.Format{{Nanos: true}, {BigEndian: true, SnapLength: 65535}} {
		got := mustRead(t, from.Pcap([]testcap.Packet{packet})).packets
		if f := CompatFormatOf(got[0].Interface); !f.Holds(got[0].Interface) || !bytes.Equal(classicFile(f, got), want) {
			t.Errorf("from %+v: %x", from, classicFile(f, got))
		}
	}
}

// rewrite encodes a reading again, with packets appended by the given function.
func rewrite(r reading, block func([]byte, Block) []byte, packet func([]byte, Packet) []byte) (out []byte) {
	blocks := r.blocks
	for i := 0; i <= len(r.packets); i++ {
		for ; len(blocks) > 0 && blocks[0].Before == i; blocks = blocks[1:] {
			out = block(out, blocks[0])
		}
		if i < len(r.packets) {
			out = packet(out, r.packets[i])
		}
	}
	return out
}

func asPcapng(r reading, f PcapngFormat) []byte {
	return rewrite(r, func(dst []byte, b Block) []byte {
		if !b.Section.Pcapng {
			return f.AppendInterface(f.AppendSection(dst, b.Section), b.Interface)
		}
		if b.Interface != nil {
			return f.AppendBlock(dst, b, b.Interface.Index)
		}
		return f.AppendBlock(dst, b, 0)
	}, func(dst []byte, p Packet) []byte { return f.AppendPacket(dst, p, p.Interface.Index) })
}

func cutTo(r reading, frameBytes int) []byte {
	return rewrite(r, func(dst []byte, b Block) []byte { return append(dst, b.Bytes...) },
		func(dst []byte, p Packet) []byte { return p.AppendCut(dst, frameBytes) })
}

func TestPcapngChangesByteOrder(t *testing.T) {
	from := mustRead(t, richSection(little))
	if !bytes.Equal(asPcapng(from, PcapngFormat{}), from.bytes) {
		t.Error("the same byte order is not verbatim")
	}
	swapped := asPcapng(from, PcapngFormat{BigEndian: true})
	if got, want := testcap.Read(t, swapped), testcap.Read(t, richSection(big)); !reflect.DeepEqual(got, want) {
		t.Errorf("got\n%+v\nwant\n%+v", got, want)
	}
	got, want := mustRead(t, swapped).packets, mustRead(t, richSection(big)).packets
	if !bytes.Equal(got[1].Record, want[1].Record) {
		t.Errorf("options with numbers became %x, want %x", got[1].Record, want[1].Record)
	}
	if !bytes.Contains(got[3].Record, big.Option(optionPacketDrops, long(big, 5))) {
		t.Errorf("an obsolete block lost its drop count: %x", got[3].Record)
	}
}

func TestPacketsMoveToAnotherInterface(t *testing.T) {
	for _, p := range mustRead(t, richSection(little)).packets {
		f := PcapngFormat{}
		out := f.AppendSection(nil, p.Interface.Section)
		for range 3 {
			out = f.AppendInterface(out, p.Interface)
		}
		moved := testcap.Read(t, f.AppendPacket(out, p, 2)).Packets
		expectPackets(t, []Packet{p}, moved)
		if moved[0].Interface != 2 {
			t.Errorf("a block of type %d is on interface %d", p.blockType(), moved[0].Interface)
		}
	}
}

func TestClassicBecomesPcapng(t *testing.T) {
	packets := testcap.Random(2, 10, 2)
	for _, f := range []testcap.Format{{}, {BigEndian: true, Nanos: true}} {
		if got := asPcapng(mustRead(t, f.Pcap(packets)), PcapngFormat{f.BigEndian}); !bytes.Equal(got, f.Pcapng(packets)) {
			t.Errorf("%+v: %x", f, got)
		}
	}
	withFCS := mustRead(t, patched(testcap.Pcap(nil), headerLinkType, little.Words(2<<28|1<<26|1)))
	if got := asPcapng(withFCS, PcapngFormat{}); !bytes.HasSuffix(got, little.InterfaceBlock(1, little.Option(13, []byte{32}))) {
		t.Errorf("the length of the check sequence is lost: %x", got)
	}
}

func TestAppendCut(t *testing.T) {
	for _, data := range [][]byte{twoSections(), big.Pcap(testcap.Random(3, 5, 1))} {
		for _, size := range []int{0, 17, 10_000} {
			want := testcap.Read(t, data).Packets
			for i := range want {
				want[i].Frame = want[i].Frame[:min(size, len(want[i].Frame))]
			}
			if got := testcap.Read(t, cutTo(mustRead(t, data), size)).Packets; !reflect.DeepEqual(got, want) {
				t.Errorf("cut to %d:\n%+v\nwant\n%+v", size, got, want)
			}
		}
	}
}

func TestMetadata(t *testing.T) {
	r := mustRead(t, richSection(big))
	var losses []Loss
	for _, b := range r.blocks {
		losses = append(losses, b.ClassicLoss())
		if drops, known := b.Drops(); known != (b.Type == StatisticsBlock) || known && drops != 42 {
			t.Errorf("a block of type %d reports %d drops", b.Type, drops)
		}
	}
	for _, p := range r.packets {
		losses = append(losses, p.ClassicLoss())
	}
	want := []Loss{
		lostComments, 0, 0, lostNames | lostComments, lostSecrets, lostOtherBlocks, 0,
		lostComments | lostPacketOptions, lostPacketOptions | lostTimePrecision, 0, lostTimePrecision,
	}
	if !slices.Equal(losses, want) {
		t.Errorf("losses are %q, want %q", losses, want)
	}
	if name := r.packets[0].Interface.Name(); name != "eth0" {
		t.Errorf("the interface is named %q", name)
	}
}

func TestTimePast2106(t *testing.T) {
	got := mustRead(t, testcap.Pcapng([]testcap.Packet{{Time: time.Unix(1<<32, 0), Frame: []byte("frame")}})).packets
	written := testcap.Read(t, classicFile(ClassicFormatOf(got[0].Interface), got)).Packets
	if loss := got[0].ClassicLoss(); loss != lostTimeRange || written[0].Time.Unix() != math.MaxUint32 {
		t.Errorf("the loss is %q and the time %v", loss, written[0].Time)
	}
}
