package session

import (
	"github.com/capsplit/capsplit/pcapio/dissect"
)

// A Numberer is the tracker's table alone, for those who have flows and no
// windows. It numbers sessions from 0 in the order in which it meets them. The
// zero Numberer is empty.
type Numberer struct{ keys keyTable }

// Number returns the number of the session that has a flow in either direction.
func (n *Numberer) Number(flow *dissect.Flow) (number Row, added bool) {
	var key Key
	key.Flow.SetSession(flow)
	known := n.keys.rows
	number = n.keys.insert(key.Shorten(), &key, key.Hash())
	return number, number == known
}

// Find is Number without adding.
func (n *Numberer) Find(flow *dissect.Flow) (number Row, found bool) {
	var key Key
	key.Flow.SetSession(flow)
	return n.keys.lookUp(&key)
}

// Len returns the number of sessions.
func (n *Numberer) Len() int { return int(n.keys.rows) }
