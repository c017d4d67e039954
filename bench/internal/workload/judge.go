package workload

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"sync"

	"github.com/cespare/xxhash/v2"
	"github.com/google/gopacket"
	"github.com/google/gopacket/layers"

	"github.com/capsplit/capsplit/bench/internal/host"
	"github.com/capsplit/capsplit/bench/internal/report"
)

// outputHashes is what one goroutine read from its share of the files.
type outputHashes struct {
	items      []item
	fileSums   []uint64
	unreadable int64
}

// Judge reads the files under a directory and compares them with the expectation.
func (e *Expectation) Judge(directory string, files []host.File) report.Verdict {
	shares := make([]outputHashes, runtime.GOMAXPROCS(0))
	var group sync.WaitGroup
	for n := range shares {
		group.Go(func() {
			r := newReader()
			var found outputHashes
			for i := n; i < len(files); i += len(shares) {
				if found.read(r, e.rule, filepath.Join(directory, files[i].Name), files[i].Size) != nil {
					found.unreadable++
				}
			}
			shares[n] = found
		})
	}
	group.Wait()
	all := shares[0]
	for _, share := range shares[1:] {
		all.items = append(all.items, share.items...)
		all.fileSums = append(all.fileSums, share.fileSums...)
		all.unreadable += share.unreadable
	}

	v := compare(e.wanted, all.items)
	v.Unit, v.Unreadable = "packets", all.unreadable
	if e.rule.Content != Packets {
		v.Unit = "payloads"
		// A payload is known only by its bytes, so a missing one and an unknown one count as one that was altered.
		v.Altered = min(v.Lost, v.Foreign)
		v.Lost, v.Foreign = v.Lost-v.Altered, v.Foreign-v.Altered
	}
	if e.rule.Subset && len(all.items) == 0 {
		v.Lost = int64(len(e.wanted)) // no scenario selects nothing
	}
	v.Lost = max(v.Lost-e.rule.Holes, 0)
	if e.Certain {
		v.Regrouped = countAbsent(e.buckets, all.fileSums)
	}
	return v
}

func (f *outputHashes) read(r reader, rule Rule, path string, size int64) error {
	switch rule.Content {
	case Payloads, Streams:
		return f.readPayload(r, path, size)
	case Rows:
		return f.readRows(path, rule.Cut)
	}
	var sum uint64
	return r.readFile(path, size, func(link layers.LinkType, info gopacket.CaptureInfo, frame []byte) {
		packet := rule.hashPacket(link, info, frame)
		f.items = append(f.items, packet)
		sum += packet.content
	}, func() {
		f.fileSums = append(f.fileSums, sum)
		sum = 0
	})
}

func (f *outputHashes) readPayload(r reader, path string, size int64) error {
	if size == 0 {
		return nil
	}
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	digest := xxhash.New()
	r.buffer.Reset(struct{ io.Reader }{file}) // hides File.WriteTo, which would allocate a buffer each time
	_, err = r.buffer.WriteTo(digest)
	f.items = append(f.items, item{content: digest.Sum64()})
	return err
}

// readRows reads the rows of a NumPy array. It skips the manifest that comes with it.
func (f *outputHashes) readRows(path string, width int) error {
	if filepath.Ext(path) != ".npy" {
		return nil
	}
	data, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	const preamble = 10 // the magic, the version and the header's length
	if len(data) < preamble || !bytes.HasPrefix(data, []byte("\x93NUMPY")) {
		return errors.New("not a NumPy array")
	}
	_, rows, _ := bytes.Cut(data[preamble:], []byte("\n"))
	if len(rows)%width != 0 {
		return fmt.Errorf("rows are not %d bytes wide", width)
	}
	for ; len(rows) > 0; rows = rows[width:] {
		if !isZero(rows[:width]) {
			f.items = append(f.items, item{content: xxhash.Sum64(rows[:width])})
		}
	}
	return nil
}

// countAbsent returns how many elements of the multiset want are not in got.
func countAbsent(want, got []uint64) (absent int64) {
	present := make(map[uint64]int, len(got))
	for _, sum := range got {
		present[sum]++
	}
	for _, sum := range want {
		present[sum]--
		if present[sum] < 0 {
			absent++
		}
	}
	return absent
}
