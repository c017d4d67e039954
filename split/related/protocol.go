package related

import (
	"bytes"
	"net/netip"
	"strconv"

	"github.com/capsplit/capsplit/pcapio/dissect"
)

func allProtocols() []protocol {
	return []protocol{
		dns(),
		ftp(),
		rtsp(),
		sip(),
		tftp(),
	}
}

// A protocol announces other sessions. It has only the fields that it needs.
type protocol struct {
	// readDatagram is given every UDP payload.
	readDatagram func(p *packet, payload []byte)

	// A direction of TCP goes to a new lineReader from the first line on that begins both
	// a segment and with one of keywords, which are in upper case.
	keywords      []string
	newLineReader func() lineReader
	// longestOpening, unless 0, is the size of the longest such segment. It spares a look at bulk data.
	longestOpening int

	// opensMessages reports whether a TCP segment begins messages that each follow
	// their length in two bytes. They go to readDatagram.
	opensMessages func(flow *dissect.Flow, segment []byte) bool
}

// A lineReader reads what one end sends.
type lineReader interface {
	// readLine takes a line with its line end. P is the packet that completed it.
	readLine(p *packet, line []byte)
}

// hasKeyword reports whether a line begins with one of the protocol's keywords.
func (p *protocol) hasKeyword(line []byte) bool {
	for _, keyword := range p.keywords {
		if _, found := cutKeyword(line, keyword); found {
			return true
		}
	}
	return false
}

// mayOpen reports whether a segment begins with a keyword, or is the start of one.
// A start must be in upper case, since single letters are common.
func (p *protocol) mayOpen(segment []byte) bool {
	if p.longestOpening > 0 && len(segment) > p.longestOpening {
		return false
	}
	for _, keyword := range p.keywords {
		if len(segment) < len(keyword) && string(segment) == keyword[:len(segment)] {
			return true
		}
	}
	return p.hasKeyword(segment)
}

// cutKeyword is bytes.CutPrefix for any letter case, given a keyword in upper case.
func cutKeyword(text []byte, keyword string) (rest []byte, found bool) {
	if len(text) < len(keyword) {
		return text, false
	}
	for i := range len(keyword) {
		if upper(text[i]) != keyword[i] {
			return text, false
		}
	}
	return text[len(keyword):], true
}

func upper(c byte) byte {
	if 'a' <= c && c <= 'z' {
		return c - 'a' + 'A'
	}
	return c
}

// parsePort returns 0 for what is not a port.
func parsePort(text []byte) uint16 {
	port, err := strconv.ParseUint(string(bytes.TrimSpace(text)), 10, 16)
	if err != nil {
		return 0
	}
	return uint16(port)
}

// parseAddr returns the zero Addr for what is not an address, such as a host's name.
func parseAddr(text []byte) netip.Addr {
	addr, _ := netip.ParseAddr(string(bytes.Trim(text, "[]\" \t\r\n")))
	return addr
}
