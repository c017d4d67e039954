package expr

import "github.com/capsplit/capsplit/pcapio/dissect"

func (c *comparison) test(p *packet, h *header) verdict {
	for _, need := range c.needs {
		if v := h.has(need); v != yes {
			return v
		}
	}
	left, okLeft := c.left.compute(p, h)
	right, okRight := c.right.compute(p, h)
	if !okLeft || !okRight {
		return rejected
	}
	switch c.operator {
	case "=":
		return verdictOf(left == right)
	case "!=":
		return verdictOf(left != right)
	case "<":
		return verdictOf(left < right)
	case "<=":
		return verdictOf(left <= right)
	case ">":
		return verdictOf(left > right)
	}
	return verdictOf(left >= right)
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

// compute reports false if the packet is to be rejected.
func (v *value) compute(p *packet, h *header) (uint32, bool) {
	switch v.operator {
	case constant:
		return v.number, true
	case wireLength:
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
