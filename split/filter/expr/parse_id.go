package expr

import (
	"bytes"
	"encoding/binary"
	"encoding/hex"
	"net/netip"
	"strconv"
	"strings"

	"github.com/capsplit/capsplit/pcapio/dissect"
)

// id reads what tcpdump's manual calls an ID: the address, port or protocol after
// the qualifiers.
func (p *parser) id(q qualifiers) *Node {
	switch {
	case q.kind == "port" || q.kind == "portrange":
		return p.ports(q)
	case q.kind == "proto" && q.protocol.layer == linkLayer:
		return p.etherType()
	case q.kind == "proto":
		return p.ipProtocol(q)
	case q.protocol.layer == linkLayer:
		return p.mac(q)
	}
	return p.network(q)
}

// name returns the next word without the backslash that tcpdump wants before a
// name that is also a keyword.
func (p *parser) name() string { return strings.TrimPrefix(p.peek(0).text, `\`) }

// unknownTest fails at a word that stands where a test should.
func (p *parser) unknownTest(t token) *Node {
	_, isUnsupported := unsupportedKeyword(t.text)
	_, isService := dissect.ServiceNamed(t.text)
	_, isProtocol := dissect.ProtocolNumber(t.text)
	_, addressErr := netip.ParseAddr(t.text)
	switch {
	case isUnsupported:
	case isService:
		return p.fail(t, `%s is not a test; write "port %s"`, p.quote(t), t.text)
	case isProtocol:
		return p.fail(t, `%s is not a test; write "proto %s"`, p.quote(t), t.text)
	case addressErr == nil:
		return p.fail(t, `%s needs "host" or "net" before it`, p.quote(t))
	}
	return p.failAt(t, "a test such as host, net, port, tcp or ip6")
}

// ports reads the ID of "port" or "portrange".
func (p *parser) ports(q qualifiers) *Node {
	const highestPort = 65535
	t := p.peek(0)
	node := &Node{op: hasPort, ends: q.ends, number: uint16(q.protocol.number)}
	from, to, hasDash := strings.Cut(t.text, "-")
	first, errFirst := strconv.ParseUint(from, 10, 16)
	last, errLast := strconv.ParseUint(to, 10, 16)
	isRange := hasDash && errFirst == nil && errLast == nil
	named, isService := dissect.ServiceNamed(p.name())
	switch {
	case isRange && q.kind == "port":
		return p.fail(t, `a range needs "portrange", not "port"`)
	case isRange:
		p.take()
		node.first, node.last = uint16(min(first, last)), uint16(max(first, last))
	case isService && q.kind == "port":
		p.take()
		node.first, node.last = named.Port, named.Port
		if named.Protocol == 0 {
			break
		}
		if node.number != 0 && node.number != uint16(named.Protocol) {
			return p.fail(t, "%s names a %s port; give its number, %d", p.quote(t), dissect.ProtocolName(named.Protocol), named.Port)
		}
		node.number = uint16(named.Protocol)
	default:
		what := "a well-known service or a port"
		if q.kind == "portrange" {
			what = "a range like 8000-8100 of ports"
		}
		node.first = uint16(p.number(what, highestPort))
		node.last = node.first
	}
	return node
}

// etherType reads the ID of "ether proto".
func (p *parser) etherType() *Node {
	const lowestType = 1501
	t := p.peek(0)
	if named, _ := protocolNamed(p.name()); named.layer == networkLayer {
		p.take()
		return &Node{op: hasFamily, families: named.families}
	}
	if _, isUnsupported := unsupportedKeyword(p.name()); isUnsupported {
		return p.failAt(token{p.name(), t.start, t.end}, "")
	}
	number := uint16(p.number("ip, ip6, arp, rarp or an EtherType", 0xffff))
	switch {
	case number < lowestType:
		return p.fail(t, `%s is an LLC address, and "ether proto" supports only EtherTypes, such as 0x88cc`, p.quote(t))
	case familyOf(number) != 0:
		return &Node{op: hasFamily, families: familyOf(number)}
	}
	return &Node{op: hasEtherType, number: number}
}

// ipProtocol reads the ID of "proto".
func (p *parser) ipProtocol(q qualifiers) *Node {
	node := &Node{op: hasProtocol, families: q.protocol.families}
	if node.families == 0 {
		node.families = ipv4 | ipv6
	}
	if number, ok := dissect.ProtocolNumber(p.name()); ok {
		p.take()
		node.number = uint16(number)
	} else {
		node.number = uint16(p.number("the name of an IP protocol or its number", 0xff))
	}
	return node
}

func allOnes(size int) []byte { return bytes.Repeat([]byte{0xff}, size) }

func (p *parser) mac(q qualifiers) *Node {
	t := p.take()
	address, ok := parseMAC(t.text)
	if !ok {
		return p.failAt(t, "a MAC address like 00:11:22:aa:bb:cc")
	}
	return &Node{op: hasMAC, ends: q.ends, address: address, mask: allOnes(len(address))}
}

// parseMAC reads six bytes, alone or in pairs, with or without separators.
func parseMAC(text string) ([]byte, bool) {
	groups := strings.Split(strings.NewReplacer("-", ":", ".", ":").Replace(text), ":")
	for i, group := range groups {
		if len(groups) == 6 && len(group) == 1 {
			groups[i] = "0" + group
		}
		if len(groups[i])*len(groups) != 12 {
			return nil, false
		}
	}
	address, err := hex.DecodeString(strings.Join(groups, ""))
	return address, err == nil
}

// groupAddress returns the test for "broadcast" or "multicast".
func (p *parser) groupAddress(first token, named protocol, broadcast bool) *Node {
	to := func(address, mask []byte) *Node {
		if named.layer != networkLayer {
			return &Node{op: hasMAC, ends: destination, address: address, mask: mask}
		}
		return &Node{op: hasAddress, ends: destination, families: named.families, address: address, mask: mask}
	}
	switch isLink := named.layer <= linkLayer; {
	case isLink && broadcast:
		return to(allOnes(6), allOnes(6))
	case isLink:
		return to([]byte{1}, []byte{1})
	case named.layer == transportLayer:
	case named.families == ipv4 && broadcast:
		return join(anyOf, to(make([]byte, 4), allOnes(4)), to(allOnes(4), allOnes(4)))
	case named.families == ipv4:
		return to([]byte{224}, []byte{224})
	case named.families == ipv6 && !broadcast:
		return to(allOnes(1), allOnes(1))
	}
	return p.fail(first, `%s has no such addresses; join two tests with "and"`, p.quote(first))
}

// network reads the ID of "host" or "net".
func (p *parser) network(q qualifiers) *Node {
	t := p.take()
	address, length := parseAddress(t.text, q.kind == "net")
	if address == nil {
		return p.notAnAddress(t)
	}
	node := &Node{op: hasAddress, ends: q.ends, families: ipv4 | arp | rarp, address: address, mask: maskOf(length, len(address))}
	if len(address) == 16 {
		node.families = ipv6
	}
	if q.protocol.families != 0 {
		node.families &= q.protocol.families
		if node.families == 0 {
			return p.fail(t, "%s is not an address of the protocol named before it", p.quote(t))
		}
	}
	switch next := p.peek(0); {
	case p.accept("/"):
		node.mask = maskOf(int(p.number("a prefix length", uint32(8*len(address)))), len(address))
	case len(address) == 4 && p.accept("mask"):
		node.mask, _ = parseDotted(p.peek(0).text)
		if node.mask == nil {
			return p.expected("a netmask like 255.255.0.0")
		}
		p.take()
	case next.text == "%":
		return p.fail(next, "packets do not carry a zone; leave it out")
	default:
		return node
	}
	if q.kind != "net" && !bytes.Equal(node.mask, allOnes(len(address))) {
		return p.fail(t, `a network needs "net" before it`)
	}
	if !equalMasked(node.mask, address, address) {
		return p.fail(t, "%s has bits set beyond its mask; write the network's first address", p.quote(t))
	}
	return node
}

func (p *parser) notAnAddress(t token) *Node {
	_, isMAC := parseMAC(t.text)
	_, isUnsupported := unsupportedKeyword(t.text)
	isName := t.isWord() && !strings.Contains(t.text, ":") && strings.ContainsAny(t.text, "abcdefghijklmnopqrstuvwxyz")
	switch {
	case isMAC:
		return p.fail(t, `a MAC address needs "ether host", "ether src" or "ether dst" before it`)
	case isName && !isUnsupported && t.text != "and" && t.text != "or":
		return p.fail(t, "%s is not an IP address, and host names are not looked up", p.quote(t))
	}
	return p.failAt(t, "an IP address")
}

// parseAddress returns an address and how many of its bits were given, or nil.
// As in tcpdump, 10.1 is 10.1.0.0/16, and a network may be a single number.
func parseAddress(text string, isNetwork bool) (address []byte, length int) {
	if strings.Contains(text, ":") {
		addr, _ := netip.ParseAddr(text)
		return addr.AsSlice(), addr.BitLen()
	}
	number, err := parseNumber(text)
	if err != nil || !isNetwork {
		return parseDotted(text)
	}
	for length = 32; number != 0 && number>>24 == 0; length -= 8 {
		number <<= 8
	}
	return binary.BigEndian.AppendUint32(nil, number), length
}

// parseDotted reads two to four decimal bytes.
func parseDotted(text string) (address []byte, length int) {
	parts := strings.Split(text, ".")
	if len(parts) < 2 || len(parts) > 4 {
		return nil, 0
	}
	address = make([]byte, 4)
	for i, part := range parts {
		number, err := strconv.ParseUint(part, 10, 8)
		if err != nil {
			return nil, 0
		}
		address[i] = byte(number)
	}
	return address, 8 * len(parts)
}

func maskOf(length, size int) []byte {
	mask := make([]byte, size)
	for bit := range min(length, 8*size) {
		mask[bit/8] |= 0x80 >> (bit % 8)
	}
	return mask
}
