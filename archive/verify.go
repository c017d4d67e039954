package archive

import (
	"cmp"
	"context"
	"errors"
	"io"
	"os"

	"github.com/capsplit/capsplit/index"
	"github.com/capsplit/capsplit/pcapio"
)

// A Report tells what Verify found intact.
type Report struct {
	Segments, Packets uint64
	Origin            Origin
	// Sidecar is set if that was checked in place of an archive. Capture is the
	// file that it matches, or empty if none was found.
	Sidecar, Capture string
}

// Verify checks every byte of an archive, and decompresses every packet. Given
// a sidecar or a capture that has one, it checks every byte of both. It stops
// with a *pcapio.DamageError at the first fault. It closes the input.
func Verify(ctx context.Context, in *pcapio.Input, indexDir string) (Report, error) {
	defer in.Close()
	if start, _ := in.Peek(ctx, bodyAt); len(start) == bodyAt && tag(start[tagAt:]) == sidecarTag {
		return verifySidecar(ctx, in, nil)
	}
	archive, err := Is(ctx, in)
	if err != nil {
		return Report{}, err
	}
	if !archive {
		return verifyCapture(ctx, in, indexDir)
	}
	return VerifyArchive(ctx, in)
}

// VerifyArchive is Verify for an input that must be an archive.
func VerifyArchive(ctx context.Context, in *pcapio.Input) (Report, error) {
	defer in.Close()
	if archive, err := Is(ctx, in); err != nil || !archive {
		return Report{}, cmp.Or(err, notArchive(in))
	}
	s, h, err := openHeader(ctx, in)
	if err != nil {
		return Report{}, err
	}
	return verifySegments(ctx, s, h, newLiveEnd(ctx, in))
}

// readBack verifies what a writer has written, and the root of its index.
func readBack(ctx context.Context, s *randomReader) (report Report, err error) {
	h, err := readHeader(s, archiveTag)
	if err == nil {
		report, err = verifySegments(ctx, s, h, nil)
	}
	if err == nil {
		_, err = archiveIndex(ctx, s)
		if errors.Is(err, index.ErrUnreliable) {
			err = nil // the writer marked it so
		}
	}
	return report, err
}

func verifySegments(ctx context.Context, s *randomReader, h header, live *liveEnd) (report Report, err error) {
	var origin originSeen
	segments := newSource(pcapio.NewInput(s.name, nil), &scanner{unpacker: newUnpacker(s, 0), offset: h.size, origin: &origin, live: live}, Query{})
	defer segments.Close()
	for {
		buf, err := segments.await(ctx)
		report.Origin = origin.get()
		if errors.Is(err, io.EOF) {
			return report, nil
		}
		if err != nil {
			return report, err
		}
		report.Segments++
		report.Packets += uint64(len(buf.slots))
		buf.release()
	}
}

func verifyCapture(ctx context.Context, capture *pcapio.Input, indexDir string) (Report, error) {
	path := findSidecar(capture, indexDir)
	if path == "" {
		return Report{}, notArchive(capture)
	}
	sidecar, err := pcapio.OpenInput(path)
	if err != nil {
		return Report{}, err
	}
	defer sidecar.Close()
	return verifySidecar(ctx, sidecar, capture)
}

// verifySidecar looks for the capture if it is nil.
func verifySidecar(ctx context.Context, sidecar, capture *pcapio.Input) (Report, error) {
	report := Report{Sidecar: sidecar.Name()}
	if sidecar.File() == nil {
		return report, &pcapio.NotCaptureError{Name: sidecar.Name(), What: "the index of a capture", Remedy: "name its file to check it"}
	}
	s := newRandomReader(sidecar)
	ix, stored, err := readSidecar(s)
	for offset := int64(0); err == nil && offset < s.size; {
		var e envelope
		e, err = s.envelope(offset)
		if err == nil {
			offset += e.size()
			err = ctx.Err()
		}
	}
	if err != nil {
		return report, err
	}
	report.Packets = ix.Packets()
	if capture == nil {
		path := captureOf(sidecar.Name(), stored.status)
		if path == "" {
			return report, nil
		}
		if capture, err = pcapio.OpenInput(path); err != nil {
			return report, err
		}
		defer capture.Close()
	}
	report.Capture = capture.Name()
	content, err := hashContent(ctx, capture)
	if err == nil && (content != stored.content || uint64(capture.Size()) != stored.stamp.size) {
		err = &StaleError{Sidecar: sidecar.Name(), Capture: capture.Name()}
	}
	return report, err
}

func isRegular(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.Mode().IsRegular()
}

func notArchive(in *pcapio.Input) error {
	return &pcapio.NotCaptureError{Name: in.Name(), What: "not a capsplit archive", Remedy: "name a file that --archive made"}
}
