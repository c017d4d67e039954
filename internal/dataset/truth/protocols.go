package truth

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/capsplit/capsplit/pcapio/dissect"
)

// errNotIP marks a row that is passed over.
var errNotIP = errors.New("not a protocol in IP")

// Argus names some flows after what it has found in UDP, and also has rows for other frames than IP.
var (
	namesOfUDP = []string{"rtp", "rtcp", "udt"}
	namesNotIP = []string{"arp", "rarp", "llc", "ipx", "ipx/spx", "lldp", "man"}
)

func (h *header) parseProtocol(r *record) (uint8, error) {
	name := strings.ToLower(r[protocolField])
	// Exporters have names of their own for over a hundred protocols, among them "any". Their rows have no ports.
	lacksPort := func(f field) bool { return r[f] == "0" || h.has(f) && h.hasOnlyFlows() && r[f] == "" }
	isPortless := lacksPort(srcPortField) && lacksPort(dstPortField)
	if isAny(name) && (name != "any" || !isPortless) {
		return anyProtocol, nil
	}
	number, known := dissect.ProtocolNumber(name)
	if !known {
		whole, ok := parseWhole(name, 8)
		number, known = uint8(whole), ok
	}
	if !known && name != "any" {
		number, known = dissect.ProtocolOfKeyword(name)
	}
	switch {
	case known && number != anyProtocol:
		return number, nil
	case slices.Contains(namesOfUDP, name):
		return dissect.UDP, nil
	case slices.Contains(namesNotIP, name) || isMAC(r[srcField]):
		return 0, errNotIP
	case known || isPortless || name == "unknown_transport" || name == "unas":
		return otherProtocol, nil
	}
	return 0, fmt.Errorf("%q is not a protocol; write one like tcp or 17, or nothing for any", r[protocolField])
}

func isMAC(cell string) bool { return strings.Count(cell, ":") == 5 && !strings.Contains(cell, "::") }

// setPorts reads the ports of a row whose protocol and addresses are set. It reports
// whether they leave only one connection between two hosts.
func (c *conditions) setPorts(r *record) (isExact bool, srcErr, dstErr error) {
	c.srcPort, c.dstPort = anyPort, anyPort
	switch c.protocol {
	case dissect.ICMP, dissect.ICMPv6:
		if c.src.version == 6 || c.dst.version == 6 { // Zeek calls both icmp
			c.protocol = dissect.ICMPv6
		}
		// Zeek has the type as the source port, and Argus has it in that port's low byte. Others
		// write 0. The destination port has a code, an identifier or nothing, by exporter.
		if port, ok := parseWhole(r[srcPortField], 16); ok && port != 0 {
			c.srcPort = portRange{uint16(port & 0xff), uint16(port & 0xff)}
		}
	case dissect.TCP, dissect.UDP, dissect.SCTP, anyProtocol:
		if c.protocol == dissect.SCTP && r[srcPortField] == "0" && r[dstPortField] == "0" { // the exporter has not read them
			break
		}
		c.srcPort, srcErr = parsePorts(r[srcPortField])
		c.dstPort, dstErr = parsePorts(r[dstPortField])
		return c.srcPort.isOne() && c.dstPort.isOne(), srcErr, dstErr
	}
	return true, nil, nil
}
