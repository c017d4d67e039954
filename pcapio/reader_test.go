package pcapio

import (
	"bytes"
	"errors"
	"io"
	"os"
	"runtime"
	"slices"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/google/gopacket"
	"github.com/google/gopacket/pcapgo"
	"pgregory.net/rapid"

	"github.com/capsplit/capsplit/internal/testcap"
)

func TestAgreesWithGopacket(t *testing.T) {
	packets := testcap.Random(1, 500, 20)
	packets[3].WireLength = 9000
	for _, f := range []testcap.Format{{}, {BigEndian: true}, {Nanos: true}, {BigEndian: true, Nanos: true}} {
		classic, err := pcapgo.NewReader(bytes.NewReader(f.Pcap(packets)))
		if err != nil {
			t.Fatal(err)
		}
		expectPackets(t, mustRead(t, f.Pcap(packets)).packets, gopacketPackets(t, classic))
		ng, err := pcapgo.NewNgReader(bytes.NewReader(f.Pcapng(packets)), pcapgo.DefaultNgReaderOptions)
		if err != nil {
			t.Fatal(err)
		}
		expectPackets(t, mustRead(t, f.Pcapng(packets)).packets, gopacketPackets(t, ng))
	}
}

func gopacketPackets(t *testing.T, source gopacket.PacketDataSource) (packets []testcap.Packet) {
	for {
		frame, info, err := source.ReadPacketData()
		if errors.Is(err, io.EOF) {
			return packets
		}
		if err != nil {
			t.Fatal(err)
		}
		packets = append(packets, testcap.Packet{Time: info.Timestamp, Frame: frame, WireLength: info.Length, LinkType: testcap.Ethernet})
	}
}

func TestEveryPathAndBatchSizeYieldsTheInput(t *testing.T) {
	testcap.CheckProperty(t, func(r *rapid.T) {
		sizes := rapid.OneOf(rapid.IntRange(0, 100), rapid.IntRange(0, 2000), rapid.IntRange(60_000, 400_000))
		var frames [][]byte
		for i, size := range rapid.SliceOfN(sizes, 0, 12).Draw(r, "sizes") {
			frames = append(frames, bytes.Repeat([]byte{byte(i + 1)}, size))
		}
		f := testcap.Format{BigEndian: rapid.Bool().Draw(r, "big"), Nanos: rapid.Bool().Draw(r, "nanos")}
		data := f.Pcap(testcap.Packets(frames...))
		if rapid.Bool().Draw(r, "pcapng") {
			data = slices.Concat(f.Pcapng(testcap.Packets(frames...)), twoSections())
		}
		batchBytes := rapid.SampledFrom([]int{0, 61, 1000, 16 << 10, 100_000}).Draw(r, "batch")
		for way, got := range readEveryWay(t, data, batchBytes) {
			if got.err != nil || !bytes.Equal(got.bytes, data) {
				r.Fatalf("%s: %d of %d bytes, %v", way, len(got.bytes), len(data), got.err)
			}
			expectPackets(t, got.packets, testcap.Read(t, data).Packets)
		}
	})
}

func TestBatchesStayValidUntilReleased(t *testing.T) {
	data := testcap.Pcap(slices.Repeat(testcap.Random(2, 500, 10), 120))
	path := writeFile(t, data)
	for _, o := range []ReadOptions{{}, {NoMmap: true}, {BatchBytes: 5000}, {NoMmap: true, BatchBytes: 5000}} {
		reader, err := Open(t.Context(), path, o)
		if err != nil {
			t.Fatal(err)
		}
		var held []*Batch
		ends := map[*Batch]int64{}
		for batch := new(Batch); reader.Next(t.Context(), batch) == nil; batch = new(Batch) {
			ends[batch] = batch.Progress
			held = append(held, batch)
			if len(held)%3 == 0 {
				batch.Release()
			}
		}
		for _, batch := range slices.Backward(held) {
			if got := slices.Concat(slices.Collect(batch.parts())...); !bytes.HasSuffix(data[:ends[batch]], got) {
				t.Fatalf("%+v: the batch that ends at %d has changed", o, ends[batch])
			}
			batch.Release()
		}
		if err := reader.Close(); err != nil || len(held) < 5 {
			t.Errorf("%+v: %d batches, %v", o, len(held), err)
		}
	}
}

