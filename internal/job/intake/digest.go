package intake

import (
	"context"
	"errors"
	"io"

	"github.com/cespare/xxhash/v2"

	"github.com/capsplit/capsplit/internal/job/open"
	"github.com/capsplit/capsplit/internal/notice"
	"github.com/capsplit/capsplit/pcapio"
)

// A digest is the hash of a capture's first packets. Blocks play no part, so a file
// is the same after secrets were added to it.
type digest struct {
	hash    xxhash.Digest
	packets uint64
}

func newDigest() *digest {
	d := new(digest)
	d.hash.Reset()
	return d
}

// add hashes records that are adjacent in memory in one call, which is faster.
func (d *digest) add(packets []pcapio.Packet) {
	var run []byte
	for i := range packets {
		record := packets[i].Record
		if end := len(run); cap(run)-end >= len(record) && &run[:end+1][end] == &record[0] {
			run = run[:end+len(record)]
		} else {
			_, _ = d.hash.Write(run) // it never fails
			run = record
		}
	}
	_, _ = d.hash.Write(run)
	d.packets += uint64(len(packets))
}

func (d *digest) sum() uint64 { return d.hash.Sum64() }

// addUpTo adds packets until the digest has count of them, and returns the rest.
func (d *digest) addUpTo(packets []pcapio.Packet, count uint64) []pcapio.Packet {
	taken := min(uint64(len(packets)), count-min(count, d.packets))
	d.add(packets[:taken])
	return packets[taken:]
}

// headOf returns the hash of a file's first packet.
func headOf(first *pcapio.Packet) uint64 {
	return xxhash.Sum64(first.Record) + uint64(first.Interface.LinkType)
}

// errEnough ends a scan.
var errEnough = errors.New("enough has been read")

// scan reads an input with no notices and no repairs but salvage. It returns errEnough if
// visit returns false, and nil at a clean end.
func scan(ctx context.Context, in *open.Input, o open.Options, visit func(*pcapio.Batch) bool) error {
	ctx = notice.With(ctx, nil)
	o.Repairs = open.Repairs{Salvage: o.Salvage, Shift: -in.Shift}
	source, err := open.Read(ctx, []*open.Input{in}, o)
	if err != nil {
		return err
	}
	defer source.Close()
	var batch pcapio.Batch
	for err == nil {
		err = source.Next(ctx, &batch)
		if err != nil {
			break
		}
		err = pcapio.Guard(func() error {
			if !visit(&batch) {
				return errEnough
			}
			return ctx.Err()
		})
		batch.Release()
	}
	if errors.Is(err, io.EOF) {
		return nil
	}
	return err
}
