package archive

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/capsplit/capsplit/internal/fsys"
	"github.com/capsplit/capsplit/pcapio"
	"github.com/capsplit/capsplit/split"
)

// SidecarOptions describe the making of a sidecar. The zero value is the default.
type SidecarOptions struct {
	// Read must not ask for Salvage, since chunks are located by adding up their records.
	Read pcapio.ReadOptions
	// Dir is the directory for the sidecar, if not that of the capture.
	Dir string
	// NoSecondaryIndex makes the index smaller, and queries slower.
	NoSecondaryIndex bool
	// Threads and Progress are those of split.Options.
	Threads  int
	Progress func(split.Account)

	sizes sizes
}

// WriteSidecar indexes an uncompressed capture, which it only reads, and closes
// the input. It replaces an earlier sidecar, but no other file. If the capture
// is cut off in its last record, the sidecar is written and the error is a
// *pcapio.CutError. After any other error there is no new sidecar.
func WriteSidecar(ctx context.Context, in *pcapio.Input, o SidecarOptions) (path string, account split.Account, err error) {
	reader, err := openForSidecar(ctx, in, o.Read)
	if err != nil {
		return "", account, err
	}
	stored, err := beginFingerprint(in, o.Dir)
	if err == nil {
		path = sidecarPath(in.Name(), o.Dir, stored.stamp)
		account, err = writeSidecar(ctx, in, reader, path, stored, o)
	}
	if _, cut := errors.AsType[*pcapio.CutError](err); err != nil && !cut {
		path = ""
	}
	return path, account, errors.Join(err, reader.Close())
}

// beginFingerprint takes the parts of a fingerprint that must precede reading the capture.
func beginFingerprint(in *pcapio.Input, indexDir string) (stored fingerprint, err error) {
	stored.status = &status{changed: ChangeTime(in.File())}
	// An edit within the same tick of the file system's clock would not show.
	const tick = 20 * time.Millisecond
	if in.Size() > alwaysHashed {
		time.Sleep(min(tick, time.Until(time.Unix(0, stored.status.changed).Add(tick))))
	}
	stored.stamp, err = stampOf(in)
	if err == nil && indexDir != "" {
		stored.status.path, err = filepath.Abs(in.Name())
	}
	return stored, err
}

func openForSidecar(ctx context.Context, in *pcapio.Input, o pcapio.ReadOptions) (*pcapio.Reader, error) {
	refuse := func(why string) error {
		in.Close()
		return fmt.Errorf("cannot index %s: %s", in.Name(), why)
	}
	const remedy = "; store it with --archive, which has an index"
	if !isNamedFile(in) {
		return nil, refuse("it is a stream, not a file" + remedy)
	}
	if archive, _ := Is(ctx, in); archive {
		return nil, refuse("it is an archive, which has its index inside; if that is lost, run capsplit recover")
	}
	reader, err := pcapio.NewReader(ctx, in, o)
	if err == nil && reader.Compression() != "" {
		reader.Close()
		return nil, refuse("it is compressed with " + reader.Compression() + remedy)
	}
	return reader, err
}

func writeSidecar(ctx context.Context, in *pcapio.Input, reader *pcapio.Reader, path string, stored fingerprint, o SidecarOptions) (account split.Account, err error) {
	file, err := createSidecar(in, path, o.Dir)
	if err != nil {
		return account, err
	}
	defer func() { err = errors.Join(err, file.Discard()) }()

	hashing, stopHashing := context.WithCancel(ctx)
	var hasher errgroup.Group
	hasher.Go(func() (err error) {
		stored.content, err = hashContent(hashing, in)
		return err
	})
	defer hasher.Wait() //nolint:errcheck // on the paths that have an error already
	defer stopHashing()

	sink := newChunker(newOutput(file.Name(), file), o)
	account, err = split.Run(ctx, reader, split.Options{Threads: o.Threads, Progress: o.Progress, Redissection: sink.index.Redissection()}, sink)
	cut, isCut := errors.AsType[*pcapio.CutError](err)
	if err != nil && !isCut {
		return account, err
	}
	if err := hasher.Wait(); err != nil {
		return account, err
	}
	stored.root = sink.index.Finish()
	stored.indexed = sink.offset
	sink.out.writeEnvelope(statusTag, stored.status.encode())
	sink.out.writeEnvelope(fingerprintTag, stored.encode())
	if err := sink.out.flush(); err != nil {
		return account, err
	}
	if now, err := stampOf(in); err != nil || now != stored.stamp || ChangeTime(in.File()) != stored.status.changed {
		return account, cmp.Or(err, fmt.Errorf("cannot index %s: it is changing; wait until the capture has ended", in.Name()))
	}
	if err := file.Commit(); err != nil || !isCut {
		return account, err
	}
	return account, cut
}

func createSidecar(in *pcapio.Input, path, indexDir string) (*fsys.StagedFile, error) {
	if indexDir != "" {
		if err := os.MkdirAll(indexDir, 0o777); err != nil {
			return nil, fsys.Explain("create", indexDir, err)
		}
	}
	if !mayReplace(path) || !mayReplace(path+PartSuffix) {
		return nil, fmt.Errorf("cannot index %s: something other than an index has the name %s or %s; move it away", in.Name(), path, path+PartSuffix)
	}
	info, err := in.File().Stat()
	if err != nil {
		return nil, err
	}
	inputs := &fsys.Inputs{}
	inputs.Add(in.Name(), info)
	file, err := fsys.CreateStaged(path, true, inputs)
	if errno, ok := errors.AsType[syscall.Errno](err); ok && indexDir == "" && (errors.Is(errno, fs.ErrPermission) || errno == syscall.EROFS) {
		err = fmt.Errorf("cannot create %s: %w; keep the index elsewhere with --index-dir", path, fsys.Cause(errno))
	}
	return file, err
}

// mayReplace reports whether a name is free, or has a sidecar or the start of one.
func mayReplace(path string) bool {
	info, err := os.Lstat(path)
	if err != nil {
		return true // if it matters, creating the file fails too
	}
	if !info.Mode().IsRegular() {
		return false
	}
	file, err := os.Open(path)
	if err != nil {
		return false
	}
	defer file.Close()
	var start [bodyAt]byte
	n, _ := file.ReadAt(start[:], 0)
	return info.Size() == 0 || tag(start[tagAt:]) == sidecarTag || string(start[:len(magic)]) == magic && n < bodyAt
}
