package expr

import "github.com/capsplit/capsplit/pcapio/dissect"

func (c *comparison) test(p *packet, h *header) verdict {
	for _, need := range c.needs {
		if v := h.has(need); v != yes {
			return v
		}
	}
	return c.compare(p, h)
}

// testPlain is test for a plain packet, whose flow says which protocols it has.
func (c *comparison) testPlain(p *packet) verdict {
	flow := &p.layers.Flow
	var h header
	h.family = familyOfVersion(flow.Version)
	for _, need := range c.needs {
		if need.families != h.family || need.layer == transportLayer && need.number != flow.Protocol {
			return no
		}
	}
	h.bytes = p.Frame()[p.layers.IP:]
	return c.compare(p, &h)
}

func (c *comparison) compare(p *packet, h *header) verdict {
	left, okLeft := c.left.compute(p, h)
	right, okRight := c.right.compute(p, h)
	if !okLeft || !okRight {
		return rejected
	}
	var found relation
	if left < right {
		found = less
	}
	if left == right {
		found = equal
	}
	if left > right {
		found = greater
	}
	return verdictOf(c.relation&found != 0)
}

// has tests whether h is a protocol's header, or is followed by it.
func (h *header) has(wanted protocol) verdict {
	if wanted.layer == networkLayer || h.family != wanted.families {
		return verdictOf(h.family == wanted.families)
	}
	number, _, v := h.transport()
	if v == yes {
		return verdictOf(number == wanted.number)
	}
	return v
}

// compute reports false if the packet is to be rejected. Most values are constants, which
// cost no call, since this is small enough to be inlined.
func (v *value) compute(p *packet, h *header) (number uint32, ok bool) {
	if v.operator == constant {
		return v.number, true
	}
	number, ok = v.computeVariable(p, h)
	return
}

func (v *value) computeVariable(p *packet, h *header) (uint32, bool) {
	if v.operator == wireLength {
		return p.WireLength(), true
	}
	left, ok := v.left.compute(p, h)
	switch {
	case !ok:
		return 0, false
	case v.operator == load:
		return v.read(p, h, left)
	case v.operator == negation:
		return -left, true
	}
	right, ok := v.right.compute(p, h)
	if !ok {
		return 0, false
	}
	return apply(v.operator, left, right)
}

func apply(operator byte, left, right uint32) (uint32, bool) {
	switch operator {
	case '&':
		return left & right, true
	case '|':
		return left | right, true
	case '^':
		return left ^ right, true
	case '+':
		return left + right, true
	case '-':
		return left - right, true
	case '*':
		return left * right, true
	case '<':
		return left << right, true
	case '>':
		return left >> right, true
	}
	switch {
	case right == 0:
		return 0, false
	case operator == '/':
		return left / right, true
	}
	return left % right, true
}

// read loads the bytes of a term such as tcp[12:2], and reports false if they were not captured.
func (v *value) read(p *packet, h *header, offset uint32) (uint32, bool) {
	b := h.bytes
	start := uint64(offset)
	switch layer := v.protocol.layer; {
	case layer == linkLayer && p.Interface.LinkType == linkEthernet:
		b = p.Frame()
	case layer == linkLayer:
		var link dissect.Link
		p.readLink(&link)
		b = p.Frame()[link.Start:]
	case layer == transportLayer && v.protocol.families == ipv6:
		start += ipv6Size
	case layer == transportLayer && len(b) > 0:
		start = uint64(offset + 4*uint32(b[0]&0xf))
	}
	end := start + uint64(v.number)
	if end > uint64(len(b)) {
		return 0, false
	}
	var number uint32
	for _, c := range b[start:end] {
		number = number<<8 | uint32(c)
	}
	return number, true
}
