package match

import (
	"strconv"
	"strings"

	"github.com/capsplit/capsplit/pcapio/dissect"
)

// A protocol is the number of an IP protocol, or one of two classes of them.
type protocol uint16

const (
	anyProtocol protocol = 256 + iota
	// otherProtocol is any but TCP, UDP and ICMP, which is all that Zeek's unknown_transport says.
	otherProtocol
)

// protocolOf makes one protocol of ICMP and ICMPv6, as Zeek does. The addresses tell them apart.
func protocolOf(number uint8) protocol {
	if number == dissect.ICMPv6 {
		return dissect.ICMP
	}
	return protocol(number)
}

func (p protocol) isOther() bool { return p != dissect.TCP && p != dissect.UDP && p != dissect.ICMP }

// protocol returns anyProtocol for a name that is missing or unknown.
func (f *eventFields) protocol() protocol {
	name := strings.ToLower(f.text[protocolName])
	for _, digits := range [...]string{f.text[protocolNumber], name} {
		if number, err := strconv.ParseUint(digits, 10, 8); err == nil {
			return protocolOf(uint8(number))
		}
	}
	if name == "unknown_transport" || name == "any" { // Suricata calls five protocols Any
		return otherProtocol
	}
	if number, known := dissect.ProtocolOfKeyword(name); known {
		return protocolOf(number)
	}
	if number, known := dissect.ProtocolNumber(name); known {
		return protocolOf(number)
	}
	return anyProtocol
}
