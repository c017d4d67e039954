package capsplit_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"log"
	"path/filepath"
	"testing"

	"github.com/google/gopacket"
	"github.com/google/gopacket/layers"

	"github.com/capsplit/capsplit"
	"github.com/capsplit/capsplit/internal/testcap"
)

// A gopacket program reads the result of a query on an archive as it would a capture.
func ExampleInput_PacketDataSource() {
	ctx := context.Background()
	dir, remove := scratch()
	defer remove()
	archive := filepath.Join(dir, "sample.capz")
	if _, err := capsplit.Files("testdata/sample.pcap").Store(ctx, archive, capsplit.Options{}); err != nil {
		log.Panic(err)
	}

	source, err := capsplit.Files(archive).PacketDataSource(ctx, capsplit.Options{Ports: []string{"53"}})
	if err != nil {
		log.Panic(err)
	}
	defer source.Close()
	queries := 0
	for packet := range gopacket.NewPacketSource(source, source.LinkType()).Packets() {
		if udp, ok := packet.TransportLayer().(*layers.UDP); ok && udp.DstPort == 53 {
			queries++
		}
	}
	if err := source.Err(); err != nil {
		log.Panic(err)
	}
	fmt.Println(queries, "DNS queries")
	// Output: 6 DNS queries
}

func TestPacketDataSourceEndsAtDamage(t *testing.T) {
	packets := testcap.Random(1, 300, 5)
	capture := testcap.Pcap(packets)
	copy(capture[len(testcap.Pcap(packets[:200])):], bytes.Repeat([]byte{0xff}, 16))
	source, err := capsplit.Files(testcap.WriteTemp(t, "damaged.pcap", capture)).PacketDataSource(t.Context(), capsplit.Options{})
	if err != nil {
		t.Fatal(err)
	}
	defer source.Close()
	count := 0
	for packet := range gopacket.NewPacketSource(source, source.LinkType()).Packets() {
		want := packets[count]
		if !bytes.Equal(packet.Data(), want.Frame) || !packet.Metadata().Timestamp.Equal(want.Time) || packet.LinkLayer() == nil {
			t.Fatalf("packet %d is %v, want %+v", count, packet, want)
		}
		count++
	}
	if count != 200 || !errors.Is(source.Err(), capsplit.ErrDamaged) {
		t.Errorf("%d packets and the error %v, want 200 and damage", count, source.Err())
	}
}

func TestPacketDataSourceReportsEarlyErrorsAtOnce(t *testing.T) {
	_, err := capsplit.Files(filepath.Join(t.TempDir(), "missing.capz")).PacketDataSource(t.Context(), capsplit.Options{})
	if !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("a missing file gives %v", err)
	}
	_, err = capsplit.Files("testdata/sample.pcap").PacketDataSource(t.Context(), capsplit.Options{Ports: []string{"70000"}})
	if _, ok := errors.AsType[*capsplit.UsageError](err); !ok {
		t.Errorf("a wrong port gives %v", err)
	}
}

func TestClosingAPacketDataSourceEndsAWaitingRead(t *testing.T) {
	stream, writer := io.Pipe()
	defer writer.Close()
	go writer.Write(testcap.Pcap(testcap.Random(1, 3, 1))) //nolint:errcheck // the packets show that it worked
	source, err := capsplit.Reader("quiet", stream).PacketDataSource(t.Context(), capsplit.Options{})
	if err != nil {
		t.Fatal(err)
	}
	packets := gopacket.NewPacketSource(source, source.LinkType()).Packets()
	for range 3 {
		<-packets
	}
	if err := source.Close(); err != nil {
		t.Fatal(err)
	}
	if packet, more := <-packets; more || source.Err() != nil {
		t.Errorf("after Close came %v, and the error %v", packet, source.Err())
	}
}
