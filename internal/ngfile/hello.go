package ngfile

import (
	"bytes"
	"encoding/binary"

	"github.com/capsplit/capsplit/internal/bucket"
	"github.com/capsplit/capsplit/internal/dissect"
)

// The start of a client hello. Frozen: it is TLS's and DTLS's.
//
//	TLS   22 | 3, minor | length (2) | 1 | length (3) | 3, minor | random
//	DTLS  22 | 254, minor | epoch (2) | sequence (6) | length (2) |
//	      1 | length (3) | sequence (2) | offset (3) | length (3) | 254, minor | random
const (
	handshakeRecord = 22
	clientHello     = 1
	tlsMajor        = 3
	dtlsMajor       = 254

	tlsRecordHeader = 5
	helloRandom     = 6 // from the start of the message
	tlsRandom       = tlsRecordHeader + helloRandom
	tlsRandomEnd    = tlsRandom + len(random{})

	dtlsRecordHeader = 13
	dtlsRandom       = 27
)

type fileFlow struct {
	file bucket.Key
	flow dissect.Flow
}

// An unfinishedHello is the end of a TCP segment, which stops short of the end
// of a random.
type unfinishedHello struct {
	bytes [tlsRandomEnd]byte
	size  int
	next  uint32 // the sequence number that follows
}

// hellos finds the randoms of TLS and DTLS. It looks for their hellos anywhere
// in a frame, so that no tunnel or preamble hides them.
type hellos struct {
	unfinished recent[fileFlow, unfinishedHello]
}

func (h *hellos) appendClues(clues []clue, seen *sighting) []clue {
	if !h.unfinished.isEmpty() {
		clues = h.resume(clues, seen)
	}
	for at := int(seen.layers.Payload); ; at++ {
		skip := bytes.IndexByte(seen.frame[at:], handshakeRecord)
		if skip < 0 {
			return clues
		}
		at += skip
		if c, found := dtlsClue(seen.frame[at:]); found {
			clues = append(clues, c)
		} else {
			clues = h.examine(clues, seen, at)
		}
	}
}

// examine looks at a place in the frame where a TLS record might begin.
func (h *hellos) examine(clues []clue, seen *sighting, at int) []clue {
	layers, data := seen.layers, seen.frame[at:]
	if layers.Flow.Version != 0 { // the link's padding is no part of a hello
		data = data[:max(0, int(layers.End)-at)]
	}
	// A few bytes could be anything, unless they begin a payload.
	if !mayBeHello(data) || len(data) < tlsRecordHeader && at != int(layers.Payload) {
		return clues
	}
	snapped := seen.packet.WireLength() > uint32(len(seen.frame))
	if seq, _, isTCP := layers.TCPSequence(seen.frame); isTCP && len(data) < tlsRandomEnd && !snapped {
		hello := unfinishedHello{size: len(data), next: seq + layers.End - layers.Payload}
		copy(hello.bytes[:], data)
		h.unfinished.set(fileFlow{*seen.file, layers.Flow}, hello)
		return clues
	}
	// No secret can decrypt what was snapped so short.
	if c := tlsClue(data); len(data) >= tlsRecordHeader && (c.known != 0 || !snapped) {
		clues = append(clues, c)
	}
	return clues
}

// resume continues an unfinished hello with the flow's next segment.
func (h *hellos) resume(clues []clue, seen *sighting) []clue {
	key, payload := fileFlow{*seen.file, seen.layers.Flow}, seen.payload()
	hello, found := h.unfinished.get(key)
	seq, _, isTCP := seen.layers.TCPSequence(seen.frame)
	repeated := int(int32(hello.next - seq))
	if !found || !isTCP || repeated >= len(payload) && repeated >= 0 {
		return clues
	}
	h.unfinished.remove(key)
	if repeated >= 0 {
		hello.size += copy(hello.bytes[hello.size:], payload[repeated:])
		hello.next = seq + uint32(len(payload))
	}
	switch data := hello.bytes[:hello.size]; {
	case !mayBeHello(data), repeated < 0 && len(data) < 2:
	case repeated < 0, len(data) == tlsRandomEnd: // after a gap, what is known must do
		clues = append(clues, tlsClue(data))
	default:
		h.unfinished.set(key, hello)
	}
	return clues
}

// mayBeHello reports whether data, as far as it goes, is a TLS record that
// begins a client hello.
func mayBeHello(data []byte) bool {
	const maxMinor, maxLength = 4, 1 << 14
	switch {
	case len(data) > 1 && data[1] != tlsMajor, len(data) > 2 && data[2] > maxMinor:
		return false
	case len(data) <= tlsRecordHeader:
		return len(data) > 0
	}
	message := tlsMessage(data)
	return binary.BigEndian.Uint16(data[3:]) <= maxLength && len(message) > 0 && message[0] == clientHello &&
		(len(message) < 2 || message[1] == 0) && (len(message) < 5 || message[4] == tlsMajor)
}

// tlsMessage returns as much of a record's content as data has.
func tlsMessage(data []byte) []byte {
	if len(data) < tlsRecordHeader {
		return nil
	}
	return data[tlsRecordHeader:min(len(data), tlsRecordHeader+int(binary.BigEndian.Uint16(data[3:])))]
}

func tlsClue(data []byte) (c clue) {
	c.learn(-helloRandom, tlsMessage(data))
	return c
}

// dtlsClue reads the first fragment of a client hello in epoch 0.
func dtlsClue(data []byte) (c clue, found bool) {
	if len(data) < dtlsRandom || data[1] != dtlsMajor || data[3]|data[4] != 0 {
		return c, false
	}
	message := data[dtlsRecordHeader:]
	if message[0] != clientHello || message[6]|message[7]|message[8] != 0 || message[12] != dtlsMajor {
		return c, false
	}
	c.learn(-dtlsRandom, data[:min(len(data), dtlsRecordHeader+int(binary.BigEndian.Uint16(data[dtlsRecordHeader-2:])))])
	return c, true
}
