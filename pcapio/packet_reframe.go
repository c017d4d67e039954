package pcapio

// AppendWithFrame appends a record like the packet's, in its own format, that has another
// frame and length on the wire. The frame is cut to the interface's snap length, since
// readers refuse a longer one. Of pcapng's options, it drops the hash of the old frame.
func (p Packet) AppendWithFrame(dst, frame []byte, wireLength uint32) []byte {
	const optionHash = 3
	if limit := max(uint64(p.Interface.SnapLength), uint64(len(p.Frame()))); p.Interface.SnapLength != 0 && uint64(len(frame)) > limit {
		frame = frame[:limit]
	}
	o, start := p.order(), len(dst)
	if p.isClassic() {
		dst = append(append(dst, p.Record[:p.Interface.headerSize]...), frame...)
		captured, wire := p.Interface.classic.lengthFields(p.Record)
		o.put32(dst[start+captured:], uint32(len(frame)))
		o.put32(dst[start+wire:], wireLength)
		return dst
	}
	f := PcapngFormat{p.Interface.Section.BigEndian}
	dst = f.appendEnhancedFrame(dst, p.Interface.Index, p.ticks(), frame, wireLength)
	optionsStart := len(dst)
	list := p.options()
	for code, value := range list.all() {
		if code != optionHash {
			dst = f.appendOption(dst, code, value)
		}
	}
	if len(dst) > optionsStart {
		dst = f.appendOption(dst, optionEnd, nil)
	}
	return f.end(dst, start)
}
