package workload

import (
	"bufio"
	"errors"
	"io"

	"github.com/google/gopacket"
	"github.com/google/gopacket/layers"
	"github.com/google/gopacket/pcapgo"
	"github.com/klauspost/compress/gzip"
)

// Format is a capture's file format. Its value is the extension.
type Format string

// The formats. All hold the same packets for the same profile and size.
const (
	Classic Format = "pcap"
	Pcapng  Format = "pcapng"
	Gzip    Format = "pcap.gz"
)

// The fixed parts of a classic pcap file.
const (
	FileHeaderBytes   = 24
	RecordHeaderBytes = 16
)

const snapLength = 262144

// Writer writes traffic as a capture.
type Writer struct {
	traffic *Traffic
	packets interface {
		WritePacket(gopacket.CaptureInfo, []byte) error
	}
	flush func() error

	Packets int64 // written so far
	Bytes   int64 // of those packets as classic records, whatever the format
}

// NewWriter starts a classic capture on w.
func NewWriter(w io.Writer, traffic *Traffic) (*Writer, error) {
	buffered := bufio.NewWriterSize(w, 1<<20)
	classic := pcapgo.NewWriter(buffered)
	return &Writer{traffic: traffic, packets: classic, flush: buffered.Flush}, classic.WriteFileHeader(snapLength, traffic.linkType())
}

func newPcapngWriter(w io.Writer, traffic *Traffic) (*Writer, error) {
	// pcapgo adopts a buffer that is large enough, so its Flush reaches w.
	ng, err := pcapgo.NewNgWriterInterface(bufio.NewWriterSize(w, 1<<20),
		pcapgo.NgInterface{LinkType: traffic.linkType(), SnapLength: snapLength}, pcapgo.NgWriterOptions{})
	if err != nil {
		return nil, err
	}
	return &Writer{traffic: traffic, packets: ng, flush: ng.Flush}, nil
}

// WriteUpTo adds packets until w.Bytes reaches size, then flushes.
func (w *Writer) WriteUpTo(size int64) error {
	for w.Bytes < size {
		when, frame := w.traffic.Next()
		info := gopacket.CaptureInfo{Timestamp: when, CaptureLength: len(frame), Length: len(frame)}
		if err := w.packets.WritePacket(info, frame); err != nil {
			return err
		}
		w.Packets++
		w.Bytes += int64(RecordHeaderBytes + len(frame))
	}
	return w.flush()
}

// Generate writes the profile's first size bytes of packets to w.
func Generate(w io.Writer, profile Profile, size int64, format Format) error {
	if format == Gzip {
		compressor := gzip.NewWriter(w)
		return errors.Join(Generate(compressor, profile, size, Classic), compressor.Close())
	}
	traffic, err := NewTraffic(profile)
	if err != nil {
		return err
	}
	start := NewWriter
	if format == Pcapng {
		start = newPcapngWriter
	}
	writer, err := start(w, traffic)
	if err != nil {
		return err
	}
	return writer.WriteUpTo(size)
}

func (t *Traffic) linkType() layers.LinkType {
	if t.profile.wireless {
		return layers.LinkTypeIEEE802_11
	}
	return layers.LinkTypeEthernet
}
