// Command payloads prints how many bytes of TCP and UDP payload a capture has, so that two Go libraries can be timed.
//
//	payloads capsplit|gopacket CAPTURE
package main

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/google/gopacket"
	"github.com/google/gopacket/layers"
	"github.com/google/gopacket/pcapgo"

	"github.com/capsplit/capsplit"
)

func main() {
	bytes, err := count(os.Args[1:])
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	fmt.Println(bytes)
}

func count(args []string) (int64, error) {
	switch {
	case len(args) == 2 && args[0] == "capsplit":
		return countByCapsplit(args[1])
	case len(args) == 2 && args[0] == "gopacket":
		return countByGopacket(args[1])
	}
	return 0, errors.New("usage: payloads capsplit|gopacket CAPTURE")
}

func countByCapsplit(capture string) (bytes int64, err error) {
	for p, err := range capsplit.Files(capture).Packets(context.Background(), capsplit.Options{}) {
		if err != nil {
			return 0, err
		}
		bytes += int64(len(p.Payload))
	}
	return bytes, nil
}

// countByGopacket reuses its layers, which is gopacket's fastest way to decode. It does not
// reuse frames, since capsplit too lets its caller keep them.
func countByGopacket(capture string) (bytes int64, err error) {
	file, err := os.Open(capture)
	if err != nil {
		return 0, err
	}
	defer file.Close()
	frames, err := pcapgo.NewReader(bufio.NewReaderSize(file, 1<<20))
	if err != nil {
		return 0, err
	}
	tcp, udp := new(layers.TCP), new(layers.UDP)
	parser := gopacket.NewDecodingLayerParser(layers.LayerTypeEthernet,
		new(layers.Ethernet), new(layers.Dot1Q), new(layers.IPv4), new(layers.IPv6), tcp, udp)
	parser.IgnoreUnsupported = true
	var decoded []gopacket.LayerType
	for {
		frame, _, err := frames.ReadPacketData()
		if errors.Is(err, io.EOF) {
			return bytes, nil
		} else if err != nil {
			return 0, err
		}
		if parser.DecodeLayers(frame, &decoded) != nil {
			continue
		}
		switch decoded[len(decoded)-1] {
		case layers.LayerTypeTCP:
			bytes += int64(len(tcp.Payload))
		case layers.LayerTypeUDP:
			bytes += int64(len(udp.Payload))
		}
	}
}
