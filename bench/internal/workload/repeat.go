package workload

import (
	"bufio"
	"encoding/binary"
	"io"
	"time"

	"github.com/google/gopacket"
	"github.com/google/gopacket/layers"
	"github.com/google/gopacket/pcapgo"
)

// Start is the time at which repeated traffic begins. It is on a full minute.
func Start() time.Time { return time.Unix(1_700_000_040, 0) }

// repeat writes the input's seed over and over as a classic capture, each round under new addresses.
func (in Input) repeat(w io.Writer) error {
	packets, err := in.Seed.packets(in.Openings)
	if err != nil {
		return err
	}
	buffered := bufio.NewWriterSize(w, 1<<20)
	out := pcapgo.NewWriter(buffered)
	if err := out.WriteFileHeader(snapLength, layers.LinkTypeEthernet); err != nil {
		return err
	}
	var frame []byte
	now := Start()
	var written int64
	for i := 0; written < in.Bytes; i++ {
		p := packets[i%len(packets)]
		frame = append(frame[:0], p.frame...)
		for _, at := range p.addresses {
			readdress(frame[at:], i/len(packets))
		}
		now = now.Add(p.gap)
		if in.BytesPerMinute > 0 {
			now = Start().Add(time.Duration(written*60_000/in.BytesPerMinute) * time.Millisecond)
		}
		if err := out.WritePacket(gopacket.CaptureInfo{Timestamp: now, CaptureLength: len(frame), Length: p.wireBytes}, frame); err != nil {
			return err
		}
		written += int64(RecordHeaderBytes + len(frame))
	}
	return buffered.Flush()
}

// readdress adds the round to one 16-bit word of an address and subtracts it from the
// other. Their one's-complement sum is unchanged, so all checksums stay right.
func readdress(words []byte, round int) {
	const modulus = 0xffff
	round %= modulus
	if round == 0 {
		return
	}
	first, second := int(binary.BigEndian.Uint16(words)), int(binary.BigEndian.Uint16(words[2:]))
	binary.BigEndian.PutUint16(words, uint16((first+round)%modulus))
	binary.BigEndian.PutUint16(words[2:], uint16((second+modulus-round)%modulus))
}
