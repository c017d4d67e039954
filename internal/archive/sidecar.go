package archive

import (
	"context"
	"os"

	"github.com/cespare/xxhash/v2"

	"github.com/capsplit/capsplit/internal/fields"
	"github.com/capsplit/capsplit/internal/index"
	"github.com/capsplit/capsplit/internal/pcapio"
)

// SidecarSuffix is added to a capture's name to make that of its index.
const SidecarSuffix = ".capidx"

// A fingerprint is the last envelope of a sidecar. It ties it to one capture.
type fingerprint struct {
	root index.Root
	// indexed is less than the size if the capture's last record is cut off.
	indexed uint64
	stamp   stamp
	// content is the hash of the whole capture.
	content uint64
}

// A stamp is what can be learnt of a capture at once.
type stamp struct {
	size, modifiedSeconds, modifiedNanos uint64
	// edges is the hash of the first and the last edgeBytes.
	edges uint64
}

const (
	fingerprintBytes = envelopeBytes + 9*8
	edgeBytes        = 4 << 10
)

func (f *fingerprint) encode() []byte {
	return fields.AppendWords(nil, f.root.Offset, f.root.Length, f.root.Checksum, f.indexed,
		f.stamp.size, f.stamp.modifiedSeconds, f.stamp.modifiedNanos, f.stamp.edges, f.content)
}

func readFingerprint(m *medium) (fingerprint, error) {
	at := max(m.size-fingerprintBytes, 0)
	e, err := m.envelope(at)
	if isDamage(err) || err == nil && (e.tag != fingerprintTag || e.size() != fingerprintBytes) {
		return fingerprint{}, m.damage(at, "its end is missing or altered")
	}
	in := fields.NewReader(e.body)
	return fingerprint{readRoot(in), in.Word(), stamp{in.Word(), in.Word(), in.Word(), in.Word()}, in.Word()}, err
}

func stampOf(in *pcapio.Input) (stamp, error) {
	info, err := in.File().Stat()
	if err != nil {
		return stamp{}, err
	}
	m, edges := newMedium(in), xxhash.New()
	for _, offset := range []int64{0, max(m.size-edgeBytes, 0)} {
		data, err := m.peek(offset, edgeBytes)
		if err != nil {
			return stamp{}, err
		}
		_, _ = edges.Write(data)
	}
	modified := info.ModTime()
	return stamp{uint64(m.size), uint64(modified.Unix()), uint64(modified.Nanosecond()), edges.Sum64()}, nil
}

func hashContent(ctx context.Context, in *pcapio.Input) (uint64, error) {
	const step = 256 << 10
	m, content := newMedium(in), xxhash.New()
	for offset := int64(0); offset < m.size && ctx.Err() == nil; offset += step {
		data, err := m.peek(offset, step)
		if err != nil {
			return 0, err
		}
		_, _ = content.Write(data)
	}
	return content.Sum64(), ctx.Err()
}

// sidecarIndex returns nil and no error if the input has no sidecar.
func sidecarIndex(ctx context.Context, in *pcapio.Input) (*Index, error) {
	if !isNamedFile(in) {
		return nil, nil
	}
	path := in.Name() + SidecarSuffix
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() {
		return nil, nil
	}
	sidecar, err := pcapio.OpenInput(path)
	if err != nil {
		return nil, unusable(err)
	}
	ix, err := readSidecar(ctx, in, sidecar)
	if err != nil {
		sidecar.Close()
		return nil, unusable(err)
	}
	return ix, nil
}

// isNamedFile is false for standard input, even when that is a regular file.
func isNamedFile(in *pcapio.Input) bool { return in.File() != nil && in.File() != os.Stdin }

func readSidecar(ctx context.Context, in, sidecar *pcapio.Input) (*Index, error) {
	m := newMedium(sidecar)
	if _, err := readHeader(m, sidecarTag); err != nil {
		return nil, err
	}
	stored, err := readFingerprint(m)
	if err != nil {
		return nil, err
	}
	now, err := stampOf(in)
	fresh := now == stored.stamp
	// Whoever edits a file can set its time back, but not that of its last change.
	if fresh && changedSince(in.File(), sidecar.File()) {
		var content uint64
		content, err = hashContent(ctx, in)
		fresh = content == stored.content
	}
	if err != nil {
		return nil, err
	}
	if !fresh {
		return nil, stale(in.Name())
	}
	ix, err := index.Open(m.name, m.file, m.size, stored.root)
	if err != nil {
		return nil, err
	}
	return &Index{Index: ix, sidecar: sidecar, indexed: int64(min(stored.indexed, now.size))}, nil
}
