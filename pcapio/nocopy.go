package pcapio

// The custom options that must not be copied into a changed capture, since they
// may speak of other packets. Frozen: they are pcapng's.
const optionLocalText, optionLocalBytes = 19372, 19373

// A Stripper removes the blocks and options that are marked as not to be copied.
// It must be shown a capture's blocks in order, each before the packets that follow
// it. What it changes gets memory of its own. The zero Stripper is ready.
type Stripper struct {
	// section and interfaces stand in for those of the present section, if they had to change.
	section    *Section
	interfaces map[*Interface]*Interface
}

// StripBlock reports whether anything is left of a block.
func (s *Stripper) StripBlock(b *Block) bool {
	if b.Type == SectionBlock {
		*s = Stripper{}
	}
	if !b.Section.Pcapng || b.Type == localCustomBlock {
		return !b.Section.Pcapng
	}
	var changed bool
	b.Bytes, changed = withoutLocalOptions(b.Bytes, b.options())
	if b.Type == SectionBlock && changed {
		section := *b.Section
		section.Header, s.section = b.Bytes, &section
	}
	if s.section != nil {
		b.Section = s.section
	}
	if b.Type == InterfaceBlock && (changed || s.section != nil) {
		if s.interfaces == nil {
			s.interfaces = map[*Interface]*Interface{}
		}
		twin := *b.Interface
		twin.Section = b.Section
		if changed {
			twin.Block = b.Bytes
		}
		s.interfaces[b.Interface] = &twin
	}
	if twin := s.interfaces[b.Interface]; twin != nil {
		b.Interface = twin
	}
	return true
}

// StripPacket replaces a packet's record and interface if they have to change.
func (s *Stripper) StripPacket(p *Packet) {
	p.Record, _ = withoutLocalOptions(p.Record, p.options())
	if len(s.interfaces) == 0 {
		return
	}
	if twin := s.interfaces[p.Interface]; twin != nil {
		p.Interface = twin
	}
}

// withoutLocalOptions takes a block and the options at its end.
func withoutLocalOptions(block []byte, list options) (_ []byte, changed bool) {
	isLocal := func(code uint16) bool { return code == optionLocalText || code == optionLocalBytes }
	probe := list
	for code := range probe.all() {
		changed = changed || isLocal(code)
	}
	if !changed {
		return block, false
	}
	f := PcapngFormat{BigEndian: list.order.big}
	stripped := append(make([]byte, 0, len(block)), block[:len(block)-blockTrailer-len(list.rest)]...)
	start := len(stripped)
	for code, value := range list.all() {
		if !isLocal(code) {
			stripped = f.appendOption(stripped, code, value)
		}
	}
	if len(stripped) > start {
		stripped = f.appendOption(stripped, optionEnd, nil)
	}
	return f.end(stripped, 0), true
}
