package archive

import (
	"bytes"
	"encoding/binary"
	"errors"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/capsplit/capsplit/internal/testcap"
	"github.com/capsplit/capsplit/pcapio"
	"github.com/capsplit/capsplit/split"
	"github.com/capsplit/capsplit/split/filter"
)

// roundTrip stores what can be read of any bytes, and wants exactly that back,
// from a scan of the archive and through its index.
func roundTrip(t *testing.T, data []byte, o Options) error {
	var archive bytes.Buffer
	var accepted transcript
	reader, err := pcapio.NewReader(t.Context(), pipe(data), pcapio.ReadOptions{BatchBytes: 700})
	if err != nil {
		return nil //nolint:nilerr // the writer was given nothing
	}
	_, _ = split.Run(t.Context(), reader, split.Options{}, &accepted) // the writer will meet the same fault
	reader.Close()
	reader = must(pcapio.NewReader(t.Context(), pipe(data), pcapio.ReadOptions{BatchBytes: 700}))(t)
	w := NewWriter(&archive, o)
	_, err = w.Run(t.Context(), reader, split.Options{})
	if _, endedEarly := errors.AsType[*split.SourceError](err); endedEarly {
		err = nil
	}
	if err = errors.Join(err, w.Commit(), w.Close(), reader.Close()); err != nil {
		return err
	}
	got, err := query(t, pipe(archive.Bytes()), Query{})
	if err != nil || !bytes.Equal(got.capture, accepted.capture) {
		return errors.Join(errors.New("a scan gives another capture"), err)
	}
	q := Query{Selection: filter.Selection{IDs: []uint64{uint64(len(data) % 3)}}}
	want := must(query(t, pipe(archive.Bytes()), q))(t)
	picked, err := query(t, pcapio.NewInputBytes("a.capz", archive.Bytes()), q)
	return errors.Join(err, picked.warning, picked.differsFrom(want))
}

// Clustering puts records side by side that were apart in the capture, so a part
// may look like damage to a parser that judges records by their neighbours.
func TestWhateverTheWriterAcceptsTheReaderReturns(t *testing.T) {
	t.Parallel()
	udp := testcap.UDP("10.0.0.1:1", "10.0.0.2:2", []byte("hello"))
	word := rapid.SampledFrom([]uint32{0, 0, 1, 999_999, 1_000_000, 1_700_000_000, 0xa1b2c3d4, 0x0a0d0d0a, 1<<32 - 1})
	frame := rapid.SampledFrom([][]byte{nil, nil, {0}, make([]byte, 16), make([]byte, 300), udp, udp[:30], testcap.Pcap(nil), testcap.Pcapng(nil)})
	testcap.CheckProperty(t, func(r *rapid.T) {
		capture := testcap.Pcap(nil)
		for range rapid.IntRange(0, 20).Draw(r, "records") {
			odd := frame.Draw(r, "frame")
			wire := uint32(len(odd)) + rapid.SampledFrom([]uint32{0, 0, 0, 70_000}).Draw(r, "cut")
			for _, field := range []uint32{word.Draw(r, "seconds"), word.Draw(r, "fraction"), uint32(len(odd)), wire} {
				capture = binary.LittleEndian.AppendUint32(capture, field)
			}
			capture = slices.Concat(capture, odd, testcap.Pcap(testcap.Packets(udp))[24:])
		}
		o := Options{Level: rapid.SampledFrom([]Level{Fast, Raw}).Draw(r, "level"), sizes: rapid.SampledFrom([]sizes{{}, tiny}).Draw(r, "sizes")}
		if err := roundTrip(t, capture, o); err != nil {
			r.Fatal(err)
		}
	})
}

func FuzzWriter(f *testing.F) {
	capture, _ := small(f)
	classic, zeros := testcap.Pcap(awkward(1, 25)), make([]byte, 16)
	one := testcap.Pcap(awkward(1, 2)[:1])
	for i, seed := range [][]byte{capture, classic, slices.Concat(one, zeros, one[24:], zeros, one[24:]), slices.Concat(one, capture, one)} {
		f.Add(seed, uint8(i))
	}
	f.Fuzz(func(t *testing.T, data []byte, how uint8) {
		o := Options{Level: Level(how % 2), Threads: 1, sizes: sizes{segmentBytes: 300 + 40*int(how), partBytes: 1 + 3*int(how), runPostings: 9}}
		if err := roundTrip(t, data, o); err != nil {
			t.Fatal(err)
		}
	})
}