func TestCutAtEveryByteKeepsEveryWholePacket(t *testing.T) {
	for _, data := range [][]byte{big.Pcap(testcap.Random(3, 4, 2)), twoSections()} {
		whole := mustRead(t, data)
		var ends []int
		for part := range (&Batch{Packets: whole.packets, Blocks: whole.blocks}).parts() {
			ends = append(ends, len(part)+slices.Max(append(ends, 0)))
		}
		for size := magicBytes; size <= len(data); size++ {
			parts, atEnd := slices.BinarySearch(ends, size)
			got := readInput(t, NewInput("test", bytes.NewReader(data[:size])), ReadOptions{BatchBytes: 1 + size%300})
			switch {
			case atEnd:
				if got.err != nil || len(got.bytes) != size {
					t.Fatalf("%d whole bytes gave %d and %v", size, len(got.bytes), got.err)
				}
			case parts == 0:
				_ = expectError[*DamageError](t, got.err)
			case expectError[*CutError](t, got.err).Offset != int64(ends[parts-1]) || len(got.bytes) != ends[parts-1]:
				t.Fatalf("%d bytes gave %d and %v, want a cut at %d", size, len(got.bytes), got.err, ends[parts-1])
			}
		}
	}
}

func TestDamageIsReportedWhereItBegins(t *testing.T) {
	packets := testcap.Random(4, 5, 2)
	classic, ng, f := testcap.Pcap(packets), testcap.Pcapng(packets), little
	block := f.PacketBlock(packets[0])
	for name, c := range map[string]struct {
		good, bad []byte
		cause     string
	}{
		"huge record":       {classic, f.Words(1, 1, 16<<20+1, 16<<20+1), "16 MiB"},
		"negative length":   {classic, f.Words(1, 1, 0xffffffff, 60), "16 MiB"},
		"text":              {classic, []byte("42 packets captured\n"), "16 MiB"},
		"wild length":       {classic, f.Words(1, 1, 1<<20, 60), "frame of 60"},
		"zeros":             {classic, make([]byte, 4096), "zeros"},
		"pcap version":      {nil, patched(classic, 4, []byte{9}), "version 9.4"},
		"huge block":        {ng, f.Words(6, 16<<20+4, 0), "16 MiB"},
		"zeros in pcapng":   {ng, make([]byte, 64), "0 bytes long"},
		"short block":       {ng, f.Block(6, f.Words(0)), "16 bytes long"},
		"lengths differ":    {ng, patched(block, len(block)-4, f.Words(32)), "32 at its end"},
		"frame overruns":    {ng, patched(block, 20, f.Words(5000)), "does not fit"},
		"simple overruns":   {ng, f.Block(3, f.Words(5000)), "does not fit"},
		"secrets overrun":   {ng, f.Block(10, f.Words(1, 5000)), "do not fit"},
		"option overruns":   {ng, f.Block(1, f.Words(1, 0), pair(f, 9, 500)), "option"},
		"unknown interface": {ng, patched(block, 8, f.Words(1)), "interface 1"},
		"stale interface":   {slices.Concat(ng, f.SectionBlock()), block, "interface 0"},
		"stray statistics":  {ng, f.Block(5, f.Words(7, 0, 0)), "interface 7"},
		"byte order":        {ng, patched(f.SectionBlock(), 8, f.Words(0)), "byte-order"},
		"pcapng version":    {ng, patched(f.SectionBlock(), 12, []byte{2}), "version 2.0"},
		"interfaces": {
			slices.Concat(f.SectionBlock(), bytes.Repeat(f.InterfaceBlock(1), 65536)), f.InterfaceBlock(1), "65,536 interfaces",
		},
	} {
		t.Run(name, func(t *testing.T) {
			for way, got := range readEveryWay(t, slices.Concat(c.good, c.bad), 16+len(c.good)) {
				damage := expectError[*DamageError](t, got.err)
				if !bytes.Equal(got.bytes, c.good) || damage.Offset != int64(len(c.good)) || !strings.Contains(damage.Cause, c.cause) || damage.Name == "" {
					t.Errorf("%s: %d good bytes gave %d and %v", way, len(c.good), len(got.bytes), damage)
				}
			}
		})
	}
}

