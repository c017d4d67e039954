package job

import (
	"context"
	"errors"
)

// addRelated adds to the Selection the sessions that belong with a selected one.
func (p *pass) addRelated(context.Context) error { return errors.ErrUnsupported }
