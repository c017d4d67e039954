package predicate

// A Test reports whether a row meets a condition. It may be called concurrently.
type Test[Row any] func(*Row) bool

// A Type says how the values of some columns are read and compared.
type Type[T any] struct {
	// Compare orders two values. It is nil if the type has no order.
	Compare func(a, b T) int
	// Parse reads one value. It is needed with Compare.
	Parse func(text string) (T, error)
	// Match reads the right side of ==, which may stand for many values, as a network does.
	// If it is nil, Parse reads that too.
	Match func(text string) (func(T) bool, error)
}

// A Column is a value that each row has, unless its cell is empty.
type Column[Row any] struct {
	Values  Values[Row]
	IsEmpty Test[Row]
}

// Values are those of a column, whatever their Type. What they say of an empty cell is ignored.
type Values[Row any] interface {
	// Order returns how the values of two rows compare, or nil if they have no order.
	Order() func(a, b *Row) int
	// matching returns the test for ==.
	matching(text string) (Test[Row], error)
	// comparedTo returns how a row's value compares to a written one. It needs an Order.
	comparedTo(text string) (func(*Row) int, error)
	// comparedToColumn does so for the row's value in another column. It returns nil unless both have the same order.
	comparedToColumn(other Values[Row]) func(*Row) int
}

// ValuesOf returns the values that a function takes from each row.
func ValuesOf[Row, T any](kind Type[T], of func(*Row) T) Values[Row] { return values[Row, T]{kind, of} }

type values[Row, T any] struct {
	Type[T]
	of func(*Row) T
}

func (v values[Row, T]) Order() func(a, b *Row) int {
	if v.Compare == nil {
		return nil
	}
	return func(a, b *Row) int { return v.Compare(v.of(a), v.of(b)) }
}

func (v values[Row, T]) matching(text string) (Test[Row], error) {
	if v.Match == nil {
		compare, err := v.comparedTo(text)
		return func(row *Row) bool { return compare(row) == 0 }, err
	}
	matches, err := v.Match(text)
	return func(row *Row) bool { return matches(v.of(row)) }, err
}

func (v values[Row, T]) comparedTo(text string) (func(*Row) int, error) {
	value, err := v.Parse(text)
	return func(row *Row) int { return v.Compare(v.of(row), value) }, err
}

func (v values[Row, T]) comparedToColumn(other Values[Row]) func(*Row) int {
	alike, ok := other.(values[Row, T])
	if !ok || v.Compare == nil || alike.Compare == nil {
		return nil
	}
	return func(row *Row) int { return v.Compare(v.of(row), alike.of(row)) }
}
