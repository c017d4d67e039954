package names

// An http2Scanner zeroes the names in the frames of one direction.
type http2Scanner struct{ http2Reader }

// scan stops, and reports false, if the direction does not begin as HTTP/2 does.
func (s *http2Scanner) scan(e *eraser, c *cursor) (isHTTP2 bool) {
	for {
		content, isHTTP2 := s.next(c)
		switch {
		case len(content) == 0:
			return isHTTP2
		case s.inHeaders() && s.hasBlock:
			s.scanBlock(e, cursor{rest: content})
		case s.inHeaders(), s.frameType == http2AltService, s.frameType == http2Origin:
			e.erase(content)
		}
	}
}

// scanBlock keeps no table of the names that a block defines, so it zeroes every
// value but those of a few standard headers.
func (s *http2Scanner) scanBlock(e *eraser, c cursor) {
	for {
		part, data, ok := s.block.next(&c)
		switch {
		case !ok:
			return
		case isNamelessHeader(s.block.nameIndex):
		case part == hpackValueStart:
			data[0] &^= hpackHuffman // zeros are no Huffman code, and the block should still decode
		case part == hpackValue:
			e.erase(data)
		}
	}
}

// isNamelessHeader reports whether a header of HPACK's static table holds no host name.
func isNamelessHeader(index uint32) bool {
	const method, accept, cacheControl, contentLength, contentType, date, server, userAgent = 2, 19, 24, 28, 31, 33, 54, 58
	switch index {
	case cacheControl, contentLength, contentType, date, server, userAgent:
		return true
	}
	return method <= index && index <= accept // with the path, the scheme and the status
}
