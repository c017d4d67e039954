package pcapio

import (
	"bytes"
	"errors"
	"io"
	"os"
	"reflect"
	"slices"
	"testing"

	"github.com/google/gopacket"
	"github.com/google/gopacket/layers"
	"github.com/google/gopacket/pcapgo"

	"github.com/capsplit/capsplit/internal/testcap"
)

func openCapture(t *testing.T, capture []byte, o ReadOptions) *Reader {
	t.Helper()
	reader, err := Open(t.Context(), writeFile(t, capture), o)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { reader.Close() })
	return reader
}

type readFunc func() ([]byte, gopacket.CaptureInfo, error)

// expectSameData compares two sources up to io.EOF. It overwrites each packet, as a caller may.
func expectSameData(t *testing.T, got, want readFunc, linkType layers.LinkType) {
	t.Helper()
	for i := 0; ; i++ {
		wantData, wantInfo, wantErr := want()
		data, info, err := got()
		if wantErr != nil {
			if err != io.EOF || wantErr != io.EOF || i == 0 { //nolint:errorlint // gopacket compares with io.EOF itself
				t.Fatalf("after %d packets came %v, and from pcapgo %v", i, err, wantErr)
			}
			return
		}
		if len(wantInfo.AncillaryData) > 0 {
			linkType = wantInfo.AncillaryData[0].(layers.LinkType)
		}
		wantInfo.AncillaryData = []any{uint16(linkType)}
		if err != nil || !bytes.Equal(data, wantData) || !reflect.DeepEqual(info, wantInfo) {
			t.Fatalf("packet %d is %x, %+v, %v; want %x, %+v", i, data, info, err, wantData, wantInfo)
		}
		clear(data[:cap(data)])
	}
}

// mixedCapture has two sections, whose interfaces are Ethernet and raw IP in turn.
func mixedCapture() []byte {
	var capture []byte
	for _, linkTypes := range [][]uint16{{testcap.Ethernet, testcap.Raw}, {testcap.Raw, testcap.Ethernet}} {
		packets := testcap.Packets(testcap.Segments("10.0.0.1:1000", "10.0.0.2:2000", make([]byte, 3000), 30)...)
		for i := range packets {
			packets[i].Interface = i / 3 % 2
			if linkTypes[packets[i].Interface] == testcap.Raw {
				packets[i].Frame = testcap.RawIP(packets[i].Frame)
			}
		}
		capture = append(capture, testcap.Format{LinkTypes: linkTypes}.Pcapng(packets)...)
	}
	return capture
}

func TestPacketDataAgreesWithPcapgo(t *testing.T) {
	packets := testcap.Random(1, 2000, 20)
	packets[3].WireLength = 9000
	frame := packets[0].Frame
	captures := [][]byte{mixedCapture(), slices.Concat(testcap.Pcapng(packets[:2]), little.Block(3, little.Words(uint32(len(frame))), frame))}
	for _, f := range []testcap.Format{{}, {BigEndian: true}, {Nanos: true}, {BigEndian: true, Nanos: true, LinkTypes: []uint16{linkCooked}}} {
		captures = append(captures, f.Pcap(packets), f.Pcapng(packets))
	}
	for _, capture := range captures {
		for _, zeroCopy := range []bool{false, true} {
			reader := openCapture(t, capture, ReadOptions{BatchBytes: 20_000})
			got := reader.ReadPacketData
			if zeroCopy {
				got = reader.ZeroCopyReadPacketData
			}
			if classic, err := pcapgo.NewReader(bytes.NewReader(capture)); err == nil {
				if number := reader.LinkType().Number; number != uint16(classic.LinkType()) {
					t.Errorf("the link type is %d, want %d", number, classic.LinkType())
				}
				expectSameData(t, got, classic.ReadPacketData, classic.LinkType())
				continue
			}
			ng, err := pcapgo.NewNgReader(bytes.NewReader(capture), pcapgo.NgReaderOptions{WantMixedLinkType: true})
			if err != nil {
				t.Fatal(err)
			}
			expectSameData(t, got, ng.ReadPacketData, 0)
		}
	}
}

func TestCompressedPacketData(t *testing.T) {
	capture := testcap.Pcap(testcap.Random(1, 200, 5))
	for _, stored := range compressedForms(t, capture) {
		want, err := pcapgo.NewReader(bytes.NewReader(capture))
		if err != nil {
			t.Fatal(err)
		}
		expectSameData(t, openCapture(t, stored, ReadOptions{}).ReadPacketData, want.ReadPacketData, want.LinkType())
	}
}

func TestEachPacketIsDecodedByItsOwnLinkType(t *testing.T) {
	for _, lazy := range []bool{false, true} {
		reader := openCapture(t, mixedCapture(), ReadOptions{BatchBytes: 2000})
		source := gopacket.NewPacketSource(reader, reader.LinkType())
		source.Lazy, source.NoCopy = lazy, true
		var packets []gopacket.Packet
		for packet := range source.Packets() {
			packets = append(packets, packet)
		}
		if len(packets) != 200 || reader.Err() != nil {
			t.Fatalf("%d packets, and the error %v", len(packets), reader.Err())
		}
		for i, packet := range packets {
			isEthernet := packet.Metadata().AncillaryData[0] == uint16(testcap.Ethernet)
			if packet.TransportLayer() == nil || (packet.LinkLayer() != nil) != isEthernet {
				t.Fatalf("packet %d, lazy %t: %v", i, lazy, packet)
			}
		}
	}
}

