package match

import (
	"bytes"
	"encoding/binary"
	"io"
	"slices"

	"github.com/capsplit/capsplit/internal/fsys"
)

// A heldBody is the part of a compressed body that has come so far.
type heldBody struct {
	// recent is in memory. What came before it is in the store's file.
	recent []byte
	// filed is where the header of the latest piece in the file ends, or 0.
	filed int64
	size  int64
}

// A bodyStore holds compressed bodies until they end, since no library can suspend inflating
// in little memory. What exceeds its budget goes to a temporary file, so the budget changes no result.
//
// Each piece in the file follows a header, which links it to the body's piece before:
//
//	end of the previous header | size | bytes
type bodyStore struct {
	file         *fsys.Spool
	used, budget int
}

const pieceHeaderBytes = 16

func newBodyStore(budget int) *bodyStore {
	const blockBytes = 256 << 10
	return &bodyStore{file: fsys.NewSpool("searching so many HTTP bodies at once", blockBytes), budget: budget}
}

// add appends to a body, and reports whether the bodies must now be moved to the file.
func (s *bodyStore) add(body *heldBody, data []byte) (isFull bool) {
	s.used -= cap(body.recent)
	body.recent = append(body.recent, data...)
	body.size += int64(len(data))
	s.used += cap(body.recent)
	return s.used > s.budget
}

// moveToFile frees a body's memory.
func (s *bodyStore) moveToFile(body *heldBody) error {
	if body.recent == nil {
		return nil
	}
	header := binary.LittleEndian.AppendUint64(make([]byte, 0, pieceHeaderBytes), uint64(body.filed))
	header = binary.LittleEndian.AppendUint64(header, uint64(len(body.recent)))
	if _, err := s.file.Write(header); err != nil {
		return err
	}
	body.filed = s.file.Size()
	_, err := s.file.Write(body.recent)
	s.free(body)
	return err
}

func (s *bodyStore) free(body *heldBody) {
	s.used -= cap(body.recent)
	body.recent = nil
}

// open returns a reader of all of a body. Its err tells a fault of the file from one of the body.
func (s *bodyStore) open(body *heldBody) (*bodyReader, error) {
	pieces := []io.Reader{bytes.NewReader(body.recent)}
	for at := body.filed; at != 0; {
		var header [pieceHeaderBytes]byte
		if _, err := s.file.ReadAt(header[:], at-pieceHeaderBytes); err != nil {
			return nil, err
		}
		pieces = append(pieces, io.NewSectionReader(s.file, at, int64(binary.LittleEndian.Uint64(header[8:]))))
		at = int64(binary.LittleEndian.Uint64(header[:8]))
	}
	slices.Reverse(pieces)
	return &bodyReader{pieces: io.MultiReader(pieces...)}, nil
}

type bodyReader struct {
	pieces io.Reader
	err    error
}

func (r *bodyReader) Read(p []byte) (int, error) {
	n, err := r.pieces.Read(p)
	if err != nil && err != io.EOF {
		r.err = err
	}
	return n, err
}
