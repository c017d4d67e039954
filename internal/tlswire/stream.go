package tlswire

// A RecordStream frames the TLS records of one TCP direction, however its bytes are
// divided. It keeps only a header. The zero value is at the start of a record.
type RecordStream struct {
	header [RecordHeader]byte
	// have counts the bytes of an unfinished header, and left those of the content that are to come.
	have uint8
	left uint16
}

// Next reads data up to the end of one record, and returns the part of it that is
// content. It reports false at bytes that are not a record. Of a header that spans
// segments it checks little, so that a mask errs on the side of reading on.
func (s *RecordStream) Next(data []byte) (content, rest []byte, ok bool) {
	if s.left == 0 {
		if !s.InHeader() && !MayBeRecord(data) {
			return nil, data, false
		}
		size := copy(s.header[s.have:], data)
		data = data[size:]
		s.have = (s.have + uint8(size)) % RecordHeader
		if s.InHeader() {
			return nil, nil, true
		}
		if s.header[1] != Major {
			return nil, data, false
		}
		s.left = uint16(be16(s.header[3:]))
	}
	content, rest = cut(data, int(s.left))
	s.left -= uint16(len(content))
	return content, rest, true
}

// Header returns as much of the present record's header as has been read.
func (s *RecordStream) Header() []byte {
	if s.InHeader() {
		return s.header[:s.have]
	}
	return s.header[:]
}

// Type returns the type of the record that Next has last read from.
func (s *RecordStream) Type() byte { return s.header[0] }

// InHeader reports whether the bytes have ended inside a header.
func (s *RecordStream) InHeader() bool { return s.have > 0 }

// A MessageStream frames the messages in the content of handshake records, however
// that is divided. It keeps only a header. The zero value is at the start of a message.
type MessageStream struct {
	header [MessageHeader]byte
	// have counts the bytes of an unfinished header, and left those of the body that are to come.
	have uint8
	left uint32
}

// Next reads content up to the end of one message, and returns the part of it
// that is body. It reports whether a header has just been completed.
func (s *MessageStream) Next(content []byte) (body, rest []byte, begins bool) {
	if s.left == 0 {
		size := copy(s.header[s.have:], content)
		content = content[size:]
		s.have += uint8(size)
		if s.have < MessageHeader {
			return nil, nil, false
		}
		s.have, s.left = 0, uint32(s.Size())
		begins = true
	}
	body, rest = cut(content, int(s.left))
	s.left -= uint32(len(body))
	return body, rest, begins
}

// Type returns the type of the message whose body Next is reading.
func (s *MessageStream) Type() byte { return s.header[0] }

// Size returns the stated size of the message whose body Next is reading.
func (s *MessageStream) Size() int { return be24(s.header[1:]) }