func TestEveryLinkTypeOfGopacketHasItsDecoder(t *testing.T) {
	frame := testcap.RawIP(testcap.UDP("[2001:db8::1]:1", "[2001:db8::2]:2", make([]byte, 200)))
	for number, metadata := range layers.LinkTypeMetadata {
		if metadata.Name == "UnknownLinkType" {
			continue
		}
		got := gopacket.NewPacket(frame, LinkType{Number: uint16(number)}, gopacket.Default)
		if want := gopacket.NewPacket(frame, layers.LinkType(number), gopacket.Default); got.String() != want.String() {
			t.Errorf("link type %d gives %v, want %v", number, got, want)
		}
	}
	// A layers.LinkType has 8 bits, in which this would be Ethernet.
	if packet := gopacket.NewPacket(frame, LinkType{Number: 256 + linkEthernet}, gopacket.Default); packet.LinkLayer() != nil || packet.ErrorLayer() == nil {
		t.Errorf("an unknown link type gives %v", packet)
	}
}

func TestEmptyCaptureHasALinkType(t *testing.T) {
	f := testcap.Format{LinkTypes: []uint16{testcap.Raw}}
	for _, capture := range [][]byte{f.Pcap(nil), f.Pcapng(nil)} {
		reader := openCapture(t, capture, ReadOptions{})
		number := reader.LinkType().Number
		if _, _, err := reader.ReadPacketData(); number != testcap.Raw || !errors.Is(err, io.EOF) || reader.Err() != nil {
			t.Errorf("link type %d, and the errors %v and %v", number, err, reader.Err())
		}
	}
}

func TestPacketsChannelClosesAfterAnError(t *testing.T) {
	packets := testcap.Random(1, 300, 5)
	capture, at := testcap.Pcap(packets), len(testcap.Pcap(packets[:200]))
	damaged := patched(capture, at+classicCaptured, little.Words(1<<30))
	count := func(reader *Reader) (n int) {
		for range gopacket.NewPacketSource(reader, reader.LinkType()).Packets() {
			n++
		}
		return n
	}
	stopped, cut, salvaged := openCapture(t, damaged, ReadOptions{}), openCapture(t, capture[:at+20], ReadOptions{}), openCapture(t, damaged, ReadOptions{Salvage: true})
	if got := []int{count(stopped), count(cut), count(salvaged)}; !slices.Equal(got, []int{200, 200, 299}) {
		t.Errorf("damaged, cut and salvaged captures give %v packets", got)
	}
	damage, end := expectError[*DamageError](t, stopped.Err()), expectError[*CutError](t, cut.Err())
	if damage.Offset != int64(at) || end.Offset != int64(at) {
		t.Errorf("the errors are %v and %v, want both at byte %d", damage, end, at)
	}
	if holes := salvaged.Holes(); salvaged.Err() != nil || len(holes) != 1 || holes[0].Start != int64(at) {
		t.Errorf("salvage gives the holes %v and the error %v", holes, salvaged.Err())
	}
}

func TestPacketDataOfAShrinkingFileIsAnError(t *testing.T) {
	packets := testcap.Random(1, 2000, 5)
	path := writeFile(t, testcap.Pcap(packets))
	reader, err := Open(t.Context(), path, ReadOptions{BatchBytes: 10_000})
	if err != nil {
		t.Fatal(err)
	}
	defer reader.Close()
	reader.LinkType()
	if err := os.Truncate(path, 15_000); err != nil {
		t.Skip("this system does not truncate a mapped file:", err)
	}
	for i := 0; err == nil; i++ {
		var data []byte
		data, _, err = reader.ZeroCopyReadPacketData()
		if err == nil && !bytes.Equal(data, packets[i].Frame) {
			t.Fatalf("packet %d is %x", i, data)
		}
	}
	if _, _, next := reader.ReadPacketData(); !errors.Is(err, ErrShrunk) || !errors.Is(next, io.EOF) {
		t.Errorf("the errors are %v and then %v", err, next)
	}
}

// A program that breaks out of its loop closes the reader while gopacket's goroutine reads on.
func TestCloseWhileGopacketReads(t *testing.T) {
	quiet, err := NewReader(t.Context(), quietStream(t, testcap.Pcap(testcap.Random(1, 1, 1))), ReadOptions{})
	if err != nil {
		t.Fatal(err)
	}
	for _, reader := range []*Reader{quiet, openCapture(t, testcap.Pcap(testcap.Random(1, 5000, 5)), ReadOptions{BatchBytes: 2000})} {
		packets := gopacket.NewPacketSource(reader, reader.LinkType()).Packets()
		<-packets
		if err := reader.Close(); err != nil {
			t.Fatal(err)
		}
		after := 0
		for range packets {
			after++
		}
		if after > cap(packets)+1 || reader.Err() != nil {
			t.Errorf("after Close came %d packets, and the error %v", after, reader.Err())
		}
	}
}
