package job

import (
	"context"
	"errors"
	"io/fs"
	"path/filepath"

	"github.com/capsplit/capsplit/archive"
	"github.com/capsplit/capsplit/archive/store"
	"github.com/capsplit/capsplit/internal/notice"
	"github.com/capsplit/capsplit/pcapio"
	"github.com/capsplit/capsplit/split"
	"github.com/capsplit/capsplit/split/files"
)

// ArchiveOptions say how an archive or a sidecar is written.
type ArchiveOptions struct {
	NoSecondaryIndex bool
	// Verify reads an archive back before it gets its name.
	Verify bool
	// IndexDir holds sidecars in place of their captures' directories.
	IndexDir string
}

// openRaw opens a capture that is not merged, without interpreting it.
func (c Capture) openRaw() (*pcapio.Input, error) { return c.task.inputs[0].Raw() }

// beginProgress announces that the capture is about to be read once, and returns what reports its progress.
func (c Capture) beginProgress() func(split.Account) {
	c.runner.observer.Begin(c.task.size())
	return c.runner.progress()
}

// WriteSidecar indexes a plain capture, and returns the sidecar's name if it was written.
func (c Capture) WriteSidecar(ctx context.Context) (string, split.Account, error) {
	in, err := c.openRaw()
	if err != nil {
		return "", split.Account{}, err
	}
	r := c.runner
	return archive.WriteSidecar(ctx, in, archive.SidecarOptions{
		Read: r.Input.Read, Dir: r.Output.IndexDir, NoSecondaryIndex: r.Output.NoSecondaryIndex, Threads: r.Tuning.Threads, Progress: c.beginProgress(),
	})
}

// Verify checks every byte of an archive, or of a sidecar and its capture.
func (c Capture) Verify(ctx context.Context) (archive.Report, error) {
	if snapshot := c.task.store(); snapshot != nil {
		return verifyStore(ctx, snapshot)
	}
	in, err := c.openRaw()
	if err != nil {
		return archive.Report{}, err
	}
	return archive.Verify(ctx, in, c.runner.Output.IndexDir)
}

// Recover stores the intact segments of an archive in the job's archive.
func (c Capture) Recover(ctx context.Context) (account split.Account, losses []archive.Loss, err error) {
	in, err := c.openRaw()
	if err != nil {
		return account, nil, err
	}
	salvager, err := archive.Salvage(ctx, in)
	if err != nil {
		return account, nil, err
	}
	r := c.runner
	writer, err := createArchive(r.Output.Path, archive.Options{
		Group: salvager.Group, Level: r.Output.archiveLevel(), Verify: r.Output.Verify, NoSecondaryIndex: r.Output.NoSecondaryIndex, Threads: r.Tuning.Threads,
		Replace: r.Output.Earlier == files.Delete, Inputs: r.InputFiles(),
	})
	if err != nil {
		return account, nil, errors.Join(err, salvager.Close())
	}
	account, err = writer.Run(ctx, salvager, split.Options{Threads: r.Tuning.Threads, Progress: c.beginProgress()})
	if err == nil {
		losses = salvager.Losses()
	}
	if err = errors.Join(err, salvager.Close()); err == nil {
		err = writer.Commit()
	}
	return account, losses, errors.Join(err, writer.Close())
}

// verifyStore checks every sealed archive. One that is deleted meanwhile is no fault.
func verifyStore(ctx context.Context, snapshot *store.Snapshot) (total archive.Report, err error) {
	for _, path := range snapshot.Files() {
		if filepath.Ext(path) == archive.PartSuffix {
			notice.Note(ctx, path+" is not sealed yet, so it is not checked")
			continue
		}
		in, fault := pcapio.OpenFile(path)
		if fault == nil {
			var checked archive.Report
			checked, fault = archive.VerifyArchive(ctx, in)
			total.Segments += checked.Segments
			total.Packets += checked.Packets
			total.Origin |= checked.Origin
		}
		if ctx.Err() != nil {
			return total, ctx.Err()
		}
		if !errors.Is(fault, fs.ErrNotExist) {
			err = errors.Join(err, fault)
		}
	}
	return total, err
}
