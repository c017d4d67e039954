package job

import "errors"

// Where is the expressions that a row must meet.
type Where []string

// Add adds an expression.
func (w *Where) Add(string) error { return errors.ErrUnsupported }
