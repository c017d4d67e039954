package archive

import (
	"context"
	"errors"
	"io"

	"github.com/capsplit/capsplit/internal/pcapio"
)

// A Report counts what Verify found intact.
type Report struct {
	Segments, Packets uint64
}

// Verify checks every byte of an archive, and decompresses every packet. It
// stops with a *pcapio.DamageError at the first fault. It closes the input.
func Verify(ctx context.Context, in *pcapio.Input) (Report, error) {
	if err := expectArchive(ctx, in); err != nil {
		in.Close()
		return Report{}, err
	}
	m, h, err := openHeader(ctx, in)
	if err != nil {
		in.Close()
		return Report{}, err
	}
	s := newSource(in, &scanner{unpacker: newUnpacker(m, 0), offset: h.size}, pcapio.ReadOptions{})
	defer s.Close()
	var report Report
	for {
		l, err := s.await(ctx)
		if errors.Is(err, io.EOF) {
			return report, nil
		}
		if err != nil {
			return report, err
		}
		report = Report{report.Segments + 1, report.Packets + uint64(len(l.slots))}
		l.release()
	}
}

func expectArchive(ctx context.Context, in *pcapio.Input) error {
	archive, err := isArchive(ctx, in)
	if err == nil && !archive {
		return notArchive(in)
	}
	return err
}

func notArchive(in *pcapio.Input) error {
	return &pcapio.NotCaptureError{Name: in.Name(), What: "not a capsplit archive", Remedy: "name a file that --archive made"}
}
