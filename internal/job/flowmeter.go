package job

import (
	"cmp"
	"fmt"

	"github.com/capsplit/capsplit/internal/cic"
	"github.com/capsplit/capsplit/internal/report"
	"github.com/capsplit/capsplit/split/group"
)

// resolveFlowMeter makes the buckets CICFlowMeter's flows, if the job's rows have any of its columns.
func (j *Job) resolveFlowMeter() error {
	b := &j.Buckets
	b.FlowMeter = b.FlowMeter || report.ChoosesFeatures(j.Limits.Columns)
	switch {
	case !b.FlowMeter:
		return j.CheckNeeds("--where", j.Limits.Where.Needs())
	case !b.parsed.Has(group.Conversation) || b.parsed.Has(group.OneDirection):
		return fmt.Errorf("-s %s cannot be used with CICFlowMeter's features, which describe both directions of one session", b.parsed.Name())
	}
	b.Active = cmp.Or(b.Active, cic.FlowTimeout)
	if j.Output.HasRows { // all of IP has flows, as in a plain list, but what is not IP has none
		b.Options.All = b.Options.All || b.Group == ""
		b.Group, b.Options.OfSessions = "session", true
	}
	return j.resolveGroup()
}

// CheckNeeds fails if an option uses a column that the job's rows do not have. CICFlowMeter's
// columns change what a row is, which neither a test nor an order should do unseen.
func (j *Job) CheckNeeds(flag string, needs report.Needs) error {
	if needs&report.NeedsFeatures != 0 && !j.Buckets.FlowMeter {
		return fmt.Errorf("%s names a column of CICFlowMeter's flows, which are cut by rules of their own; ask for them with --columns cic or +cic, or with --model cic", flag)
	}
	return nil
}
