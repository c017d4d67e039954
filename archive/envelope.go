package archive

import (
	"encoding/binary"
	"fmt"

	"github.com/cespare/xxhash/v2"

	"github.com/capsplit/capsplit/index"
	"github.com/capsplit/capsplit/index/column"
)

// An envelope is a zstd skippable frame with a tag and a checksum. Its layout is the
// same in all versions of the format:
//
//	magic (4) │ length of the rest (4) │ tag (4) │ body │ XXH64 of all before (8)
const (
	magic         = "\x5c\x2a\x4d\x18"
	lengthAt      = 4
	tagAt         = 8
	bodyAt        = 12
	checksumBytes = 8
	envelopeBytes = bodyAt + checksumBytes
	// maxBodyBytes limits what a damaged length can make a reader allocate.
	maxBodyBytes = 8 << 20
)

// A tag says what an envelope holds. Readers skip those that they do not know.
type tag string

// These tags are part of the format.
const (
	archiveTag     tag = "capz"
	segmentTag     tag = "segm"
	placesTag      tag = "ordr"
	pageTag        tag = "page"
	originTag      tag = "orig"
	statusTag      tag = "stat"
	tailTag        tag = "tail"
	sidecarTag     tag = "cidx"
	fingerprintTag tag = "capt"
)

// version is the newest version of the format, which is the one written.
const version = 1

func appendEnvelope(dst []byte, t tag, body []byte) []byte {
	start := len(dst)
	dst = binary.LittleEndian.AppendUint32(append(dst, magic...), uint32(len(t)+len(body)+checksumBytes))
	dst = append(append(dst, t...), body...)
	return column.AppendWords(dst, xxhash.Sum64(dst[start:]))
}

// envelopeSize returns the whole size of the envelope that data begins with, or
// 0 if it does not begin like one.
func envelopeSize(data []byte) int {
	if len(data) < tagAt || string(data[:lengthAt]) != magic {
		return 0
	}
	size := uint64(binary.LittleEndian.Uint32(data[lengthAt:])) + tagAt
	if size < envelopeBytes || size > envelopeBytes+maxBodyBytes {
		return 0
	}
	return int(size)
}

// An envelope is one that has been read. Its body points into the reader's buffer.
type envelope struct {
	tag  tag
	body []byte
}

func (e envelope) size() int64 { return int64(len(e.body)) + envelopeBytes }

// parseEnvelope returns the envelope at the start of data, if it is intact.
func parseEnvelope(data []byte) (e envelope, intact bool) {
	size := envelopeSize(data)
	if size == 0 || size > len(data) {
		return envelope{}, false
	}
	end := size - checksumBytes
	if xxhash.Sum64(data[:end]) != binary.LittleEndian.Uint64(data[end:]) {
		return envelope{}, false
	}
	return envelope{tag(data[tagAt:bodyAt]), data[bodyAt:end]}, true
}

// A versionError says that a file needs a newer capsplit.
type versionError struct {
	name    string
	version uint64
	// features has a bit for each thing that a reader must understand.
	features uint64
}

func (e *versionError) Error() string {
	if e.version == version {
		return fmt.Sprintf("%s uses features (%#x) that this capsplit does not know; upgrade capsplit", e.name, e.features)
	}
	return fmt.Sprintf("%s has format version %d, and this capsplit reads version %d; upgrade capsplit", e.name, e.version, version)
}

// header is the first envelope of an archive or a sidecar.
type header struct {
	group string
	size  int64
}

func appendHeader(dst []byte, t tag, group string) []byte {
	const noFeatures = 0
	return appendEnvelope(dst, t, column.AppendBytes(column.AppendNumbers(nil, version, noFeatures), []byte(group)))
}

func readHeader(src *randomReader, want tag) (header, error) {
	e, err := src.envelope(0)
	if err != nil {
		return header{}, err
	}
	in := column.NewFieldReader(e.body)
	stored := in.Number()
	features := in.Number()
	if e.tag == want && (stored > version || features != 0) {
		return header{}, &versionError{src.name, stored, features}
	}
	group := in.Bytes()
	if e.tag != want || stored != version || in.Failed() {
		return header{}, src.damage(0, "its header is malformed")
	}
	return header{string(group), e.size()}, nil
}

// tail is the last envelope of an archive.
type tail struct {
	identity, offset  uint64
	segments, packets uint64
	root              index.Root
}

const tailBytes = envelopeBytes + 7*8

func (t *tail) encode() []byte {
	return column.AppendWords(nil, t.identity, t.offset, t.segments, t.packets, t.root.Offset, t.root.Length, t.root.Checksum)
}

func decodeTail(e envelope) (t tail, ok bool) {
	in := column.NewFieldReader(e.body)
	t = tail{identity: in.Word(), offset: in.Word(), segments: in.Word(), packets: in.Word(), root: readRoot(in)}
	return t, e.tag == tailTag && e.size() == tailBytes
}

func readRoot(in *column.FieldReader) index.Root {
	return index.Root{Offset: in.Word(), Length: in.Word(), Checksum: in.Word()}
}
