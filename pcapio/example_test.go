package pcapio_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"os"

	"github.com/google/gopacket"
	"github.com/google/gopacket/layers"

	"github.com/capsplit/capsplit/pcapio"
)

// This reads a capture of any format, and writes its long packets as a classic pcap.
func Example() {
	ctx := context.Background()
	reader, err := pcapio.Open(ctx, "../testdata/sample.pcap", pcapio.ReadOptions{})
	if err != nil {
		log.Panic(err)
	}
	defer reader.Close()

	var (
		batch   pcapio.Batch
		format  pcapio.ClassicFormat
		out     []byte
		written int
	)
	for {
		if err := reader.Next(ctx, &batch); errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			log.Panic(err)
		}
		for _, packet := range batch.Packets {
			if out == nil {
				format = pcapio.ClassicFormatOf(packet.Interface)
				out = format.Header()
			}
			if !format.Holds(packet.Interface) {
				log.Panic("these packets need pcapng")
			}
			if packet.WireLength() > 1000 {
				out = format.AppendRecord(out, packet)
				written++
			}
		}
		batch.Release()
	}
	fmt.Println(written, "packets in", len(out), "bytes")
	// Output: 30 packets in 43648 bytes
}

// Only the line that opens the file differs from a program that uses pcap.OpenOffline.
func ExampleReader_gopacket() {
	handle, err := pcapio.Open(context.Background(), "../testdata/sample.pcap", pcapio.ReadOptions{})
	if err != nil {
		log.Panic(err)
	}
	defer handle.Close()

	connections := 0
	for packet := range gopacket.NewPacketSource(handle, handle.LinkType()).Packets() {
		if tcp, ok := packet.TransportLayer().(*layers.TCP); ok && tcp.SYN && !tcp.ACK {
			connections++
		}
	}
	// The channel also closes at damage, and gopacket does not say so.
	if err := handle.Err(); err != nil {
		log.Panic(err)
	}
	fmt.Println(connections, "connections")
	// Output: 8 connections
}

func ExampleReader_salvage() {
	capture, err := os.ReadFile("../testdata/sample.pcap")
	if err != nil {
		log.Panic(err)
	}
	clear(capture[4096:4608]) // a lost sector

	for _, salvage := range []bool{false, true} {
		input := pcapio.NewInput("damaged.pcap", bytes.NewReader(capture))
		reader, err := pcapio.NewReader(context.Background(), input, pcapio.ReadOptions{Salvage: salvage})
		if err != nil {
			log.Panic(err)
		}
		packets := 0
		for range gopacket.NewPacketSource(reader, reader.LinkType()).Packets() {
			packets++
		}
		_, damaged := errors.AsType[*pcapio.DamageError](reader.Err())
		fmt.Printf("packets: %d, holes: %d, stopped at damage: %t\n", packets, len(reader.Holes()), damaged)
		reader.Close()
	}
	// Output:
	// packets: 19, holes: 0, stopped at damage: true
	// packets: 134, holes: 1, stopped at damage: false
}
