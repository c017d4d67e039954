package dissect

// HeadersEnd returns where the headers end that a mask reaches without a gap:
// all that follows is payload, or is not understood. Tunnel gives the added
// ports, and its depth does not matter. l must describe frame.
func HeadersEnd(linkType uint16, frame []byte, tunnel Tunnel, l *Layers) int {
	if isPlain(linkType, frame, tunnel, l) {
		return int(l.Payload)
	}
	end := headersEndOfAny(linkType, frame, tunnel)
	// Pseudonyms hide the prefix by which Teredo's peers were told.
	if l.Carried && l.Fragment&LaterFragment == 0 && l.Flow.Ports == RealPorts && end <= int(l.IP) {
		return int(l.IP) + headersEndOfAny(linkRaw, frame[l.IP:], tunnel)
	}
	return end
}

func headersEndOfAny(linkType uint16, frame []byte, tunnel Tunnel) int {
	var r rewriter // which changes nothing
	r.rewrite(linkType, frame, tunnel)
	return min(r.headersEnd, len(frame))
}
