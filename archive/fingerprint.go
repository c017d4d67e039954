package archive

import (
	"context"

	"github.com/cespare/xxhash/v2"

	"github.com/capsplit/capsplit/index"
	"github.com/capsplit/capsplit/index/column"
	"github.com/capsplit/capsplit/pcapio"
)

// A fingerprint is the last envelope of a sidecar. It identifies the indexed capture.
type fingerprint struct {
	root index.Root
	// indexed is less than the size if the capture's last record is cut off.
	indexed uint64
	stamp   stamp
	// content is the hash of the whole capture.
	content uint64
	// status is in an envelope of its own, and is nil in a sidecar of the first release.
	status *status
}

// A status is what the file system said of a capture when it was indexed.
type status struct {
	// changed is its ChangeTime.
	changed int64
	// path is absolute. It is kept only in a sidecar that is not beside its capture.
	path string
	// hasWarnings says that the release which made the sidecar stored warnings of
	// damage in the capture. Such a sidecar is not used.
	hasWarnings bool
}

// encode ends the body with the envelope's size, by which a reader finds its start.
func (s *status) encode() []byte {
	const noWarnings = 0
	body := column.AppendWords(nil, uint64(s.changed))
	body = column.AppendBytes(body, []byte(s.path))
	body = column.AppendNumbers(body, noWarnings)
	return column.AppendWords(body, uint64(len(body))+8+envelopeBytes)
}

// readStatus returns the status envelope that ends at an offset, or nil if there is none.
func readStatus(s *randomReader, end int64) *status {
	word, _ := s.peek(max(end-checksumBytes-8, 0), 8)
	size := column.NewFieldReader(word).Word()
	if size > uint64(end) {
		return nil
	}
	e, _ := s.envelope(end - int64(size))
	in := column.NewFieldReader(e.body)
	stored := &status{changed: int64(in.Word()), path: string(in.Bytes())}
	for range in.Count() {
		in.Bytes()
		stored.hasWarnings = true
	}
	if e.tag != statusTag || in.Failed() {
		return nil
	}
	return stored
}

// A stamp is the part of a fingerprint that can be checked without reading the whole capture.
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
	return column.AppendWords(nil, f.root.Offset, f.root.Length, f.root.Checksum, f.indexed,
		f.stamp.size, f.stamp.modifiedSeconds, f.stamp.modifiedNanos, f.stamp.edges, f.content)
}

func readFingerprint(src *randomReader) (fingerprint, error) {
	at := max(src.size-fingerprintBytes, 0)
	e, err := src.envelope(at)
	if isDamage(err) || err == nil && (e.tag != fingerprintTag || e.size() != fingerprintBytes) {
		return fingerprint{}, src.damage(at, "its end is missing or altered")
	}
	in := column.NewFieldReader(e.body)
	f := fingerprint{root: readRoot(in), indexed: in.Word(), stamp: stamp{in.Word(), in.Word(), in.Word(), in.Word()}, content: in.Word()}
	f.status = readStatus(src, at)
	return f, err
}

func stampOf(in *pcapio.Input) (stamp, error) {
	info, err := in.File().Stat()
	if err != nil {
		return stamp{}, err
	}
	src := newRandomReader(in)
	edges := xxhash.New()
	for _, offset := range []int64{0, max(src.size-edgeBytes, 0)} {
		data, err := src.peek(offset, edgeBytes)
		if err != nil {
			return stamp{}, err
		}
		_, _ = edges.Write(data)
	}
	modified := info.ModTime()
	return stamp{uint64(src.size), uint64(modified.Unix()), uint64(modified.Nanosecond()), edges.Sum64()}, nil
}

func hashContent(ctx context.Context, in *pcapio.Input) (uint64, error) {
	const step = 256 << 10
	src := newRandomReader(in)
	content := xxhash.New()
	for offset := int64(0); offset < src.size && ctx.Err() == nil; offset += step {
		data, err := src.peek(offset, step)
		if err != nil {
			return 0, err
		}
		_, _ = content.Write(data)
	}
	return content.Sum64(), ctx.Err()
}
