package ngfile

import (
	"bytes"
	"encoding/hex"
	"slices"

	"github.com/capsplit/capsplit/internal/pcapio"
)

// A random is the 32 bytes of a client hello by which a key log names a session.
type random [32]byte

// A clue is what has been seen of a random.
type clue struct {
	bytes random
	known uint32 // a bit for each byte
}

const allKnown = 1<<len(random{}) - 1

// learn notes data that lies at an offset from the start of the random, and may
// reach outside it.
func (c *clue) learn(offset int, data []byte) {
	for at := max(offset, 0); at < len(c.bytes) && at-offset < len(data); at++ {
		c.bytes[at] = data[at-offset]
		c.known |= 1 << at
	}
}

func (c *clue) matches(r *random) bool {
	for at := range r {
		if c.known&(1<<at) != 0 && c.bytes[at] != r[at] {
			return false
		}
	}
	return true
}

// A keyLog holds the lines of TLS key logs that name their sessions.
type keyLog struct {
	lines   map[random][]byte
	randoms []random // in order of appearance
}

type keyLine struct {
	random random
	text   []byte
}

// learn returns the lines that it did not have, and apart from them those that
// name no random, as the RSA forms do not. Comments are dropped.
func (l *keyLog) learn(log []byte) (fresh []keyLine, loose []byte) {
	for line := range bytes.Lines(log) {
		line = bytes.Trim(line, " \t\r\n\x00")
		if len(line) == 0 || line[0] == '#' {
			continue
		}
		line = append(slices.Clip(line), '\n')
		r, named := randomOf(line)
		switch known := l.lines[r]; {
		case !named:
			loose = append(loose, line...)
		case !bytes.Contains(known, line):
			if known == nil {
				l.randoms = append(l.randoms, r)
			}
			l.lines[r] = append(known, line...)
			fresh = append(fresh, keyLine{r, line})
		}
	}
	return fresh, loose
}

// randomOf reads a line of the form "LABEL random secret".
func randomOf(line []byte) (r random, named bool) {
	fields := bytes.Fields(line)
	if len(fields) != 3 || len(fields[1]) != hex.EncodedLen(len(r)) {
		return r, false
	}
	_, err := hex.Decode(r[:], fields[1])
	return r, err == nil
}

// matching returns the lines of every session that a clue could be about.
func (l *keyLog) matching(c *clue) (lines []byte) {
	if c.known == allKnown {
		return l.lines[c.bytes]
	}
	for i := range l.randoms {
		if c.matches(&l.randoms[i]) {
			lines = append(lines, l.lines[l.randoms[i]]...)
		}
	}
	return lines
}

// appendKeyLog appends lines in blocks of a size that every reader takes.
func appendKeyLog(dst []byte, format pcapio.PcapngFormat, lines []byte) []byte {
	const blockBytes = 1 << 20
	for len(lines) > 0 {
		end := min(len(lines), blockBytes) - 1
		end += bytes.IndexByte(lines[end:], '\n') + 1
		dst, lines = format.AppendSecrets(dst, uint32(tlsSecrets), lines[:end]), lines[end:]
	}
	return dst
}
