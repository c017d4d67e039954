package pcapio

// The custom options that pcapng forbids copying into a changed capture, since they may
// refer to other packets.
const optionNoCopyText, optionNoCopyBytes = 19372, 19373

// A NoCopyStripper removes the blocks and options that pcapng marks as not to be copied. It
// must be given a capture's blocks and packets in order. It copies what it changes. The
// zero value is ready.
type NoCopyStripper struct {
	// section and interfaces replace those of the current section that had to change.
	section    *Section
	interfaces map[*Interface]*Interface
}

// StripBlock changes a block as needed, and reports whether to keep it.
func (s *NoCopyStripper) StripBlock(b *Block) bool {
	if b.Type == SectionBlock {
		*s = NoCopyStripper{}
	}
	if !b.Section.Pcapng || b.Type == noCopyCustomBlock {
		return !b.Section.Pcapng
	}
	var changed bool
	b.Bytes, changed = withoutNoCopyOptions(b.Bytes, b.options())
	if b.Type == SectionBlock && changed {
		section := *b.Section
		section.Header = b.Bytes
		s.section = &section
	}
	if s.section != nil {
		b.Section = s.section
	}
	if b.Type == InterfaceBlock && (changed || s.section != nil) {
		if s.interfaces == nil {
			s.interfaces = map[*Interface]*Interface{}
		}
		stripped := *b.Interface
		stripped.Section = b.Section
		if changed {
			stripped.Block = b.Bytes
		}
		s.interfaces[b.Interface] = &stripped
	}
	if stripped := s.interfaces[b.Interface]; stripped != nil {
		b.Interface = stripped
	}
	return true
}

// StripPacket replaces a packet's record and interface if they have to change.
func (s *NoCopyStripper) StripPacket(p *Packet) {
	p.Record, _ = withoutNoCopyOptions(p.Record, p.options())
	if len(s.interfaces) == 0 {
		return
	}
	if stripped := s.interfaces[p.Interface]; stripped != nil {
		p.Interface = stripped
	}
}

// withoutNoCopyOptions returns a block, whose options are list, without those that must
// not be copied.
func withoutNoCopyOptions(block []byte, list optionList) (_ []byte, changed bool) {
	isNoCopy := func(code uint16) bool { return code == optionNoCopyText || code == optionNoCopyBytes }
	probe := list
	for code := range probe.all() {
		changed = changed || isNoCopy(code)
	}
	if !changed {
		return block, false
	}
	f := PcapngFormat{BigEndian: list.order.big}
	stripped := append(make([]byte, 0, len(block)), block[:len(block)-blockTrailer-len(list.rest)]...)
	start := len(stripped)
	for code, value := range list.all() {
		if !isNoCopy(code) {
			stripped = f.appendOption(stripped, code, value)
		}
	}
	if len(stripped) > start {
		stripped = f.appendOption(stripped, optionEnd, nil)
	}
	return f.end(stripped, 0), true
}
