package session

import (
	"github.com/capsplit/capsplit/internal/container"
	"github.com/capsplit/capsplit/pcapio"
	"github.com/capsplit/capsplit/pcapio/dissect"
)

// A DatagramKey identifies a fragmented IP datagram. Stream keeps apart datagrams of
// different sessions that have the same addresses and identification. It is zero
// where the sessions are not known yet.
type DatagramKey struct {
	dissect.Datagram
	Stream Stream
	// LinkType keeps apart fragments whose link headers do not fit together, where that matters.
	LinkType uint16
	// network is 0 unless two networks have had a datagram with this key at the same time.
	network fragmentNetwork
}

// A fragmentNetwork stands for the interface, VLANs and VNIs of a fragment. It is never 0.
type fragmentNetwork uint32

func networkOfFragment(packet *pcapio.Packet, piece *dissect.Piece) fragmentNetwork {
	return fragmentNetwork(mix(uint64(piece.Network)<<32|uint64(packet.Interface.Index), goldenRatio)) | 1
}

// on returns the key of a datagram that is kept apart for one network.
func (k DatagramKey) on(network fragmentNetwork) DatagramKey {
	k.network = network
	return k
}

// hash borrows that of a Key, which is faster than the runtime's hash of a struct.
func (k *DatagramKey) hash() uint32 {
	key := Key{Flow: dissect.Flow{Src: k.Src, Dst: k.Dst, Protocol: k.Protocol}, VNI: k.ID, Interface: uint32(k.network), Generation: uint32(k.Stream.Row)}
	return key.Hash()
}

// A DatagramTable tracks fragmented IP datagrams, with some State for each, in the order
// in which they were begun. Its owner bounds it by deleting the oldest. A pointer to a
// State is valid until that datagram is deleted. The zero DatagramTable is empty.
type DatagramTable[State any] struct {
	states container.Table[DatagramKey, State]
	byAge  container.List
}

// Find returns a datagram's state, or nil.
func (t *DatagramTable[State]) Find(key DatagramKey) *State {
	if id, found := t.states.Find(&key, key.hash()); found {
		return t.states.Value(id)
	}
	return nil
}

// findOn returns the datagram that is kept apart for a network, or else the one that all
// networks share, since the fragments of one datagram may take different paths. It also returns its key.
func (t *DatagramTable[State]) findOn(key DatagramKey, network fragmentNetwork) (*State, DatagramKey) {
	if state := t.Find(key.on(network)); state != nil {
		return state, key.on(network)
	}
	return t.Find(key), key
}

// Begin adds a datagram as the newest. It replaces one with the same key, whose
// identification has been used again.
func (t *DatagramTable[State]) Begin(key DatagramKey, state State) *State {
	id, added := t.states.Insert(&key, key.hash())
	if added {
		t.byAge.PushBack(id)
	} else {
		t.byAge.MoveToBack(id)
	}
	stored := t.states.Value(id)
	*stored = state
	return stored
}

// Delete removes a datagram, if it is there.
func (t *DatagramTable[State]) Delete(key DatagramKey) {
	hash := key.hash()
	if id, found := t.states.Find(&key, hash); found {
		t.byAge.Remove(id)
		t.states.Delete(id, hash)
	}
}

// Len returns the number of datagrams.
func (t *DatagramTable[State]) Len() int { return t.states.Len() }

// ExpireWhile deletes the oldest datagram for as long as expire returns true for it.
func (t *DatagramTable[State]) ExpireWhile(expire func(oldest *State) bool) {
	for {
		id, found := t.byAge.Front()
		if !found || !expire(t.states.Value(id)) {
			return
		}
		t.byAge.Remove(id)
		t.states.Delete(id, t.states.Key(id).hash())
	}
}
