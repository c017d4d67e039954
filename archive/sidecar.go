package archive

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/capsplit/capsplit/index"
	"github.com/capsplit/capsplit/internal/notice"
	"github.com/capsplit/capsplit/pcapio"
)

// SidecarSuffix is added to a capture's name to make that of its index.
const SidecarSuffix = ".capidx"

// A StaleError says that a capture is not the one that its sidecar was made from.
type StaleError struct{ Sidecar, Capture string }

func (e *StaleError) Error() string {
	return fmt.Sprintf("%s no longer matches %s; run capsplit index again", e.Sidecar, e.Capture)
}

// sidecarPath returns where a capture's sidecar belongs. In a directory of
// indexes, a hash of the capture's ends keeps captures of the same name apart,
// and finds them again wherever they are mounted.
func sidecarPath(capture, indexDir string, now stamp) string {
	if indexDir == "" {
		return capture + SidecarSuffix
	}
	return filepath.Join(indexDir, fmt.Sprintf("%s.%012x%s", filepath.Base(capture), (now.edges^now.size)&(1<<48-1), SidecarSuffix))
}

// findSidecar returns "" if there is none.
func findSidecar(capture *pcapio.Input, indexDir string) string {
	if !isNamedFile(capture) {
		return ""
	}
	if indexDir != "" {
		if now, err := stampOf(capture); err == nil && isRegular(sidecarPath(capture.Name(), indexDir, now)) {
			return sidecarPath(capture.Name(), indexDir, now)
		}
	}
	if beside := capture.Name() + SidecarSuffix; isRegular(beside) {
		return beside
	}
	return ""
}

// captureOf returns the path of a sidecar's capture, or "" if it is not there.
func captureOf(sidecar string, indexed *status) string {
	if beside, named := strings.CutSuffix(sidecar, SidecarSuffix); named && isRegular(beside) {
		return beside
	}
	if indexed != nil && isRegular(indexed.path) {
		return indexed.path
	}
	return ""
}

// isNamedFile is false for standard input, even when that is a regular file.
func isNamedFile(in *pcapio.Input) bool { return in.File() != nil && in.File() != os.Stdin }

// sidecarIndex returns nil and no error if the input has no sidecar.
func sidecarIndex(ctx context.Context, capture *pcapio.Input, indexDir string) (*Index, error) {
	path := findSidecar(capture, indexDir)
	if path == "" {
		return nil, nil
	}
	sidecar, err := pcapio.OpenInput(path)
	if err != nil {
		return nil, unusable(err)
	}
	ix, stored, err := readSidecar(newRandomReader(sidecar))
	if err == nil {
		err = checkFresh(ctx, capture, sidecar, &stored)
	}
	opened := &Index{Index: ix, sidecar: sidecar, indexed: int64(min(stored.indexed, stored.stamp.size))}
	if opened.indexed < capture.Size() {
		opened.cut = &pcapio.CutError{Name: capture.Name(), Offset: opened.indexed}
	}
	if err == nil && opened.hidesDamage(ctx, capture, stored.status) {
		err = fmt.Errorf("%s does not tell of the damage in %s", path, capture.Name())
	}
	if err == nil {
		err = confirm(ctx, ix, func(chunks []index.Chunk) loader { return newChunkLoader(capture, chunks, opened) })
	}
	if errors.Is(err, index.ErrOutdated) {
		err = fmt.Errorf("%s: %w; run capsplit index again", path, err)
	}
	if err != nil {
		sidecar.Close()
		return nil, unusable(err)
	}
	return opened, nil
}

func readSidecar(s *randomReader) (ix *index.Index, stored fingerprint, err error) {
	if err = s.keepEnd(); err == nil {
		_, err = readHeader(s, sidecarTag)
	}
	if err == nil {
		stored, err = readFingerprint(s)
	}
	if err == nil {
		ix, err = index.Open(s.name, s.file, s.size, stored.root)
	}
	return ix, stored, err
}

// alwaysHashed is the size up to which every query hashes the capture, since that is cheap.
const alwaysHashed = 1 << 20

// checkFresh returns a *StaleError if the capture is not the one that was indexed. It
// hashes the whole capture unless its ChangeTime shows that it is untouched. The time of
// modification is not enough, because a user can set that back.
func checkFresh(ctx context.Context, capture, sidecar *pcapio.Input, stored *fingerprint) error {
	stale := &StaleError{Sidecar: sidecar.Name(), Capture: capture.Name()}
	now, err := stampOf(capture)
	if err != nil {
		return err
	}
	if now != stored.stamp {
		return stale
	}
	untouched := stored.isUntouched(capture.File(), sidecar.File())
	if untouched && capture.Size() > alwaysHashed {
		return nil
	}
	content, err := hashContent(ctx, capture)
	if err != nil {
		return err
	}
	if content != stored.content {
		return stale
	}
	if !untouched {
		notice.Note(ctx, fmt.Sprintf("%s was moved, copied or given other permissions after it was indexed, "+
			"so each query hashes all of it to check the index; run capsplit index again", capture.Name()))
	}
	return nil
}

func (f *fingerprint) isUntouched(capture, sidecar *os.File) bool {
	if f.status != nil {
		return ChangeTime(capture) == f.status.changed
	}
	written, err := sidecar.Stat()
	return err == nil && ChangeTime(capture) <= written.ModTime().UnixNano()
}
