package expr

import "strings"

var relations = map[string]relation{"=": equal, "!=": less | greater, "<": less, "<=": less | equal, ">": greater, ">=": greater | equal}

func isRelation(text string) bool { return relations[text] != 0 }

// precedence returns how tightly a binary operator binds, or 0 for other text.
func precedence(text string) int {
	switch text {
	case "|":
		return 1
	case "&":
		return 2
	case "<<", ">>":
		return 3
	case "+", "-":
		return 4
	case "*", "/", "%", "^":
		return 5
	}
	return 0
}

// startsComparison tells "(len + 1) > 5" from "(tcp or udp)", and "80 < len" from
// the last part of "port 53 or 80", by what follows the first operand.
func (p *parser) startsComparison() bool {
	first := p.peek(0).text
	_, isConstant := constantNamed(first)
	_, numberErr := parseNumber(first)
	after := 1
	switch {
	case first == "len" || strings.HasPrefix(first, "len-") || first == "length" || first == "-" || isConstant || p.peek(1).text == "[":
		return true
	case first == "(":
		for open := 1; open > 0 && p.peek(after).text != ""; after++ {
			switch p.peek(after).text {
			case "(":
				open++
			case ")":
				open--
			}
		}
	case numberErr != nil:
		return false
	}
	return isRelation(p.peek(after).text) || precedence(p.peek(after).text) > 0
}

func (p *parser) comparison() *Node {
	left := p.arithmetic(1)
	if !isRelation(p.peek(0).text) {
		return p.expected(`a comparison such as "= 1" or "!= 0"`)
	}
	c := &comparison{relation: relations[p.take().text], left: left}
	c.right = p.arithmetic(1)
	c.needs = c.right.appendNeeds(left.appendNeeds(nil))
	return &Node{op: compares, comparison: c}
}

func lengthTest(operator string, length uint32) *Node {
	left, right := &value{operator: wireLength}, &value{operator: constant, number: length}
	return &Node{op: compares, comparison: &comparison{relation: relations[operator], left: left, right: right}}
}

// appendNeeds appends the protocols that are checked before v is computed.
// libpcap checks only the left operand of arithmetic, and the same packets must
// be selected here.
func (v *value) appendNeeds(needs []protocol) []protocol {
	if v.protocol.layer == transportLayer && v.protocol.families == ipv4 {
		needs = append(needs, protocol{layer: networkLayer, families: ipv4})
	}
	if v.left != nil {
		needs = v.left.appendNeeds(needs)
	}
	if v.operator == load && v.protocol.layer != linkLayer {
		needs = append(needs, v.protocol)
	}
	return needs
}

// arithmetic reads operands joined by operators of at least this precedence.
func (p *parser) arithmetic(lowest int) *value {
	left := p.operand()
	for precedence(p.peek(0).text) >= lowest {
		operator := p.take()
		left = p.binary(operator, left, p.arithmetic(precedence(operator.text)+1))
	}
	return left
}

func (p *parser) binary(operator token, left, right *value) *value {
	symbol := operator.text[0]
	switch isConstant := right.operator == constant; {
	case isConstant && right.number == 0 && (symbol == '/' || symbol == '%'):
		p.fail(operator, "this divides by zero")
	case isConstant && right.number > 31 && (symbol == '<' || symbol == '>'):
		p.fail(operator, "this shifts by more than 31 bits")
	}
	return &value{operator: symbol, left: left, right: right}
}

func (p *parser) operand() *value {
	if p.peek(0).text == "-" {
		defer p.descend(p.take())()
		return &value{operator: negation, left: p.operand()}
	}
	left := p.atom()
	// libpcap gives these two no precedence, with the effect that they take the
	// nearest operand on their left and everything on their right.
	if next := p.peek(0).text; next == "%" || next == "^" {
		operator := p.take()
		defer p.descend(operator)()
		return p.binary(operator, left, p.arithmetic(1))
	}
	return left
}

func (p *parser) atom() *value {
	t := p.peek(0)
	named, isProtocol := protocolNamed(t.text)
	number, isConstant := constantNamed(t.text)
	switch {
	case t.text == "(":
		defer p.descend(p.take())()
		inside := p.arithmetic(1)
		p.require(")")
		return inside
	case isProtocol:
		return p.load(named)
	case p.accept("len"), p.accept("length"):
		return &value{operator: wireLength}
	case isConstant:
		p.take()
	case strings.Contains(t.text, "-") && (isNumeric(t) || strings.HasPrefix(t.text, "len-")):
		p.fail(t, "%s is one word; put spaces around a minus sign", p.quote(t))
	case isNumeric(t):
		number = p.number("a number", 1<<32-1)
	default:
		p.expected("a number, len, or bytes such as tcp[13]")
	}
	return &value{operator: constant, number: number}
}

// load reads protocol[offset] or protocol[offset:size].
func (p *parser) load(named protocol) *value {
	name := p.take()
	if name.text == "ah" || name.text == "esp" {
		p.fail(name, "the bytes of %s cannot be tested; count from ip[0] or ip6[0]", p.quote(name))
	}
	defer p.descend(p.peek(0))()
	p.require("[")
	v := &value{operator: load, protocol: named, left: p.arithmetic(1), number: 1}
	// As in tcpdump, only icmp6 can be read inside IPv6.
	if named.layer == transportLayer && named.families != ipv6 {
		v.protocol.families = ipv4
	}
	if p.accept(":") {
		size := p.take()
		v.number, _ = parseNumber(size.text)
		if v.number != 1 && v.number != 2 && v.number != 4 {
			p.failAt(size, "a size of 1, 2 or 4")
		}
	}
	p.require("]")
	return v
}
