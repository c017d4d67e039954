package expr

import (
	"fmt"
	"strings"
)

const (
	maxBytes  = 64 << 10
	maxLevels = 256
)

// A parser descends through this grammar. "and" and "or" bind alike, from the
// left, and a bare ID has the qualifiers of the term before it.
//
//	expression = term {("and" | "or") term}
//	term       = "not" term | "(" expression ")" | comparison | keyword | [qualifiers] ID
//	qualifiers = [protocol] ["src" | "dst" | "src or dst" | "src and dst"] [kind]
//
// After the first error all tokens are dropped, so every method returns soon without
// checking for one.
type parser struct {
	text   string
	tokens []token
	err    *SyntaxError
	levels int

	// last has the qualifiers that a bare ID inherits.
	last qualifiers
	// onlyIDs is set within the parentheses of "port (80 or 443)".
	onlyIDs bool
	// tags counts the vlan tests that have passed when evaluation gets to this point.
	// As in tcpdump, each one moves the next to a tag further in.
	tags uint16
}

// Parse returns the tree of an expression. One that is blank, as in tcpdump,
// matches every packet.
func Parse(text string) (*Node, error) {
	if len(text) > maxBytes {
		return nil, fmt.Errorf("the filter has %d bytes, and the limit is 64 KiB; -ip and -port take long lists", len(text))
	}
	p := parser{text: text, tokens: scan(text)}
	if p.peek(0).text == "" {
		return &Node{op: allOf}, nil
	}
	root := p.expression()
	if p.peek(0).text != "" {
		p.expected(`"and" or "or"`)
	}
	if p.err != nil {
		return nil, p.err
	}
	return root, nil
}

func (p *parser) peek(ahead int) token { return p.tokens[min(ahead, len(p.tokens)-1)] }

func (p *parser) take() token {
	t := p.tokens[0]
	if len(p.tokens) > 1 {
		p.tokens = p.tokens[1:]
	}
	return t
}

// accept takes the next token if it has this text.
func (p *parser) accept(text string) bool {
	found := p.peek(0).text == text
	if found {
		p.take()
	}
	return found
}

func (p *parser) require(text string) {
	if !p.accept(text) {
		p.expected(`"` + text + `"`)
	}
}

// fail records an error if it is the first, and returns a placeholder node.
func (p *parser) fail(at token, format string, arguments ...any) *Node {
	if p.err == nil {
		p.err = &SyntaxError{p.text, at.start, at.end, fmt.Sprintf(format, arguments...)}
		p.tokens = p.tokens[len(p.tokens)-1:]
	}
	return &Node{}
}

// quote returns a token as it was typed, fit for a message.
func (p *parser) quote(t token) string {
	return `"` + shorten(printableASCII(p.text[t.start:t.end]), 48) + `"`
}

// expected fails at the next token.
func (p *parser) expected(what string) *Node { return p.failAt(p.peek(0), what) }

// failAt fails at a token that is not what was expected, with the most likely
// reason for it to be there.
func (p *parser) failAt(t token, expected string) *Node {
	advice, isUnsupported := unsupportedKeyword(t.text)
	field, _, dotted := strings.Cut(t.text, ".")
	_, isProtocol := protocolNamed(field)
	switch {
	case t.text == "":
		return p.fail(t, "the filter ends where %s should be", expected)
	case isUnsupported:
		return p.fail(t, "tcpdump's %s is not supported%s", p.quote(t), advice)
	case dotted && (isProtocol || field == "eth" || field == "ipv6" || field == "frame"):
		return p.fail(t, `%s belongs to Wireshark's display filters; write tcpdump's, like "host 10.0.0.1 and tcp port 443"`, p.quote(t))
	case t.text == ",":
		return p.fail(t, `a filter has no comma lists; join the values with "or"`)
	case strings.ContainsAny(t.text, `'"‘’“”`):
		return p.fail(t, `a quote is part of the filter; put it in straight quotes once, and in cmd.exe use double ones`)
	}
	return p.fail(t, "expected %s, not %s", expected, p.quote(t))
}

// descend counts one more level of nesting, until the result is called.
func (p *parser) descend(at token) (ascend func()) {
	p.levels++
	if p.levels > maxLevels {
		p.fail(at, "the filter is nested too deeply; the limit is %d levels", maxLevels)
	}
	return func() { p.levels-- }
}

func (p *parser) expression() *Node {
	tagsBefore := p.tags
	left := p.term()
	for {
		switch {
		case p.accept("and"):
			left = join(allOf, left, p.term())
		case p.accept("or"):
			tagsLeft := p.tags
			p.tags = tagsBefore
			left = join(anyOf, left, p.term())
			p.tags = min(p.tags, tagsLeft)
		default:
			return left
		}
	}
}

