package expr

import (
	"slices"

	"github.com/capsplit/capsplit/pcapio"
	"github.com/capsplit/capsplit/pcapio/dissect"
)

// A Program is a tree's leaves, each linked to the one that is tested next, as in
// libpcap's code. A packet then costs nothing for the tree's and, or and not.
type Program struct{ first *step }

type step struct {
	leaf *Node
	// next is indexed by the leaf's verdict. Nil drops the packet.
	next [rejected + 1]*step
}

// accept is the step that keeps the packet.
var accept = new(step)

// Compile returns the program that tests packets against a tree.
func (n *Node) Compile() Program { return Program{n.link(accept, nil)} }

// link returns the first step of a tree, given the steps that follow it.
func (n *Node) link(ifYes, ifNo *step) *step {
	switch n.op {
	case not:
		return n.parts[0].link(ifNo, ifYes)
	case allOf:
		for _, part := range slices.Backward(n.parts) {
			ifYes = part.link(ifYes, ifNo)
		}
		return ifYes
	case anyOf:
		for _, part := range slices.Backward(n.parts) {
			ifNo = part.link(ifYes, ifNo)
		}
		return ifNo
	}
	return &step{leaf: n, next: [...]*step{yes: ifYes, no: ifNo, rejected: nil}}
}

// Match reports whether the expression keeps a packet, which l describes.
func (program Program) Match(record *pcapio.Packet, l *dissect.Layers) bool {
	p := packet{record, l, isPlain(l)}
	s := program.first
	for s != nil && s != accept {
		var v verdict
		switch n := s.leaf; {
		case n.op == hasMAC:
			v = n.testMAC(&p)
		case n.op == hasTag || n.op == hasEtherType:
			v = n.testLink(&p)
		case !p.plain:
			v = n.testHeaders(&p)
		case n.op == compares:
			v = n.comparison.testPlain(&p)
		default:
			v = n.testFlow(&l.Flow)
		}
		s = s.next[v]
	}
	return s == accept
}
