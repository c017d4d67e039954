package session

// A Size is how much a bucket holds.
type Size struct{ Packets, Bytes uint64 }

// reaches reports whether a size has reached either part of a limit. A part that is 0 is no limit.
func (s *Size) reaches(limit Size) bool {
	return limit.Packets > 0 && s.Packets >= limit.Packets || limit.Bytes > 0 && s.Bytes >= limit.Bytes
}

func (s *Size) addPacket(bytes uint64) {
	s.Packets++
	s.Bytes += bytes
}

// Measure makes the next run count each row's packets and their lengths on the
// wire, for Rewind. That run keeps every entry, whatever the Options say.
func (t *Tracker) Measure() {
	for i := range t.shards {
		t.shards[i].measuring = true
	}
}

// Rewind prepares another run over the same packets, in which only the rows that keep
// accepts have entries. If the last run was measured, keep is told the size of each row.
func (t *Tracker) Rewind(keep func(Ref, Size) bool) {
	for i := range t.shards {
		t.shards[i].rewind(func(row Row, size Size) bool { return keep(Ref{row, uint8(i)}, size) })
	}
	t.numbering.rewind()
}

func (s *shard) rewind(keep func(Row, Size) bool) {
	for row := range s.keys.rowLimit() {
		var size Size
		if s.measuring {
			size = *s.sizes.At(row)
		}
		flags := s.flags.At(row)
		hadPackets := *flags&begun != 0
		*flags = 0
		if hadPackets && keep(row, size) {
			*flags = wanted
		}
	}
	s.parts.clear()
	s.connections.clear()
	s.meteredFlows.clear()
	s.sizes.clear()
	s.measuring = false
	s.rewound = true
}

// hasLimits reports whether admits must be asked about each packet.
func (s *shard) hasLimits() bool {
	return s.measuring || s.rewound || s.options.Shard.Count > 0 || s.options.First != Size{}
}

// admits reports whether the limits keep a packet, and counts it if they do.
func (s *shard) admits(b *Batch, l *lookup, row Row, flags rowFlags) bool {
	o, packet := s.options, &b.Packets[l.packet]
	switch {
	case s.measuring:
		s.sizes.At(row).addPacket(uint64(packet.WireLength()))
		return true
	case s.rewound && flags&wanted == 0:
		return false
	case !o.Shard.Owns(&b.Entries[l.entry].Key):
		return false
	case o.First == Size{}:
		return true
	}
	size := s.sizes.At(row)
	if size.reaches(o.First) {
		return false
	}
	captured := uint64(len(packet.Frame()))
	if o.SnapLength > 0 {
		captured = min(captured, o.SnapLength)
	}
	size.addPacket(captured)
	return true
}
