package related

import (
	"bytes"
	"net/netip"
)

// The opcodes of TFTP (RFC 1350 and 2347).
const (
	tftpRead, tftpWrite    = 1, 2
	tftpData, tftpOptionOK = 3, 6
)

// tftp announces the transfer, which a server begins from a new port. That may be any
// server, since a request may be broadcast, or answered from another address.
func tftp() protocol {
	return protocol{readDatagram: func(p *packet, payload []byte) {
		if isTFTPRequest(payload) {
			p.announce(announcement{kind: tftpTransfer}, p.sender(), p.flow.SrcPort, netip.Addr{})
		}
	}}
}

func isTFTPRequest(payload []byte) bool {
	if len(payload) < 2 || payload[0] != 0 || payload[1] != tftpRead && payload[1] != tftpWrite {
		return false
	}
	file, mode, _ := bytes.Cut(payload[2:], []byte{0})
	_, isOctet := cutKeyword(mode, "OCTET\x00")
	_, isText := cutKeyword(mode, "NETASCII\x00")
	_, isMail := cutKeyword(mode, "MAIL\x00")
	return len(file) > 0 && (isOctet || isText || isMail)
}

// isTFTPTransfer recognises data, an acknowledgement, an error or accepted options.
func isTFTPTransfer(payload []byte) bool {
	return len(payload) >= 4 && payload[0] == 0 && tftpData <= payload[1] && payload[1] <= tftpOptionOK
}
