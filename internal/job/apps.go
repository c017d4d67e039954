package job

import (
	"github.com/capsplit/capsplit/internal/query"
	"github.com/capsplit/capsplit/split/filter"
	"github.com/capsplit/capsplit/split/names"
)

// Apps are the application protocols that a job selects.
type Apps []names.App

// Add adds a comma list of protocols.
func (a *Apps) Add(list string) error { return filter.AddList((*[]names.App)(a), list, names.ParseApp) }

func (a Apps) condition() query.Condition { return query.Apps(a) }
