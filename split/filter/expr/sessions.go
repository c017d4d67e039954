package expr

import "slices"

// KeepsWholeSessions reports whether the filter tests only what all packets of a session
// have in common, in both directions.
func (n *Node) KeepsWholeSessions() bool {
	switch n.op {
	case allOf, anyOf, not:
		return !slices.ContainsFunc(n.parts, func(part *Node) bool { return !part.KeepsWholeSessions() })
	case hasEtherType, hasFamily, hasProtocol:
		return true
	case hasAddress, hasPort:
		return n.ends == eitherEnd || n.ends == bothEnds
	default:
		return false
	}
}
