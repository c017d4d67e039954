package session

// numbering gives rows their numbers and IDs. That needs the order of all
// packets, so it is the one part of tracking that does not spread.
type numbering struct {
	next, nextID uint32
	// order has, for each number, its row times the number of shards, plus its shard.
	order  Column[uint32]
	shards []shardNumbers
}

type shardNumbers struct {
	numbers Column[uint32]
	// ids holds each ID plus one.
	ids Column[uint32]
}

func (n *numbering) rewind() {
	n.next, n.nextID = 0, 0
	for i := range n.shards {
		n.shards[i].ids.Clear()
	}
}

// Gather finishes a window once every shard has had it: it drops the entries
// that were not kept, and marks the others. It must get the windows in order.
func (t *Tracker) Gather(w *Batch) {
	k, n := t.work(w), &t.numbers
	var sessions []Mark
	if t.options.Sessions != nil {
		sessions = t.options.Sessions.Marks(w)
	}
	for i := 0; i < len(k.hands) && t.options.IDs; i++ {
		n.shards[i].ids.Cover(k.hands[i].rows)
	}
	var taken [maxShards]uint32
	var kept uint32
	for i := range k.marks {
		mark := &k.marks[i]
		out, own := &k.hands[mark.Shard].outcomes[taken[mark.Shard]], &n.shards[mark.Shard]
		taken[mark.Shard]++
		mark.ID = 0
		if t.options.IDs {
			mark.ID = n.identify(own.ids.Known(out.conversation))
		}
		if !out.kept {
			continue
		}
		mark.Row, mark.Began, mark.FromServer = out.row, out.began, out.fromServer
		if sessions != nil {
			sessions = mark.inherit(sessions, t.options.Roles)
		}
		if mark.Began {
			t.enrol(mark)
		}
		if mark.Entry != kept {
			w.Entries[kept] = w.Entries[mark.Entry]
		}
		if out.generation > 0 {
			entry := &w.Entries[kept]
			entry.Key.Generation = out.generation
			entry.Hash = entry.Key.Hash()
		}
		mark.Entry, mark.Number = kept, *own.numbers.Known(mark.Row)
		if kept != uint32(i) {
			k.marks[kept] = *mark
		}
		kept++
	}
	k.marks = k.marks[:kept]
	if !t.options.Keyless {
		w.Entries = w.Entries[:kept]
	}
	// A packet without a bucket belongs to share 0, so that the shares' counts add up.
	if t.options.Shard.Index != 0 {
		w.Unclassified = [Reasons]uint64{}
	}
}

func (n *numbering) identify(idPlusOne *uint32) uint32 {
	if *idPlusOne == 0 {
		n.nextID++
		*idPlusOne = n.nextID
	}
	return *idPlusOne - 1
}

// inherit takes what the mark of the packet's session says, and returns the marks from that one on.
func (m *Mark) inherit(sessions []Mark, roles bool) []Mark {
	for sessions[0].Packet < m.Packet {
		sessions = sessions[1:]
	}
	m.ID = sessions[0].ID
	if roles {
		m.FromServer = sessions[0].FromServer
	}
	return sessions
}

func (t *Tracker) enrol(mark *Mark) {
	n := &t.numbers
	own := &n.shards[mark.Shard]
	*own.numbers.At(mark.Row) = n.next
	*n.order.At(Row(n.next)) = uint32(mark.Row)*uint32(len(n.shards)) + uint32(mark.Shard)
	n.next++
	if t.options.IDs || t.options.Sessions != nil {
		*own.ids.At(mark.Row) = mark.ID + 1
	}
}
