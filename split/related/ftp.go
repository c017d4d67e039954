package related

import (
	"bytes"
	"net/netip"
	"regexp"
	"sync"
)

// ftp announces data connections (RFC 959 and 2428). In each case the sender is the end that listens.
func ftp() protocol {
	return protocol{
		keywords:       []string{"PORT ", "EPRT ", "227 ", "229 ", "USER ", "PASV", "EPSV", "230 ", "331 "},
		longestOpening: 256,
		newLineReader:  func() lineReader { return ftpReader{} },
	}
}

type ftpReader struct{}

func (ftpReader) readLine(p *packet, line []byte) {
	keyword, rest, _ := bytes.Cut(line, []byte(" "))
	var stated netip.Addr
	var port uint16
	switch string(bytes.ToUpper(keyword)) {
	case "PORT", "227":
		stated, port = parseHostPort(rest)
	case "EPRT":
		stated, port = parseExtendedPort(rest)
	case "229":
		_, rest, _ = bytes.Cut(rest, []byte("("))
		stated, port = parseExtendedPort(rest)
	default:
		return
	}
	// Behind NAT the stated address is not the one in the packets. In a transfer between two servers it is.
	for _, addr := range []netip.Addr{stated, p.sender()} {
		p.announce(announcement{kind: ftpData}, addr, port, p.receiver())
	}
}

// Servers differ in what they put around the six numbers.
var hostPort = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`\d+(?:, ?\d+){5}`) })

// parseHostPort finds an address and a port that are written as 192,0,2,1,4,1.
func parseHostPort(text []byte) (netip.Addr, uint16) {
	var numbers []byte
	for field := range bytes.SplitSeq(hostPort().Find(text), []byte(",")) {
		if number := parsePort(field); number <= 255 {
			numbers = append(numbers, byte(number))
		}
	}
	if len(numbers) != 6 {
		return netip.Addr{}, 0
	}
	return netip.AddrFrom4([4]byte(numbers)), uint16(numbers[4])<<8 | uint16(numbers[5])
}

// parseExtendedPort reads |2|2001:db8::1|1025| or |||1025|, with any delimiter.
func parseExtendedPort(text []byte) (netip.Addr, uint16) {
	const addrField, portField, fieldCount = 2, 3, 5
	text = bytes.TrimSpace(text)
	fields := bytes.SplitN(text, text[:min(len(text), 1)], fieldCount)
	if len(fields) < fieldCount {
		return netip.Addr{}, 0
	}
	return parseAddr(fields[addrField]), parsePort(fields[portField])
}
