package store

import (
	"context"
	"errors"
	"io/fs"
	"os"

	"github.com/capsplit/capsplit/archive"
	"github.com/capsplit/capsplit/internal/fsys"
	"github.com/capsplit/capsplit/pcapio"
	"github.com/capsplit/capsplit/split"
)

// A part is an archive that is being written. It tells the pruner how it grows,
// and when the disk is full it asks for room and goes on where it stopped.
type part struct {
	name
	file   *fsys.StagedFile
	size   int64
	pruner *pruner
	// retry is pruner.retry, waiting for the archives before this one.
	retry   func(write func() error) error
	scratch [][]byte
	// packets is how many a reader can get back.
	packets uint64
}

// createPart starts an archive. Earlier is as for pruner.retry. If the part is to be a
// copy of one that an earlier recorder left, original describes that one.
func createPart(ctx context.Context, budget *pruner, n name, earlier <-chan struct{}, original fs.FileInfo) (*part, error) {
	p := &part{name: n, pruner: budget, retry: func(write func() error) error { return budget.retry(ctx, earlier, write) }}
	inputs := budget.inputs
	if original != nil {
		inputs = &fsys.Inputs{}
		inputs.Add(budget.path(n)+archive.PartSuffix, original)
	}
	return p, p.retry(func() (err error) {
		p.file, err = fsys.CreateStaged(budget.path(n), original != nil, inputs)
		return err
	})
}

// Write implements io.Writer.
func (p *part) Write(data []byte) (int, error) {
	if len(data) == 0 {
		return 0, nil
	}
	before := p.size
	err := p.WriteVector([][]byte{data})
	return int(p.size - before), err
}

// WriteVector implements fsys.VectorWriter.
func (p *part) WriteVector(pieces [][]byte) error {
	start, end := p.size, p.size
	for _, piece := range pieces {
		end += int64(len(piece))
	}
	p.pruner.grow(end - start)
	defer func() {
		clear(p.scratch)
		p.pruner.grow(p.size - end)
	}()
	return p.retry(func() error {
		p.scratch = appendFrom(p.scratch[:0], pieces, p.size-start)
		err := p.file.WriteVector(p.scratch)
		if err == nil {
			p.size = end
			return nil
		}
		// Some of it may have been written. The next try goes on from there.
		info, statErr := os.Stat(p.file.Name())
		if statErr != nil || info.Size() < p.size || info.Size() > end {
			return fsys.ErrVanished
		}
		p.size = info.Size()
		return err
	})
}

// appendFrom appends the pieces, less their first bytes.
func appendFrom(rest, pieces [][]byte, skipped int64) [][]byte {
	for _, piece := range pieces {
		if skipped < int64(len(piece)) {
			rest = append(rest, piece[max(skipped, 0):])
		}
		skipped -= int64(len(piece))
	}
	return rest
}

// write stores a source. It reports whether the archive is whole, as it also is
// if the source ended early. BeforeSegment is as for archive.Writer, or nil.
func (p *part) write(ctx context.Context, source pcapio.Source, a archive.Options, o split.Options, beforeSegment func(packets uint64) error) (account split.Account, whole bool, err error) {
	writer := archive.NewWriter(p, a)
	writer.BeforeSegment(beforeSegment)
	account, err = writer.Run(ctx, source, o)
	_, endedEarly := errors.AsType[*split.SourceError](err)
	p.packets = account.Written
	whole = err == nil || endedEarly
	return account, whole, errors.Join(err, writer.Close())
}

// abandon closes a part that has failed. If it has packets, it is left for the next recorder to finish.
func (p *part) abandon() error {
	if p.packets == 0 {
		p.pruner.grow(-p.size)
		return p.file.Discard()
	}
	return p.file.Close()
}
