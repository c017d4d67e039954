package job

import (
	"errors"

	"github.com/capsplit/capsplit/internal/query"
	"github.com/capsplit/capsplit/split/names"
)

// Apps are the application protocols that a job selects.
type Apps []names.App

// Add adds a comma list of protocols.
func (a *Apps) Add(string) error { return errors.ErrUnsupported }

func (a Apps) condition() query.Condition { return nil }
