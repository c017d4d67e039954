package job

import (
	"strings"

	"github.com/capsplit/capsplit/internal/query"
	"github.com/capsplit/capsplit/split/names"
)

// Apps are the application protocols that a job selects.
type Apps []names.App

// Add adds a comma list of protocols.
func (a *Apps) Add(list string) error {
	for name := range strings.SplitSeq(list, ",") {
		app, err := names.ParseApp(strings.TrimSpace(name))
		if err != nil {
			return err
		}
		*a = append(*a, app)
	}
	return nil
}

func (a Apps) condition() query.Condition { return query.Apps(a) }
