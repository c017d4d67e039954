package testcap

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"math/big"
	"testing"
	"time"
)

// A Capture is the content of a pcap or pcapng file.
type Capture struct {
	Pcapng bool
	// Packets have their WireLength and LinkType set, and times in UTC.
	Packets []Packet
	// Blocks is every pcapng block that is not a packet.
	Blocks []Block
	// Secrets joins the data of all decryption secrets blocks.
	Secrets string
}

// A Block is a pcapng block without its type and lengths.
type Block struct {
	Type uint32
	Body []byte
}

// Frames returns the frame of each packet.
func (c Capture) Frames() [][]byte {
	var frames [][]byte
	for _, p := range c.Packets {
		frames = append(frames, p.Frame)
	}
	return frames
}

// Read parses a whole, uncompressed capture, and fails the test if it is not one.
func Read(t testing.TB, data []byte) Capture {
	t.Helper()
	capture, err := Parse(data)
	if err != nil {
		t.Fatal(err)
	}
	return capture
}

// ReadFile is Read for the content of a file.
func ReadFile(t testing.TB, path string) Capture {
	t.Helper()
	capture, err := Parse(FileBytes(t, path))
	if err != nil {
		t.Fatalf("%s: %v", path, err)
	}
	return capture
}

// Parse returns what a capture holds, up to the first fault if there is one.
func Parse(data []byte) (capture Capture, err error) {
	// Bounds checks stand in for length checks, which keeps the reader obvious.
	defer func() {
		if fault := recover(); fault != nil {
			err = fmt.Errorf("bad capture after %d packets: %v", len(capture.Packets), fault)
		}
	}()
	data = bytes.Clone(data)[:len(data):len(data)]
	capture.Pcapng = bytes.HasPrefix(data, []byte("\n\r\r\n"))
	if capture.Pcapng {
		capture.readPcapng(data)
	} else {
		capture.readPcap(data)
	}
	return capture, nil
}

func orderOf(bigEndian bool) binary.ByteOrder {
	if bigEndian {
		return binary.BigEndian
	}
	return binary.LittleEndian
}

func (c *Capture) readPcap(data []byte) {
	order := orderOf(data[0] == 0xa1)
	tick, header := int64(1000), uint32(16)
	switch order.Uint32(data) {
	case 0xa1b2c3d4:
	case 0xa1b23c4d:
		tick = 1
	case 0xa1b2cd34:
		header = 24
	default:
		panic("unknown magic number")
	}
	linkType := uint16(order.Uint32(data[20:]))
	for data = data[24:]; len(data) > 0; {
		end := header + order.Uint32(data[8:])
		c.Packets = append(c.Packets, Packet{
			Time:  time.Unix(int64(order.Uint32(data)), int64(order.Uint32(data[4:]))*tick).UTC(),
			Frame: data[header:end:end], WireLength: int(order.Uint32(data[12:])), LinkType: linkType,
		})
		data = data[end:]
	}
}

type device struct {
	linkType   uint16
	snapLength uint32
	perSecond  *big.Int
	offset     int64
}

func (c *Capture) readPcapng(data []byte) {
	var order binary.ByteOrder
	var devices []device
	for len(data) > 0 {
		if bytes.HasPrefix(data, []byte("\n\r\r\n")) {
			order, devices = orderOf(data[8] == 0x1a), nil
		}
		kind, size := order.Uint32(data), order.Uint32(data[4:])
		if size%4 != 0 || order.Uint32(data[size-4:]) != size {
			panic("bad block length")
		}
		body := data[8 : size-4 : size-4]
		data = data[size:]
		switch kind {
		case 2, 3, 6:
			c.Packets = append(c.Packets, readPacket(order, kind, body, devices))
			continue
		case 1:
			devices = append(devices, readDevice(order, body))
		case 10:
			c.Secrets += string(body[8:][:order.Uint32(body[4:])])
		}
		c.Blocks = append(c.Blocks, Block{kind, body})
	}
}

func readDevice(order binary.ByteOrder, body []byte) device {
	d := device{linkType: order.Uint16(body), snapLength: order.Uint32(body[4:]), perSecond: big.NewInt(1e6)}
	eachOption(order, body[8:], func(code uint16, value []byte) {
		switch code {
		case 9:
			base := int64(10)
			if value[0] >= 0x80 {
				base = 2
			}
			d.perSecond.Exp(big.NewInt(base), big.NewInt(int64(value[0]&0x7f)), nil)
		case 14:
			d.offset = int64(order.Uint64(value))
		}
	})
	return d
}

func readPacket(order binary.ByteOrder, kind uint32, body []byte, devices []device) Packet {
	if kind == 3 {
		wire := order.Uint32(body)
		captured := wire
		if snap := devices[0].snapLength; snap != 0 {
			captured = min(wire, snap)
		}
		return Packet{Time: time.Unix(0, 0).UTC(), Frame: body[4:][:captured], WireLength: int(wire), LinkType: devices[0].linkType}
	}
	index := int(order.Uint32(body))
	if kind == 2 {
		index = int(order.Uint16(body))
	}
	d, captured := devices[index], order.Uint32(body[12:])
	nanos := new(big.Int).SetUint64(uint64(order.Uint32(body[4:]))<<32 | uint64(order.Uint32(body[8:])))
	nanos.Mul(nanos, big.NewInt(1e9)).Quo(nanos, d.perSecond)
	seconds, fraction := new(big.Int).QuoRem(nanos, big.NewInt(1e9), new(big.Int))
	p := Packet{
		Time:  time.Unix(seconds.Int64()+d.offset, fraction.Int64()).UTC(),
		Frame: body[20:][:captured:captured], WireLength: int(order.Uint32(body[16:])),
		Interface: index, LinkType: d.linkType,
	}
	eachOption(order, body[20+(captured+3)&^3:], func(code uint16, value []byte) {
		switch code {
		case 1:
			p.Comments = append(p.Comments, string(value))
		case 2:
			p.Flags = order.Uint32(value)
		}
	})
	return p
}

func eachOption(order binary.ByteOrder, options []byte, visit func(code uint16, value []byte)) {
	for len(options) > 0 && order.Uint16(options) != 0 {
		size := int(order.Uint16(options[2:]))
		visit(order.Uint16(options), options[4:][:size])
		options = options[4+(size+3)&^3:]
	}
}
