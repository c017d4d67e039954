// Package tlswire frames the records and handshake messages of TLS and DTLS. It
// is the only code that knows their headers, and serves finding names, masking
// names, and matching keys to sessions.
//
//	TLS record     type | 3, minor | length (2) | content
//	DTLS record    type | 254, minor | epoch (2) | sequence (6) | length (2) | content
//	TLS message    type | length (3) | body
//	DTLS fragment  type | length (3) | message number (2) | offset (3) | fragment length (3) | part of the body
//
// Every function accepts any bytes, including a payload that was cut short. Results
// point into the input, and nothing is allocated.
package tlswire

import (
	"bytes"
	"iter"
)

// The types of record.
const (
	ChangeCipherSpec = 20
	Handshake        = 22
	ApplicationData  = 23
)

// The first byte of a version number.
const (
	Major     = 3
	DTLSMajor = 254
)

// The sizes of record headers.
const (
	RecordHeader     = 5
	DTLSRecordHeader = 13
)

const (
	maxMinor   = 4
	maxContent = 1<<14 + 2048
)

// A Record is as much of a TLS or DTLS record as was captured.
type Record struct {
	Type byte
	// Epoch is 0 in TLS, and in DTLS until encryption begins.
	Epoch uint16
	// Size is what the header states. Content may be shorter.
	Size    int
	Content []byte
}

// IsWhole reports whether all of the record's content is present.
func (r *Record) IsWhole() bool { return len(r.Content) == r.Size }

// MayBeRecord reports whether data, as far as it goes, is a TLS record.
func MayBeRecord(data []byte) bool {
	switch {
	case len(data) == 0 || !isRecordType(data[0]):
		return false
	case len(data) > 1 && data[1] != Major, len(data) > 2 && data[2] > maxMinor:
		return false
	}
	return len(data) < RecordHeader || 0 < be16(data[3:]) && be16(data[3:]) <= maxContent
}

// IsRecord reports whether data begins with the whole header of a TLS record.
func IsRecord(data []byte) bool { return len(data) >= RecordHeader && MayBeRecord(data) }

// CutRecord returns the TLS record that begins data, and the bytes after it.
func CutRecord(data []byte) (record Record, rest []byte, ok bool) {
	if !IsRecord(data) {
		return Record{}, data, false
	}
	record = Record{Type: data[0], Size: be16(data[3:])}
	record.Content, rest = cut(data[RecordHeader:], record.Size)
	return record, rest, true
}

// IsDTLSRecord reports whether data begins with the whole header of a DTLS record.
func IsDTLSRecord(data []byte) bool {
	const dtls10, dtls12, preRFC = 0xfeff, 0xfefd, 0x0100
	if len(data) < DTLSRecordHeader || !isRecordType(data[0]) {
		return false
	}
	version := be16(data[1:])
	isKnownVersion := version == dtls10 || version == dtls12 || version == preRFC && data[0] == Handshake
	return isKnownVersion && data[3] == 0 && be16(data[DTLSRecordHeader-2:]) <= maxContent
}

// CutDTLSRecord returns the DTLS record that begins data, and the bytes after it.
func CutDTLSRecord(data []byte) (record Record, rest []byte, ok bool) {
	if !IsDTLSRecord(data) {
		return Record{}, data, false
	}
	record = Record{Type: data[0], Epoch: uint16(be16(data[3:])), Size: be16(data[DTLSRecordHeader-2:])}
	record.Content, rest = cut(data[DTLSRecordHeader:], record.Size)
	return record, rest, true
}

// HandshakeStarts yields data from each place within limit bytes that has the type
// of a handshake record. The caller decides whether a record begins there.
func HandshakeStarts(data []byte, limit int) iter.Seq[[]byte] {
	return func(yield func([]byte) bool) {
		end := min(len(data), limit)
		for at := 0; ; at++ {
			skip := bytes.IndexByte(data[at:end], Handshake)
			at += skip
			if skip < 0 || !yield(data[at:]) {
				return
			}
		}
	}
}

func isRecordType(b byte) bool { return ChangeCipherSpec <= b && b <= ApplicationData }

// cut divides data after size bytes, or at its end if it has fewer.
func cut(data []byte, size int) (head, rest []byte) {
	size = min(size, len(data))
	return data[:size], data[size:]
}

func be16(b []byte) int { return int(b[0])<<8 | int(b[1]) }
func be24(b []byte) int { return int(b[0])<<16 | be16(b[1:]) }
