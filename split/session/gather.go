package session

// numbering gives rows their numbers and IDs. That needs the order of all
// packets, so it is the one part of tracking that is serial.
type numbering struct {
	next, nextID uint32
	// refs has the Ref of each number, as its row times the number of shards, plus its shard.
	refs   Column[uint32]
	shards []shardNumbers
}

// shardNumbers has the numbers and IDs of one shard's rows.
type shardNumbers struct {
	numbers Column[uint32]
	// idsPlusOne is 0 for a row that has no ID yet.
	idsPlusOne Column[uint32]
}

func (n *numbering) setRef(number uint32, ref Ref) {
	*n.refs.At(Row(number)) = uint32(ref.Row)*uint32(len(n.shards)) + uint32(ref.Shard)
}

func (n *numbering) refOf(number uint32) Ref {
	packed, shards := *n.refs.At(Row(number)), uint32(len(n.shards))
	return Ref{Row(packed / shards), uint8(packed % shards)}
}

// identify returns a row's ID, and gives it the next one if it has none.
func (n *numbering) identify(idPlusOne *uint32) uint32 {
	if *idPlusOne == 0 {
		n.nextID++
		*idPlusOne = n.nextID
	}
	return *idPlusOne - 1
}

func (n *numbering) rewind() {
	n.next, n.nextID = 0, 0
	for i := range n.shards {
		n.shards[i].idsPlusOne.clear()
	}
}

// Gather finishes a batch once every shard has had it: it drops the entries
// that were not kept, and marks the others. It must get the batches in order.
func (t *Tracker) Gather(b *Batch) {
	work, n := t.workOn(b), &t.numbering
	var sessionMarks []Mark
	if t.options.Sessions != nil {
		sessionMarks = t.options.Sessions.Marks(b)
	}
	if t.options.IDs {
		for i := range work.shards {
			n.shards[i].idsPlusOne.Cover(work.shards[i].rowLimit)
		}
	}
	var nextResult [maxShards]uint32
	var kept uint32
	for i := range work.marks {
		mark := &work.marks[i]
		out := &work.shards[mark.Shard].results[nextResult[mark.Shard]]
		nextResult[mark.Shard]++
		own := &n.shards[mark.Shard]
		mark.ID = 0
		if t.options.IDs {
			mark.ID = n.identify(own.idsPlusOne.Known(out.conversation))
		}
		if !out.kept {
			continue
		}
		mark.Row, mark.Began, mark.FromServer = out.row, out.began, out.fromServer
		if sessionMarks != nil {
			sessionMarks = mark.copyFromSession(sessionMarks, t.options.Roles)
		}
		if mark.Began {
			t.numberRow(mark)
		}
		if mark.Entry != kept {
			b.Entries[kept] = b.Entries[mark.Entry]
		}
		if out.generation > 0 {
			entry := &b.Entries[kept]
			entry.Key.Generation = out.generation
			entry.Hash = entry.Key.Hash()
		}
		mark.Entry = kept
		mark.Number = *own.numbers.Known(mark.Row)
		if kept != uint32(i) {
			work.marks[kept] = *mark
		}
		kept++
	}
	work.marks = work.marks[:kept]
	if !t.options.Keyless {
		b.Entries = b.Entries[:kept]
	}
	t.options.Shard.dropUnclassified(b)
}

// copyFromSession copies the ID, and with roles the direction, from the mark that the
// same packet has among sessionMarks. It returns the marks from that one on.
func (m *Mark) copyFromSession(sessionMarks []Mark, roles bool) []Mark {
	for sessionMarks[0].Packet < m.Packet {
		sessionMarks = sessionMarks[1:]
	}
	m.ID = sessionMarks[0].ID
	if roles {
		m.FromServer = sessionMarks[0].FromServer
	}
	return sessionMarks
}

// numberRow gives the next number to the row that a mark begins.
func (t *Tracker) numberRow(mark *Mark) {
	n := &t.numbering
	own := &n.shards[mark.Shard]
	*own.numbers.At(mark.Row) = n.next
	if !t.forgets { // refs grows with every session
		n.setRef(n.next, mark.Ref())
	}
	n.next++
	if t.options.IDs || t.options.Sessions != nil {
		*own.idsPlusOne.At(mark.Row) = mark.ID + 1
	}
}
