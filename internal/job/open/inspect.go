package open

import (
	"context"
	"os"
	"runtime"
	"sync"
	"sync/atomic"

	"github.com/capsplit/capsplit/archive"
	"github.com/capsplit/capsplit/internal/fsys"
	"github.com/capsplit/capsplit/internal/notice"
	"github.com/capsplit/capsplit/pcapio"
)

const (
	// Opening a small file again costs more than keeping it in memory.
	// So small files are kept, until they have filled maxKeptBytes.
	maxSmallFile = 32 << 10
	maxKeptBytes = 16 << 20
)

// An Inspection is what a look at the start of an input found.
type Inspection struct {
	// Group is an archive's default group.
	Group string
	// Err is what reading it would fail with, such as a *pcapio.NotCaptureError.
	Err error
}

// Inspect looks into the inputs that can be read again, on all cores. A path for
// which Info has not been asked must be that of a regular file.
func Inspect(ctx context.Context, inputs []*Input) []Inspection {
	// Each worker needs some descriptors, and is worth starting only for some dozens of inputs.
	const descriptorsPerWorker, inputsPerWorker = 16, 32
	found := make([]Inspection, len(inputs))
	var next, kept atomic.Int64
	ctx = notice.With(ctx, nil)
	work := func() {
		var files fsys.DirCache
		defer files.Close()
		for i := next.Add(1) - 1; i < int64(len(inputs)) && ctx.Err() == nil; i = next.Add(1) - 1 {
			found[i].Group, found[i].Err = inputs[i].inspect(ctx, &files, &kept)
		}
	}
	var workers sync.WaitGroup
	for range min(runtime.GOMAXPROCS(0), fsys.DescriptorLimit()/descriptorsPerWorker, len(inputs)/inputsPerWorker) - 1 {
		workers.Go(work)
	}
	work()
	workers.Wait()
	return found
}

func (in *Input) inspect(ctx context.Context, files *fsys.DirCache, kept *atomic.Int64) (group string, err error) {
	switch {
	case in.at != nil:
		return identify(ctx, pcapio.NewInputAt(in.name, in.at, in.info.Size()))
	case !in.HasPath() || in.store != nil || in.hasInfo && (in.info == nil || in.Live()):
		return "", nil
	}
	file, err := files.Open(in.name)
	if err != nil {
		return "", err
	}
	defer file.Close()
	if !in.hasInfo {
		in.info, _ = file.Stat()
	}
	in.hasInfo = true
	if in.info == nil || in.Live() {
		return "", nil
	}
	size := in.info.Size()
	if size == 0 || size > maxSmallFile || kept.Load()+size > maxKeptBytes {
		return identify(ctx, pcapio.NewInputAt(in.name, file, size))
	}
	content := make([]byte, size)
	if _, err := file.ReadAt(content, 0); err != nil {
		return "", err
	}
	if !pcapio.StartsCapture(content) {
		group, err = identify(ctx, pcapio.NewInputBytes(in.name, content))
	}
	if err == nil {
		in.content, in.size = content, size
		kept.Add(size)
	}
	return group, err
}

// identify fails unless the input is a capture or an archive. It returns an archive's default group.
func identify(ctx context.Context, raw *pcapio.Input) (group string, err error) {
	isArchive, err := archive.Is(ctx, raw)
	switch {
	case err != nil:
		return "", err
	case !isArchive:
		return "", pcapio.Identify(ctx, raw)
	}
	capture, err := archive.OpenArchive(ctx, raw, archive.Query{Threads: 1, Lean: true})
	if err != nil {
		return "", err
	}
	return capture.Group, capture.Close()
}

// raw is Raw, but takes what Inspect has kept, unless a sidecar needs the file.
func (in *Input) raw(wantsIndex bool, indexDir string) (*pcapio.Input, error) {
	if in.content == nil || wantsIndex && (indexDir != "" || exists(in.name+archive.SidecarSuffix)) {
		return in.Raw()
	}
	return pcapio.NewInputBytes(in.name, in.content), nil
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}
