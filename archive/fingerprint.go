package archive

import (
	"context"
	"os"

	"github.com/cespare/xxhash/v2"

	"github.com/capsplit/capsplit/index"
	"github.com/capsplit/capsplit/index/column"
	"github.com/capsplit/capsplit/pcapio"
)

// A fingerprint is the last envelope of a sidecar. It ties it to one capture.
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
	// changed is its changeTime.
	changed int64
	// path is absolute. It is kept only in a sidecar that is not beside its capture.
	path string
	// warnings are those that reading the capture gave, with nameMark for its name.
	warnings []string
}

const nameMark = "\x00"

// encode ends with the envelope's size, by which a reader finds its start.
func (s *status) encode() []byte {
	body := column.AppendBytes(column.AppendWords(nil, uint64(s.changed)), []byte(s.path))
	body = column.AppendNumbers(body, uint64(len(s.warnings)))
	for _, warning := range s.warnings {
		body = column.AppendBytes(body, []byte(warning))
	}
	return column.AppendWords(body, uint64(len(body))+8+envelopeBytes)
}

// readStatus returns nil if no status ends at this offset.
func readStatus(s *storage, end int64) *status {
	word, _ := s.peek(max(end-checksumBytes-8, 0), 8)
	size := column.NewFieldReader(word).Word()
	if size > uint64(end) {
		return nil
	}
	e, _ := s.envelope(end - int64(size))
	in := column.NewFieldReader(e.body)
	stored := &status{changed: int64(in.Word()), path: string(in.Bytes())}
	for range in.Count() {
		stored.warnings = append(stored.warnings, string(in.Bytes()))
	}
	if e.tag != statusTag || in.Failed() {
		return nil
	}
	return stored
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
	return column.AppendWords(nil, f.root.Offset, f.root.Length, f.root.Checksum, f.indexed,
		f.stamp.size, f.stamp.modifiedSeconds, f.stamp.modifiedNanos, f.stamp.edges, f.content)
}

func readFingerprint(m *storage) (fingerprint, error) {
	at := max(m.size-fingerprintBytes, 0)
	e, err := m.envelope(at)
	if isDamage(err) || err == nil && (e.tag != fingerprintTag || e.size() != fingerprintBytes) {
		return fingerprint{}, m.damage(at, "its end is missing or altered")
	}
	in := column.NewFieldReader(e.body)
	f := fingerprint{root: readRoot(in), indexed: in.Word(), stamp: stamp{in.Word(), in.Word(), in.Word(), in.Word()}, content: in.Word()}
	f.status = readStatus(m, at)
	return f, err
}

func stampOf(in *pcapio.Input) (stamp, error) {
	info, err := in.File().Stat()
	if err != nil {
		return stamp{}, err
	}
	m, edges := newStorage(in), xxhash.New()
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
	m, content := newStorage(in), xxhash.New()
	for offset := int64(0); offset < m.size && ctx.Err() == nil; offset += step {
		data, err := m.peek(offset, step)
		if err != nil {
			return 0, err
		}
		_, _ = content.Write(data)
	}
	return content.Sum64(), ctx.Err()
}

// ChangeTime returns when a file's content or status last changed, in nanoseconds
// since 1970, or 0 if that is unknown.
func ChangeTime(file *os.File) int64 { return changeTime(file) }
