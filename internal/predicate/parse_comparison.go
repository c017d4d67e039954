package predicate

import "fmt"

// An operator is the set of outcomes of a comparison for which it holds.
type operator struct{ less, equal, greater bool }

var (
	equal    = operator{equal: true}
	notEqual = operator{less: true, greater: true}
)

var operators = map[string]operator{
	"==": equal, "is": equal, "!=": notEqual,
	"<": {less: true}, "<=": {less: true, equal: true},
	">": {greater: true}, ">=": {greater: true, equal: true},
}

func (o operator) holds(order int) bool {
	return order < 0 && o.less || order == 0 && o.equal || order > 0 && o.greater
}

// mirrored returns the operator for when the two sides change places.
func (o operator) mirrored() operator { return operator{o.greater, o.equal, o.less} }

// An operand is a column, and the token that names it.
type operand[Row any] struct {
	Column[Row]
	name token
}

func (p *parser[Row]) comparison() (Test[Row], error) {
	if !p.next().isValue() {
		return nil, p.expected("a column")
	}
	name := p.take()
	column, err := p.lookUp(name.text)
	if err != nil {
		return p.valueFirst(name, p.errorAt(name, err.Error()))
	}
	p.used = append(p.used, name.text)
	left := operand[Row]{column, name}
	if p.accept("not") {
		if !p.accept("in") {
			return nil, p.expected(`"in"`)
		}
		test, err := p.list(left)
		return not(test), err
	}
	if p.accept("in") {
		return p.list(left)
	}
	op, found := p.operator()
	if !found {
		return nil, p.expected(`==, !=, <, <=, >, >= or "in"`)
	}
	if !p.next().isValue() {
		return nil, p.expected("a value")
	}
	return p.compare(left, op, p.value(left))
}

// valueFirst reads the rest of a comparison such as 10m < duration. If no column
// follows, the first word was meant as one, and the result is the error noColumn.
func (p *parser[Row]) valueFirst(value token, noColumn error) (Test[Row], error) {
	op, found := p.operator()
	right, isColumn := p.column(p.next())
	if !found || !isColumn {
		return nil, noColumn
	}
	p.used = append(p.used, p.take().text)
	return p.compare(right, op.mirrored(), value)
}

// column returns the column that a bare word names, if there is one.
func (p *parser[Row]) column(name token) (_ operand[Row], found bool) {
	if name.kind != word {
		return operand[Row]{}, false
	}
	column, err := p.lookUp(name.text)
	return operand[Row]{column, name}, err == nil
}

func (p *parser[Row]) operator() (op operator, found bool) {
	op, found = operators[p.next().keyword()]
	if found && p.take().keyword() == "is" && p.accept("not") {
		op = notEqual
	}
	return op, found
}

// value takes the next value. A number or a time may go on over spaces and commas, as 1,500 KB does.
func (p *parser[Row]) value(left operand[Row]) token {
	const maxTokens = 16
	value := p.take()
	if _, isColumn := p.column(value); isColumn || value.kind != word || left.Values.Order() == nil {
		return value
	}
	for range maxTokens {
		t := p.next()
		if _, isColumn := p.column(t); isColumn || t.keyword() != "," && (t.kind != word || !t.isValue()) {
			break
		}
		value.end = p.take().end
	}
	value.text = p.text[value.start:value.end]
	return value
}

// list reads what follows "in".
func (p *parser[Row]) list(left operand[Row]) (Test[Row], error) {
	closing := p.next().closingBracket()
	if closing != "" {
		p.take()
	}
	var tests []Test[Row]
	for {
		if !p.next().isValue() {
			return nil, p.expected("a value")
		}
		test, err := p.compare(left, equal, p.take())
		if err != nil {
			return nil, err
		}
		tests = append(tests, test)
		hasComma := p.accept(",")
		if closing == "" && !hasComma || closing != "" && p.accept(closing) {
			return either(tests), nil
		}
		if !hasComma && !p.next().isValue() {
			return nil, p.expected(`"," or "` + closing + `"`)
		}
	}
}

// compare returns the test of a column against a value or another column.
func (p *parser[Row]) compare(left operand[Row], op operator, value token) (Test[Row], error) {
	if op == notEqual {
		test, err := p.compare(left, equal, value)
		return not(test), err
	}
	if op != equal && left.Values.Order() == nil {
		return nil, p.errorAt(left.name, fmt.Sprintf(`%s has no order; use ==, != or "in"`, left.name.text))
	}
	if right, isColumn := p.column(value); isColumn {
		return p.compareColumns(left, op, right)
	}
	if op == equal && value.meansEmpty() {
		return left.IsEmpty, nil
	}
	test, err := testOfValue(left.Values, op, value.text)
	if err != nil {
		return nil, p.errorAt(value, err.Error())
	}
	return func(row *Row) bool { return test(row) && !left.IsEmpty(row) }, nil
}

func testOfValue[Row any](values Values[Row], op operator, text string) (Test[Row], error) {
	if op == equal {
		return values.matching(text)
	}
	order, err := values.comparedTo(text)
	return func(row *Row) bool { return op.holds(order(row)) }, err
}

func (p *parser[Row]) compareColumns(left operand[Row], op operator, right operand[Row]) (Test[Row], error) {
	order := left.Values.comparedToColumn(right.Values)
	if order == nil {
		return nil, p.errorAt(right.name, fmt.Sprintf("the columns %s and %s cannot be compared; if this is a value, put it in quotes", left.name.text, right.name.text))
	}
	p.used = append(p.used, right.name.text)
	return func(row *Row) bool { return op.holds(order(row)) && !left.IsEmpty(row) && !right.IsEmpty(row) }, nil
}