func (p *parser) term() *Node {
	switch t := p.peek(0); {
	case t.text == "not":
		defer p.descend(p.take())()
		tags := p.tags
		inside := p.term()
		p.tags = tags
		return &Node{op: not, parts: []*Node{inside}}
	case !p.onlyIDs && p.startsComparison():
		p.last = qualifiers{}
		return p.comparison()
	case t.text == "(":
		defer p.descend(p.take())()
		outside := p.last
		inside := p.expression()
		p.require(")")
		p.last = outside
		return inside
	case p.onlyIDs:
		return p.id(p.last)
	}
	return p.primitive()
}

// qualifiers say what an ID is. Their zero value is none at all.
type qualifiers struct {
	protocol protocol
	ends     ends
	kind     string
}

// primitive reads a test with its qualifiers, such as "tcp dst port 80".
func (p *parser) primitive() *Node {
	first := p.peek(0)
	var q qualifiers
	var hasProtocol bool
	q.protocol, hasProtocol = protocolNamed(first.text)
	if hasProtocol {
		p.take()
	}
	var hasEnds bool
	q.ends, hasEnds = p.ends()
	switch kind := p.peek(0).text; {
	case kind == "host" || kind == "net" || kind == "port" || kind == "portrange" || kind == "proto" && !hasEnds:
		q.kind = p.take().text
	case hasEnds:
		q.kind = "host"
	default:
		return p.unqualified(first, q.protocol)
	}
	if !q.areCompatible() {
		return p.fail(first, "%s cannot qualify %q; join two tests with \"and\"", p.quote(first), q.kind)
	}
	p.last = q
	p.onlyIDs = true
	node := p.term()
	p.onlyIDs = false
	return node
}

func (q qualifiers) areCompatible() bool {
	switch layer := q.protocol.layer; {
	case layer == 0:
		return true
	case q.kind == "port" || q.kind == "portrange":
		return layer == transportLayer && hasPorts(q.protocol.number)
	case layer == linkLayer:
		return q.kind != "net"
	case q.kind == "proto":
		return layer == networkLayer && q.protocol.families&(ipv4|ipv6) != 0
	}
	return q.protocol.layer == networkLayer
}

// ends reads "src", "dst", "src or dst" or "src and dst", if one comes next.
func (p *parser) ends() (ends, bool) {
	first, other := source, "dst"
	if !p.accept("src") {
		first, other = destination, "src"
		if !p.accept("dst") {
			return eitherEnd, false
		}
	}
	switch {
	case p.peek(1).text != other:
		return first, true
	case p.accept("or"):
		p.take()
		return eitherEnd, true
	case p.accept("and"):
		p.take()
		return bothEnds, true
	}
	return first, true
}

// unqualified reads a term that has no qualifiers of its own, other than the
// protocol that its first token may have named.
func (p *parser) unqualified(first token, named protocol) *Node {
	previous := p.last
	p.last = qualifiers{}
	switch word := p.peek(0).text; {
	case word == "broadcast" || word == "multicast":
		return p.groupAddress(first, named, p.take().text == "broadcast")
	case named.layer == linkLayer:
		return p.expected(`"host", "src", "dst", "proto", "broadcast" or "multicast"`)
	case named.layer == networkLayer:
		return &Node{op: hasFamily, families: named.families}
	case named.layer == transportLayer:
		return &Node{op: hasProtocol, families: named.families, number: uint16(named.number)}
	case p.accept("vlan"):
		return p.vlan()
	case p.accept("less"):
		return lengthTest("<=", p.number("a length", 1<<32-1))
	case p.accept("greater"):
		return lengthTest(">=", p.number("a length", 1<<32-1))
	case previous.kind != "" && first.isWord():
		p.last = previous
		return p.id(previous)
	}
	return p.unknownTest(first)
}

// vlan reads a test of the outermost tag that no earlier vlan test has matched.
func (p *parser) vlan() *Node {
	const highestID = 4095
	node := &Node{op: hasTag, number: p.tags, last: highestID}
	p.tags++
	if isNumeric(p.peek(0)) {
		node.first = uint16(p.number("a VLAN identifier", highestID))
		node.last = node.first
	}
	return node
}

func isNumeric(t token) bool { return t.text != "" && t.text[0] >= '0' && t.text[0] <= '9' }

// number reads a number up to highest. what names it in an error.
func (p *parser) number(what string, highest uint32) uint32 {
	t := p.take()
	number, err := parseNumber(t.text)
	if err != nil || number > highest {
		p.failAt(t, fmt.Sprintf("%s from 0 to %d", what, highest))
	}
	return number
}
