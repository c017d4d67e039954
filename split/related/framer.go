package related

import (
	"bytes"
	"encoding/binary"
)

// Only so much is kept of a line or a message that is cut over segments.
const (
	maxLine    = 1024
	maxMessage = 4096
)

// A framer divides a stream into the lines or messages of its protocol.
type framer interface {
	read(p *packet, data []byte, afterGap bool)
	// isLost reports whether the stream is of no protocol after all, or cannot be divided any further.
	isLost(*streams) bool
}

// A lineFramer learns its protocol from the first line that has a keyword.
type lineFramer struct {
	reader lineReader
	// partial is the start of a line whose end is yet to come.
	partial []byte
}

func (f *lineFramer) read(p *packet, data []byte, afterGap bool) {
	if afterGap {
		f.partial = f.partial[:0]
	}
	for line := range bytes.Lines(data) {
		isWhole := line[len(line)-1] == '\n'
		if len(f.partial) > 0 || !isWhole {
			f.partial = append(f.partial, line[:min(len(line), maxLine-len(f.partial))]...)
			line = f.partial
		}
		if isWhole {
			f.readLine(p, line)
			f.partial = f.partial[:0]
		}
	}
}

func (f *lineFramer) readLine(p *packet, line []byte) {
	for i := 0; f.reader == nil && i < len(p.finder.protocols); i++ {
		if protocol := &p.finder.protocols[i]; protocol.hasKeyword(line) {
			f.reader = protocol.newLineReader()
		}
	}
	if f.reader != nil {
		f.reader.readLine(p, line)
	}
}

func (f *lineFramer) isLost(t *streams) bool { return f.reader == nil && !t.mayOpenLines(f.partial) }

// A messageFramer reads messages that each follow their length in two bytes.
type messageFramer struct {
	protocol *protocol
	// start is what is kept of the present message, with its length, and size how much of both has come.
	start  []byte
	size   int
	hasGap bool
}

const lengthSize = 2

func (f *messageFramer) read(p *packet, data []byte, afterGap bool) {
	f.hasGap = f.hasGap || afterGap
	for len(data) > 0 && !f.hasGap {
		part := data[:min(len(data), f.missing())]
		data = data[len(part):]
		f.start = append(f.start, part[:min(len(part), maxMessage-len(f.start))]...)
		f.size += len(part)
		if f.missing() == 0 {
			f.protocol.readDatagram(p, f.start[lengthSize:])
			f.start, f.size = f.start[:0], 0
		}
	}
}

// missing returns how many bytes complete the length, or else the message.
func (f *messageFramer) missing() int {
	if f.size < lengthSize {
		return lengthSize - f.size
	}
	return lengthSize + int(binary.BigEndian.Uint16(f.start)) - f.size
}

func (f *messageFramer) isLost(*streams) bool { return f.hasGap }
