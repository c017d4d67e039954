package workload

import (
	"bytes"
	"errors"
	"os"
	"time"

	"github.com/google/gopacket"
	"github.com/google/gopacket/layers"
	"github.com/google/gopacket/pcapgo"
)

// TapOffset is how far the second tap's clock is ahead.
const TapOffset = 2500 * time.Millisecond

// WriteTaps writes what two faulty taps might have seen of a capture. Each misses another third of the
// packets and has some out of order. The first has garbage in its middle, and the second a fast clock.
func WriteTaps(capture, first, second string) error {
	return errors.Join(writeTap(capture, first, 0, 0, true), writeTap(capture, second, 1, TapOffset, false))
}

func writeTap(capture, path string, missed int, offset time.Duration, damaged bool) error {
	const lateEvery, garbageBytes = 50, 4096
	whole, err := os.Stat(capture)
	if err != nil {
		return err
	}
	var tap, late bytes.Buffer
	onTime, delayed := pcapgo.NewWriter(&tap), pcapgo.NewWriter(&late)
	failed := onTime.WriteFileHeader(snapLength, layers.LinkTypeEthernet)
	number := 0
	err = ReadCapture(capture, func(_ layers.LinkType, info gopacket.CaptureInfo, frame []byte) {
		number++
		if number%3 == missed || failed != nil {
			return
		}
		info.Timestamp = info.Timestamp.Add(offset)
		if number%lateEvery == 0 {
			failed = delayed.WritePacket(info, frame)
			return
		}
		failed = onTime.WritePacket(info, frame)
		tap.Write(late.Next(late.Len()))
		if damaged && int64(tap.Len()) > whole.Size()/3 {
			tap.Write(bytes.Repeat([]byte{0xff}, garbageBytes))
			damaged = false
		}
	})
	return errors.Join(err, failed, os.WriteFile(path, append(tap.Bytes(), late.Bytes()...), 0o644))
}
