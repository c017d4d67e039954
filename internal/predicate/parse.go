// Package predicate reads the expressions of --where, such as
//
//	duration > 10m and not (app in (tls, quic) or server == 10.0.0.0/8)
//
// It knows the grammar, and its caller knows the columns. A value is read by the Type of
// the column beside it, so it needs no quotes, and a wrong one is refused before any row is tested.
//
//	any        = all {"or" all}
//	all        = term {"and" term}
//	term       = "not" term | "(" any ")" | comparison
//	comparison = column operator (value | column) | value operator column | column ["not"] "in" list
//	list       = value | "(" value {[","] value} ")"
//
// An empty cell equals only the empty value, and is neither less nor greater than anything.
// The operator != is always the opposite of ==.
package predicate

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/capsplit/capsplit/internal/text"
	"github.com/capsplit/capsplit/split/filter/expr"
)

const (
	maxBytes  = 64 << 10
	maxLevels = 256
)

// A parser descends through the grammar, and returns the test for each part.
type parser[Row any] struct {
	text   string
	tokens []token
	lookUp func(name string) (Column[Row], error)
	// used has the names of the columns that are tested.
	used []string
}

// Parse returns the test that an expression stands for, and the names of its columns as they
// were typed. LookUp returns the column with a name, or an error that tells which there are.
func Parse[Row any](expression string, lookUp func(name string) (Column[Row], error)) (_ Test[Row], columns []string, _ error) {
	if len(expression) > maxBytes {
		return nil, nil, fmt.Errorf("the expression has %d bytes, and the limit is 64 KiB; --match and --exclude take long lists", len(expression))
	}
	p := parser[Row]{text: expression, tokens: scan(expression), lookUp: lookUp}
	if p.next().kind == end { // an unset variable in a script must not select everything
		return nil, nil, errors.New("the value is empty")
	}
	if p.next().kind == quoted && len(p.tokens) == 2 {
		return nil, nil, p.errorAt(p.next(), "the quotes are part of the expression; put it in straight quotes once, and in cmd.exe use double ones")
	}
	test, err := p.anyOf(0)
	if err == nil && p.next().kind != end {
		err = p.expected(`"and" or "or"`)
	}
	return test, p.used, err
}

func (p *parser[Row]) next() token { return p.tokens[0] }

// take returns the next token, which must not be the end, and moves past it.
func (p *parser[Row]) take() token {
	t := p.tokens[0]
	p.tokens = p.tokens[1:]
	return t
}

// accept takes the next token if it is this keyword.
func (p *parser[Row]) accept(keyword string) bool {
	found := p.next().keyword() == keyword
	if found {
		p.take()
	}
	return found
}

func (p *parser[Row]) anyOf(level int) (Test[Row], error) {
	tests, err := p.series("or", level, p.allOf)
	return either(tests), err
}

func (p *parser[Row]) allOf(level int) (Test[Row], error) {
	tests, err := p.series("and", level, p.term)
	return every(tests), err
}

// series reads one or more parts with a keyword between them.
func (p *parser[Row]) series(keyword string, level int, part func(level int) (Test[Row], error)) (tests []Test[Row], _ error) {
	for more := true; more; more = p.accept(keyword) {
		test, err := part(level)
		if err != nil {
			return nil, err
		}
		tests = append(tests, test)
	}
	return tests, nil
}

func (p *parser[Row]) term(level int) (Test[Row], error) {
	if level > maxLevels {
		return nil, p.errorAt(p.next(), fmt.Sprintf("the expression is nested too deeply; the limit is %d levels", maxLevels))
	}
	if p.accept("not") {
		test, err := p.term(level + 1)
		return not(test), err
	}
	closing := p.next().closingBracket()
	if closing == "" {
		return p.comparison()
	}
	p.take()
	test, err := p.anyOf(level + 1)
	if err == nil && !p.accept(closing) {
		err = p.expected(`"and", "or" or "` + closing + `"`)
	}
	return test, err
}

func every[Row any](tests []Test[Row]) Test[Row] {
	return func(row *Row) bool {
		return !slices.ContainsFunc(tests, func(test Test[Row]) bool { return !test(row) })
	}
}

func either[Row any](tests []Test[Row]) Test[Row] {
	return func(row *Row) bool {
		return slices.ContainsFunc(tests, func(test Test[Row]) bool { return test(row) })
	}
}

func not[Row any](test Test[Row]) Test[Row] { return func(row *Row) bool { return !test(row) } }

func (p *parser[Row]) errorAt(t token, cause string) error {
	return expr.NewSyntaxError(p.text, t.start, t.end, text.Printable(cause))
}

// expected returns the error for a next token that does not fit, with the most likely reason for it.
func (p *parser[Row]) expected(what string) error {
	t := p.next()
	switch {
	case t.kind == end:
		return p.errorAt(t, "the expression ends where "+what+" should be")
	case t.kind == symbol && strings.ContainsAny(t.text, `"'“”„‘’‚«»`):
		return p.errorAt(t, "this quote is not closed")
	case slices.Contains([]string{"~", "contains", "like", "matches"}, strings.ToLower(t.text)):
		return p.errorAt(t, fmt.Sprintf("there is no operator %q; use == with a pattern, as in name == *example*", t.text))
	}
	return p.errorAt(t, fmt.Sprintf("expected %s, not %.40q", what, t.text))
}