func TestOdditiesAreTolerated(t *testing.T) {
	f, header, frame := little, testcap.Pcap(nil), []byte("12345")
	record := slices.Concat(f.Words(9, 1, 5, 5), frame)
	for name, c := range map[string]struct {
		data  []byte
		frame []byte
		wire  uint32
		time  Time
	}{
		"above wire length":  {slices.Concat(header, f.Words(9, 1, 5, 2), frame), frame, 2, Time{9, 1000}},
		"above snap length":  {slices.Concat(patched(header, 16, f.Words(2)), record), frame, 5, Time{9, 1000}},
		"snap length 0":      {slices.Concat(patched(header, 16, f.Words(0)), record), frame, 5, Time{9, 1000}},
		"long fraction":      {slices.Concat(header, f.Words(9, 1_500_000, 5, 5), frame), frame, 5, Time{10, 5e8}},
		"after 2038":         {slices.Concat(header, f.Words(1<<31, 0, 5, 5), frame), frame, 5, Time{1 << 31, 0}},
		"one zero record":    {slices.Concat(header, make([]byte, 16), record), nil, 0, Time{}},
		"zero record last":   {slices.Concat(header, make([]byte, 16)), nil, 0, Time{}},
		"modified":           {slices.Concat(patched(header, 0, f.Words(modifiedMagic)), f.Words(9, 1, 5, 5, 7, 7), frame), frame, 5, Time{9, 1000}},
		"version 2.2":        {slices.Concat(patched(header, 6, []byte{2}), f.Words(9, 1, 80, 5), frame), frame, 80, Time{9, 1000}},
		"unpadded length":    {slices.Concat(f.Pcapng(nil), f.Words(6, 37, 0, 0, 1, 5, 5), frame, []byte{0, 0, 0}, f.Words(37)), frame, 5, Time{0, 1000}},
		"after options' end": {slices.Concat(f.SectionBlock(), f.Block(1, f.Words(1, 0, 0, 0xffffffff)), f.Block(3, f.Words(5), frame)), frame, 5, Time{}},
		"snapped simple":     {slices.Concat(testcap.Format{SnapLength: 5}.Pcapng(nil), f.Block(3, f.Words(80), frame)), frame, 80, Time{}},
		"largest record":     {slices.Concat(header, f.Words(9, 0, 16<<20, 16<<20), make([]byte, 16<<20)), make([]byte, 16<<20), 16 << 20, Time{9, 0}},
	} {
		for way, got := range readEveryWay(t, c.data, 8+len(c.data)/64) {
			if got.err != nil || !bytes.Equal(got.bytes, c.data) {
				t.Fatalf("%s, %s: %d of %d bytes, %v", name, way, len(got.bytes), len(c.data), got.err)
			}
			if p := got.packets[0]; !bytes.Equal(p.Frame(), c.frame) || p.WireLength() != c.wire || p.Time() != c.time {
				t.Errorf("%s, %s: %d bytes of %d at %v", name, way, len(p.Frame()), p.WireLength(), p.Time())
			}
		}
	}
}

