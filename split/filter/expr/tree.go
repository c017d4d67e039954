// Package expr parses tcpdump's filter language and tests packets against it.
//
// Parse turns an expression into a tree, whose leaves read the frame as libpcap's
// code would and in the same order, so that even a frame that is cut short gets the
// same answer. A leaf is tried on the outermost network header, after any VLAN tags,
// and then on the session's header, if that is inside a tunnel.
//
// A tree does not change once parsed, so it is safe for concurrent use.
//
// The API is not promised to last. The root package has the one that is.
package expr

// A Node is a test of a packet. It is one struct for all kinds of test, and not
// an interface, so that the packet under test can stay on the stack.
type Node struct {
	op    op
	parts []*Node // of allOf, anyOf and not

	ends     ends
	families families
	// number is the EtherType of hasEtherType, and the IP protocol of hasProtocol.
	// For hasTag it counts the VLAN tags outside the one to test. For hasPort it is
	// the protocol, or 0 for any that has ports.
	number uint16
	// first and last bound a port or a tag's identifier.
	first, last uint16
	// An address matches if it equals address in the bits of mask.
	address, mask []byte
	comparison    *comparison
}

// An op is the kind of test that a Node makes.
type op uint8

const (
	allOf op = iota
	anyOf
	not

	// Tests of the link header.
	hasMAC
	hasTag
	hasEtherType

	// Tests of a network header.
	hasFamily
	hasProtocol
	hasAddress
	hasPort
	compares
)

// ends says which of a packet's two addresses or ports must match.
type ends uint8

const (
	eitherEnd ends = iota
	source
	destination
	bothEnds
)

// families is a set of network protocols.
type families uint8

const (
	ipv4 families = 1 << iota
	ipv6
	arp
	rarp
)

// A comparison is a test such as tcp[13] & 2 != 0.
type comparison struct {
	relation    relation
	left, right *value
	// needs lists the protocols without which the comparison is false.
	needs []protocol
}

// A relation is the set of the orders of two numbers for which a comparison holds.
type relation uint8

const (
	less relation = 1 << iota
	equal
	greater
)

// A value is arithmetic on unsigned 32-bit numbers.
type value struct {
	// operator is one of those below, or the first character of a binary one.
	operator byte
	// number is a constant, or the size of a load.
	number uint32
	// A load reads protocol's header at the offset left.
	protocol    protocol
	left, right *value
}

// The operators of a value that are not binary.
const (
	constant   = 'k'
	wireLength = 'w'
	load       = '['
	negation   = 'n'
)

// A protocol is what a keyword such as ether, ip6 or tcp stands for. The zero
// protocol is none.
type protocol struct {
	layer    layer
	families families
	number   uint8
}

type layer uint8

const (
	linkLayer layer = iota + 1
	networkLayer
	transportLayer
)

// join returns "left and right" or "left or right", keeping a chain of one
// operator flat.
func join(op op, left, right *Node) *Node {
	if left.op == op {
		left.parts = append(left.parts, right)
		return left
	}
	return &Node{op: op, parts: []*Node{left, right}}
}

// Either returns a tree that matches if one of two others does, and leaves them as they are.
func Either(first, second *Node) *Node { return &Node{op: anyOf, parts: []*Node{first, second}} }
