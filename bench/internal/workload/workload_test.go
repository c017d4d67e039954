package workload

import (
	"bytes"
	"errors"
	"io"
	"os"
	"slices"
	"testing"

	"github.com/google/gopacket"
	"github.com/google/gopacket/layers"
	"github.com/google/gopacket/pcapgo"
	"github.com/klauspost/compress/gzip"
)

func generate(t *testing.T, profile Profile, format Format) *bytes.Buffer {
	t.Helper()
	var file bytes.Buffer
	if err := Generate(&file, profile, 200_000, format); err != nil {
		t.Fatal(err)
	}
	return &file
}

func readAll(t *testing.T, source gopacket.PacketDataSource, err error) (records []string) {
	t.Helper()
	for err == nil {
		var frame []byte
		var info gopacket.CaptureInfo
		if frame, info, err = source.ReadPacketData(); err == nil {
			records = append(records, info.Timestamp.UTC().String()+string(frame))
		}
	}
	if !errors.Is(err, io.EOF) || records == nil {
		t.Fatalf("%d packets, then %v", len(records), err)
	}
	return records
}

func TestFormatsHoldTheSamePackets(t *testing.T) {
	classic, err := pcapgo.NewReader(generate(t, Mixed, Classic))
	want := readAll(t, classic, err)
	ng, err := pcapgo.NewNgReader(generate(t, Mixed, Pcapng), pcapgo.DefaultNgReaderOptions)
	if !slices.Equal(readAll(t, ng, err), want) {
		t.Error("pcapng differs from pcap")
	}
	plain, err := gzip.NewReader(generate(t, Mixed, Gzip))
	if err != nil {
		t.Fatal(err)
	}
	if data, err := io.ReadAll(plain); err != nil || !bytes.Equal(data, generate(t, Mixed, Classic).Bytes()) {
		t.Errorf("gzip differs from pcap (%v)", err)
	}
}

func TestFramesDecode(t *testing.T) {
	for _, profile := range []Profile{Mixed, Small, Interleaved, Many, Brief, Wireless} {
		traffic, err := NewTraffic(profile)
		if err != nil {
			t.Fatal(err)
		}
		for range 500 {
			_, frame := traffic.Next()
			ipBytes := len(frame) - traffic.templates.linkLength
			if profile.wireless {
				frame = append(frame, 0, 0, 0, 0) // gopacket takes a checksum for granted
			}
			packet := gopacket.NewPacket(frame, traffic.linkType(), gopacket.Default)
			if ip, ok := packet.NetworkLayer().(*layers.IPv4); !ok || int(ip.Length) != ipBytes || packet.TransportLayer() == nil {
				t.Fatalf("%s: %v", profile.Name, packet)
			}
		}
	}
}

func TestStoreRemovesWhatIsNotNeeded(t *testing.T) {
	scratch := t.TempDir()
	store, in := NewStore(scratch, t.TempDir()), Input{Profile: Brief, Bytes: 1000, Format: Classic}
	if _, err := store.Path(in); err != nil {
		t.Fatal(err)
	}
	for _, needed := range []bool{true, false} {
		err := store.Retain(func(Input) bool { return needed })
		if left, _ := os.ReadDir(scratch); err != nil || store.Has(in) != needed || (len(left) == 1) != needed {
			t.Errorf("needed %v: %d entries are left (%v)", needed, len(left), err)
		}
	}
}