func TestReadErrorIsNeitherCutNorDamage(t *testing.T) {
	data, failure := testcap.Pcap(testcap.Random(5, 3000, 5)), errors.New("the disk is on fire")
	for name, stored := range compressedForms(t, data) {
		got := readInput(t, NewInput("test", io.MultiReader(bytes.NewReader(stored[:len(stored)-30]), iotest.ErrReader(failure))), ReadOptions{})
		if !errors.Is(got.err, failure) || !strings.Contains(got.err.Error(), "cannot read test") || !bytes.HasPrefix(data, got.bytes) {
			t.Errorf("%s: %v", name, got.err)
		}
	}
}

// openToShrink returns a reader that has handed out one batch of a large file.
func openToShrink(t *testing.T, o ReadOptions) (path string, size int64, reader *Reader, first *Batch) {
	if runtime.GOOS == "windows" {
		t.Skip("Windows does not let a mapped file shrink")
	}
	data := testcap.Pcap(slices.Repeat(testcap.Random(6, 100, 5), 50))
	path, first = writeFile(t, data), new(Batch)
	reader, err := Open(t.Context(), path, o)
	if err == nil {
		err = reader.Next(t.Context(), first)
	}
	if err != nil {
		t.Fatal(err)
	}
	return path, int64(len(data)), reader, first
}

func TestShrinkingFileIsAnError(t *testing.T) {
	for _, noMmap := range []bool{false, true} {
		for _, lost := range []int64{3, 700, 5000, 500_000} {
			path, size, reader, batch := openToShrink(t, ReadOptions{NoMmap: noMmap, BatchBytes: 10_000})
			err := os.Truncate(path, size-lost)
			for ; err == nil; err = reader.Next(t.Context(), batch) {
				batch.Release()
			}
			err = errors.Join(err, reader.Close())
			if !errors.Is(err, ErrShrunk) || !strings.Contains(err.Error(), path) {
				t.Errorf("without mmap %v, %d bytes lost: %v", noMmap, lost, err)
			}
		}
	}
}

func TestGuardCatchesOnlyMemoryFaults(t *testing.T) {
	path, _, reader, batch := openToShrink(t, ReadOptions{})
	defer reader.Close()
	defer batch.Release()
	if _, mapped := reader.bytes.(*mappedByteSource); !mapped {
		t.Skip("the file left the page cache, and so was not mapped")
	}
	if err := os.Truncate(path, 0); err != nil {
		t.Fatal(err)
	}
	err := Guard(func() error { return errors.New(string(batch.Packets[0].Record)) })
	if !errors.Is(err, ErrShrunk) {
		t.Errorf("copying a vanished packet gave %v", err)
	}
	defer func() {
		if recover() == nil {
			t.Error("Guard hid a bug")
		}
	}()
	var none *Batch
	_ = Guard(func() error { return errors.New(string(none.Packets[0].Record)) })
}

func TestGrowingFileEndsWhereItDidWhenOpened(t *testing.T) {
	data := testcap.Pcap(testcap.Random(7, 100, 5))
	for _, noMmap := range []bool{false, true} {
		path := writeFile(t, data)
		in, err := OpenInput(path)
		if err == nil {
			err = os.WriteFile(path, slices.Concat(data, data[classicHeader:]), 0o600)
		}
		if err != nil {
			t.Fatal(err)
		}
		if got := readInput(t, in, ReadOptions{NoMmap: noMmap, BatchBytes: 100}); got.err != nil || len(got.bytes) != len(data) {
			t.Errorf("read %d bytes of %d, %v", len(got.bytes), len(data), got.err)
		}
	}
}

func TestViewIsReadWhereMappingFails(t *testing.T) {
	data := testcap.Pcap(testcap.Random(8, 10, 5))
	in, err := OpenInput(writeFile(t, data))
	if err != nil {
		t.Fatal(err)
	}
	defer in.Close()
	const unaligned = 1
	if r := newMappedByteSource(in, 100).load(unaligned, 100); r.err != nil || !bytes.Equal(r.data, data[unaligned:]) {
		t.Errorf("%d of %d bytes, %v", len(r.data), len(data)-unaligned, r.err)
	}
}
