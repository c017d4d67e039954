package store

import (
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"
	"slices"

	"github.com/capsplit/capsplit/archive"
	"github.com/capsplit/capsplit/internal/fsys"
	"github.com/capsplit/capsplit/pcapio"
)

// openLedger reads a store's ledger and makes it agree with the archives. It may be
// interrupted at any point.
//
// If a recording of files has crashed, it keeps the packets up to the first one that
// is missing, since the files can supply the rest. Resumable has the numbers of the
// parts that hold those packets.
func openLedger(ctx context.Context, dir string, lastLive uint64) (l *ledger, resumable map[uint64]bool, err error) {
	l, pending, err := readLedger(ctx, dir)
	if err != nil {
		return nil, nil, err
	}
	left, err := findLeftovers(dir)
	if err != nil {
		return nil, nil, err
	}
	kept, err := left.confirm(ctx, pending)
	if err != nil {
		return nil, nil, err
	}
	l.accept(pending[:kept])
	resumable = map[uint64]bool{}
	for _, row := range pending[:kept] {
		resumable[row.archive] = row.archive > lastLive
	}
	for number, path := range left.parts {
		if number <= max(lastLive, left.newestSealed) || resumable[number] {
			continue
		}
		// A part is useless if it is empty, or if its packets will be read from their files again.
		useless := slices.ContainsFunc(pending[kept:], func(row pendingRow) bool { return row.archive == number })
		if !useless {
			packets, _, err := readPart(ctx, path)
			useless = packets == 0 && err == nil
		}
		if useless {
			if err := removeRegular(path); err != nil {
				return nil, nil, err
			}
		}
	}
	if kept < len(pending) {
		err = l.truncate(pending[kept].offset)
	}
	return l, resumable, err
}

// leftovers are the parts that earlier recorders did not seal.
type leftovers struct {
	parts        map[uint64]string
	newestSealed uint64
}

func findLeftovers(dir string) (leftovers, error) {
	listing, err := list(dir)
	left := leftovers{parts: map[uint64]string{}}
	for _, each := range listing.archives {
		path := filepath.Join(dir, each.String())
		// A recorder may be running in spite of our lock, if somebody has deleted its marker.
		if each.forms != sealedForm && (isLocked(path+archive.PartSuffix) || isLocked(path+copySuffix)) {
			return left, errRecording(dir)
		}
		if each.forms&sealedForm != 0 {
			left.newestSealed = each.number
		} else if each.forms&partForm != 0 {
			left.parts[each.number] = path + archive.PartSuffix
		}
	}
	return left, err
}

// confirm returns how many of the rows, from the first on, are true of the archives.
// Archives are sealed in order, and the newest is never pruned. So an older one that
// is missing was whole before it was pruned.
func (left leftovers) confirm(ctx context.Context, rows []pendingRow) (confirmed int, err error) {
	var held uint64
	for i, row := range rows {
		path, isPart := left.parts[row.archive]
		if !isPart && row.archive > left.newestSealed {
			return i, nil
		}
		if isPart && (i == 0 || row.archive != rows[i-1].archive) {
			if held, err = keepUnbrokenStart(ctx, path); err != nil {
				return 0, err
			}
		}
		if isPart && held < row.packets {
			return i, nil
		}
	}
	return len(rows), nil
}

// keepUnbrokenStart cuts a part off where a power cut has left a hole in it, and
// returns how many packets it then holds.
func keepUnbrokenStart(ctx context.Context, path string) (uint64, error) {
	packets, losses, err := readPart(ctx, path)
	hole := slices.IndexFunc(losses, func(l archive.Loss) bool { return l.Packets > 0 && !l.Unbounded })
	if hole < 0 {
		return packets, err
	}
	return losses[hole].FirstPacket, fsys.Explain("write", path, os.Truncate(path, losses[hole].Offset))
}

// readPart counts the intact packets of a part.
func readPart(ctx context.Context, path string) (packets uint64, _ []archive.Loss, _ error) {
	in, err := pcapio.OpenFile(path)
	if err != nil {
		return 0, nil, err
	}
	salvager, err := archive.Salvage(ctx, in)
	if err != nil {
		return 0, nil, err
	}
	defer salvager.Close()
	var batch pcapio.Batch
	for err == nil {
		err = salvager.Next(ctx, &batch)
		packets += uint64(len(batch.Packets))
		batch.Release()
	}
	if !errors.Is(err, io.EOF) && !hasNoSegment(err) {
		return 0, nil, err
	}
	return packets, salvager.Losses(), nil
}
