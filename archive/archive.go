// Package archive stores a capture in one indexed .capz file, and reads it back.
// It is a thin layer over an internal package, and gains no new names.
//
// Deprecated: use package github.com/capsplit/capsplit. Programs that use this one keep working.
package archive

import (
	"context"
	"io"

	"github.com/capsplit/capsplit/internal/archive"
	"github.com/capsplit/capsplit/internal/pcapio"
	"github.com/capsplit/capsplit/internal/pipeline"
)

// An Index is that of an archive, or the sidecar of a capture.
type Index = archive.Index

// A Query says what a split will ask of an input.
type Query = archive.Query

// A Capture is an opened input. With an index it yields only some of the
// packets, among them all that the query selects, in their original order and
// with their original numbers.
type Capture = archive.Capture

// A Loss is a stretch of a damaged archive that gave nothing. Other blocks than
// packets, such as secrets, are lost with it too.
type Loss = archive.Loss

// A Salvager is a pcapio.Source of all intact segments of an archive, wherever
// the damage is. Its packets are numbered without gaps.
type Salvager = archive.Salvager

// SidecarOptions describe the making of a sidecar. The zero value is the default.
type SidecarOptions = archive.SidecarOptions

// A Report counts what Verify found intact.
type Report = archive.Report

// Options describe an archive to be written. The zero Options are the defaults.
type Options = archive.Options

// ExistsError says that Create found a file which only Options.Replace removes.
type ExistsError = archive.ExistsError

// A Writer is a split.Sink that stores a capture. The split must have
// group.Sessions, the default tunnel depth, and no selection or steps.
type Writer = archive.Writer

// SidecarSuffix is added to a capture's name to make that of its index.
const SidecarSuffix = archive.SidecarSuffix

// PartSuffix is added to an archive's name until it is whole.
const PartSuffix = archive.PartSuffix

// OpenIndex returns an input's index, or nil if it has none, as a stream or an
// unfinished archive has not. An error says why an index cannot be used; the
// input may still be scanned. The input stays open and unread, and must outlive
// the index.
func OpenIndex(ctx context.Context, in *pcapio.Input) (*Index, error) {
	return archive.OpenIndex(ctx, in)
}

// Open opens an archive, a capture with a sidecar, or any other capture. It owns
// the input, and closes it on failure too.
func Open(ctx context.Context, in *pcapio.Input, q Query) (*Capture, error) {
	return archive.Open(ctx, in, q)
}

// Salvage opens an archive that may be damaged or unfinished. It owns the
// input, and closes it on failure too. If no segment is intact, the source ends
// with an error.
func Salvage(ctx context.Context, in *pcapio.Input) (*Salvager, error) {
	return archive.Salvage(ctx, in)
}

// WriteSidecar indexes an uncompressed capture, which it only reads, and closes
// the input. It replaces an earlier sidecar, but no other file. If the capture
// is cut off in its last record, the sidecar is written and the error is a
// *pcapio.CutError. After any other error there is no new sidecar.
func WriteSidecar(ctx context.Context, in *pcapio.Input, o SidecarOptions) (pipeline.Account, error) {
	return archive.WriteSidecar(ctx, in, o)
}

// Verify checks every byte of an archive, and decompresses every packet. It
// stops with a *pcapio.DamageError at the first fault. It closes the input.
func Verify(ctx context.Context, in *pcapio.Input) (Report, error) {
	return archive.Verify(ctx, in)
}

// Create starts an archive under its name with PartSuffix. A path that is a
// device or a named pipe is written as it is. Close must be called.
func Create(path string, o Options) (*Writer, error) {
	return archive.Create(path, o)
}

// NewWriter starts an archive on any stream. Close must be called.
func NewWriter(to io.Writer, o Options) *Writer {
	return archive.NewWriter(to, o)
}
